-- One row per label in the user's own vocabulary.
--
-- label: The label overridden
CREATE TABLE IF NOT EXISTS _overrides (label VARCHAR, condition VARCHAR, category VARCHAR, malignant BOOLEAN)
