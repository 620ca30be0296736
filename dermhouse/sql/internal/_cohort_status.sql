-- One row per cohort, for `dermhouse status`.
--
-- n_files: Images that have a file
-- n_labelled: Images that have a condition
-- n_problems: Its rows in `problems`
CREATE OR REPLACE VIEW _cohort_status AS
WITH sizes AS (
    SELECT
        cohort, count(*) AS n_images, count(path) AS n_files, count(condition) AS n_labelled,
        count(DISTINCT group_id) AS n_groups
    FROM images
    GROUP BY ALL
),
faults AS (SELECT cohort, count(*) AS n_problems FROM problems GROUP BY ALL)
SELECT cohort, role, synthetic, coalesce(COLUMNS('^n_'), 0)
FROM cohorts LEFT JOIN sizes USING (cohort) LEFT JOIN faults USING (cohort)
ORDER BY cohort
