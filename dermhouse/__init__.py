"""A feature store and analysis warehouse for dermatology AI."""
