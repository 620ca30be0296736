-- One row per vector on a map. The cohorts take turns to give an image, and more encoders get fewer images each.
WITH embedded AS (SELECT encoder, cohort, image_id FROM embeddings),
turns AS (
    SELECT *, row_number() OVER (PARTITION BY encoder, cohort ORDER BY md5(cohort || image_id)) AS turn FROM embedded
),
chosen AS (
    FROM turns
    QUALIFY row_number() OVER (PARTITION BY encoder ORDER BY turn, cohort)
        <= least(900, 3000 // (SELECT count(DISTINCT encoder) FROM embedded))
)
SELECT encoder, cohort, tone_group, category, condition, group_id, vector
FROM embedded_images SEMI JOIN chosen USING (encoder, cohort, image_id)
ORDER BY encoder, md5(image_id || cohort), cohort
