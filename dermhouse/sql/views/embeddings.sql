-- One row per encoder and image that it has a vector for.
CREATE OR REPLACE VIEW embeddings AS
SELECT encoder, cohort, image_id, vector FROM _vectors JOIN _keys USING (key)
