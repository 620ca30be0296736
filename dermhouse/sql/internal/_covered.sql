-- One row per encoder or classifier and image that it has a vector or an answer for.
CREATE OR REPLACE VIEW _covered AS
WITH stored AS (SELECT encoder, key FROM _vectors UNION ALL SELECT DISTINCT encoder, key FROM _answers)
SELECT encoder, cohort, image_id FROM stored JOIN _keys USING (key)
