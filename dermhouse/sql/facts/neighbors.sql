-- One row per image and each of its 10 nearest neighbours. Under the strict protocol they come from other groups.
--
-- rank: 1 for the nearest
-- neighbor_cohort: The neighbour's cohort
-- neighbor_id: The neighbour's image_id
-- similarity: The cosine of their standardised vectors
CREATE TABLE neighbors (
    protocol VARCHAR,
    encoder VARCHAR,
    population VARCHAR,
    target VARCHAR,
    cohort VARCHAR,
    image_id VARCHAR,
    rank TINYINT,
    neighbor_cohort VARCHAR,
    neighbor_id VARCHAR,
    similarity FLOAT
)
