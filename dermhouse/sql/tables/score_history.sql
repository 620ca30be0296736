-- One row per probe and run of `analyze` that changed its headline scores. Rows stay when results go stale.
--
-- run: The run's number
-- run_at: When it ran, in UTC
-- dark_minus_light: The tone gap, as in `tone_gap`
CREATE TABLE IF NOT EXISTS score_history (
    run INTEGER,
    run_at TIMESTAMP,
    protocol VARCHAR,
    encoder VARCHAR,
    population VARCHAR,
    target VARCHAR,
    n_images BIGINT,
    n_groups BIGINT,
    balanced_accuracy DOUBLE,
    ci_low DOUBLE,
    ci_high DOUBLE,
    lift DOUBLE,
    dark_minus_light DOUBLE,
    dark VARCHAR,
    light VARCHAR
)
