-- One row per image tested by a probe that was not fitted on its group, or answered by a deployed classifier.
--
-- c: The inverse regularisation of the fold's probe
CREATE TABLE predictions (
    protocol VARCHAR,
    encoder VARCHAR,
    population VARCHAR,
    target VARCHAR,
    cohort VARCHAR,
    image_id VARCHAR,
    fold TINYINT,
    truth VARCHAR,
    predicted VARCHAR,
    confidence FLOAT,
    probabilities MAP(VARCHAR, FLOAT),
    c DOUBLE
)
