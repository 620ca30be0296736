-- One row per cohort, tone group and category, as in subgroup_counts; or condition, where a few share one category.
WITH levels AS (
    SELECT cohort, count(DISTINCT category) <= 1 AND count(DISTINCT condition) BETWEEN 1 AND 12 AS by_condition
    FROM images
    GROUP BY cohort
)
SELECT
    cohort, if(by_condition, condition, category) AS disease, tone_group,
    count(*) AS n_images, count(DISTINCT group_id) AS n_groups
FROM images JOIN levels USING (cohort)
GROUP BY ALL
ORDER BY ALL
