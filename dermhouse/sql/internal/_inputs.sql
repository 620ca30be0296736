-- One row per member of a population that an encoder has a vector for, or a classifier an answer.
--
-- target: The target of an answer; NULL for a vector
-- key: Where it is stored: under the image itself, or else under a copy of it
-- digest: A hash of the vector or the answer
CREATE OR REPLACE VIEW _inputs AS
WITH stored AS (
    SELECT encoder, NULL::VARCHAR AS target, key, digest FROM _vectors
    UNION ALL
    SELECT encoder, target, key, md5_number_lower(to_json([predicted, confidence::VARCHAR, probabilities::VARCHAR]))
    FROM _model_answers
),
candidates AS (
    SELECT protocol, population, cohort, image_id, key, 0 AS rank
    FROM _members JOIN _keys USING (cohort, image_id)
    UNION ALL
    SELECT 'strict', population, kept_cohort, kept_id, key, rank
    FROM copies JOIN _keys USING (cohort, image_id)
),
seen_groups AS (
    -- The paper's protocol keeps its leak only for an encoder that was trained on the paper's own split.
    SELECT DISTINCT unnest(CASE protocol WHEN 'paper' THEN ['strict'] ELSE ['strict', 'paper'] END) AS protocol,
        encoder, group_id
    FROM _seen JOIN _links ON _seen.link = sha256(_links.link) JOIN images USING (cohort, image_id)
),
seen_images AS (
    SELECT protocol, encoder, cohort, image_id FROM seen_groups JOIN images USING (group_id)
)
SELECT
    protocol, population, encoder, target, cohort, image_id,
    arg_min(key, rank) AS key, arg_min(digest, rank) AS digest
FROM candidates JOIN stored USING (key) ANTI JOIN seen_images USING (protocol, encoder, cohort, image_id)
GROUP BY ALL
