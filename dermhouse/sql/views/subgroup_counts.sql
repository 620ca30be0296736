-- One row per cohort, tone group and category that has any image. Unknown is a row of its own.
CREATE OR REPLACE VIEW subgroup_counts AS
SELECT cohort, tone_group, category, count(*) AS n_images, count(DISTINCT group_id) AS n_groups
FROM images
GROUP BY ALL
ORDER BY ALL
