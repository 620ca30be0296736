-- One row per labelled source image under the paper's protocol, whose in-domain figures come from the test part.
--
-- part: train, validation or test
CREATE TABLE source_split (
    protocol VARCHAR,
    encoder VARCHAR,
    population VARCHAR,
    target VARCHAR,
    cohort VARCHAR,
    image_id VARCHAR,
    part VARCHAR
)
