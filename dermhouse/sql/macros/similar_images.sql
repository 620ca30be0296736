-- One row per image, nearest first by the cosine of raw vectors:
-- `FROM similar_images('embedded_images', 'timm:resnet50.a1_in1k', 'clinic', 'IMG_0042') WHERE tone_group = 'V-VI' LIMIT 10`.
-- The first argument names `embedded_images`, with its alias if the warehouse is attached. Gives similarity and the
-- columns of `images`. The image's own group is left out: another photograph of the same patient is no evidence.
CREATE OR REPLACE MACRO similar_images(relation, of_encoder, of_cohort, of_image) AS TABLE
WITH similar_query AS NOT MATERIALIZED (
    SELECT vector AS query_vector, group_id AS query_group
    FROM query_table(relation)
    WHERE encoder = of_encoder AND cohort = of_cohort AND image_id = of_image
),
similar_candidates AS (
    FROM query_table(relation) WHERE encoder = of_encoder AND group_id <> (SELECT query_group FROM similar_query)
)
SELECT
    nullif(list_cosine_similarity(vector, query_vector), 'NaN') AS similarity,  -- a zero vector would sort first
    * EXCLUDE (encoder, vector, query_vector, query_group)
-- DuckDB would make an inner join earlier, and hold a copy of the query's vector for every image.
FROM similar_candidates LEFT JOIN similar_query ON len(vector) = len(query_vector)
ORDER BY similarity DESC NULLS LAST, cohort, image_id
