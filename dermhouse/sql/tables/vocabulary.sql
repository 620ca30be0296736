-- One row per label in use. The built-in vocabulary is model-labelled and not clinically reviewed.
--
-- label: A label as a cohort or a classifier spells it
-- category: The condition's category
-- malignant: Whether the condition is a cancer
-- origin: built-in or user; NULL for a label that the vocabulary does not know
CREATE TABLE IF NOT EXISTS vocabulary (
    label VARCHAR, condition VARCHAR, category VARCHAR, malignant BOOLEAN, origin VARCHAR
)
