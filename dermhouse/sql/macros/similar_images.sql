-- One row per image, nearest first by the cosine of raw vectors:
-- `FROM similar_images('embedded_images', 'timm:resnet50.a1_in1k', 'clinic', 'IMG_0042') WHERE tone_group = 'V-VI' LIMIT 10`.
-- The first argument names `embedded_images`, with its alias if the warehouse is attached. Gives similarity and the
-- columns of `images`. The image's own group is left out: another photograph of the same patient is no evidence.
CREATE OR REPLACE MACRO similar_images(relation, of_encoder, of_cohort, of_image) AS TABLE
WITH similar_query AS (
    SELECT vector AS query_vector, group_id AS query_group
    FROM query_table(relation)
    WHERE encoder = of_encoder AND cohort = of_cohort AND image_id = of_image
)
SELECT
    list_cosine_similarity(vector, query_vector) AS similarity,
    * EXCLUDE (encoder, vector, query_vector, query_group)
FROM query_table(relation), similar_query
WHERE encoder = of_encoder AND group_id <> query_group
ORDER BY similarity DESC, cohort, image_id
