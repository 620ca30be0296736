-- One row per probe, tone group and category.
SELECT population, target, encoder, category, tone_group, accuracy, ci_low, ci_high, n_images, n_groups, thin
FROM subgroup_performance
WHERE protocol = 'strict'
ORDER BY population <> 'source', population, target, encoder, category, tone_group
