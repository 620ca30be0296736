-- One row per cohort, tone group and category that has any image.
SELECT cohort, category, tone_group, n_images, n_groups
FROM subgroup_counts
ORDER BY cohort, category, tone_group
