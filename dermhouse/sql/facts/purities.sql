-- One row per image whose neighbours were looked up.
--
-- purity_common_width: Its purity after reduction to 128 principal components; strict protocol only
CREATE TABLE purities (
    protocol VARCHAR,
    encoder VARCHAR,
    population VARCHAR,
    target VARCHAR,
    cohort VARCHAR,
    image_id VARCHAR,
    truth VARCHAR,
    purity DOUBLE,
    chance DOUBLE,
    purity_common_width DOUBLE
)
