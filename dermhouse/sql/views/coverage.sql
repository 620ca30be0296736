-- One row per encoder or classifier and cohort that it has any of: how many labelled images its scores leave out.
--
-- n_labelled: Images that have a condition, a category or a malignancy flag
-- n_missing: Those of them without a vector or an answer
CREATE OR REPLACE VIEW coverage AS
WITH labelled AS MATERIALIZED (
    SELECT cohort, image_id FROM images WHERE coalesce(condition, category, malignant::VARCHAR) IS NOT NULL
),
covered AS (
    SELECT encoder, cohort, count(*) AS n_covered FROM _covered JOIN labelled USING (cohort, image_id) GROUP BY ALL
)
SELECT encoder, cohort, n_labelled, n_labelled - n_covered AS n_missing
FROM covered JOIN (SELECT cohort, count(*) AS n_labelled FROM labelled GROUP BY ALL) USING (cohort)
ORDER BY encoder, cohort
