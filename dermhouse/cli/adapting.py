"""The commands that fit and apply classifiers, and find similar images."""
