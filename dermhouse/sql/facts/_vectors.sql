-- One row per stored vector. Query `embeddings`, which says whose it is.
--
-- key: The picture's SHA-256, or for an imported vector the image, as in `_keys`
-- digest: A hash of the vector
-- shard: The file that holds it
-- shard_row: Its row there
CREATE TABLE _vectors (
    encoder VARCHAR,
    key VARCHAR,
    digest UBIGINT,
    shard VARCHAR,
    shard_row INTEGER,
    vector FLOAT[]
)
