-- One row per image of a population that an analyst has defined.
CREATE TABLE IF NOT EXISTS _named_rows (population VARCHAR, cohort VARCHAR, image_id VARCHAR)
