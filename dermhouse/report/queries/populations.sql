-- One row per population that analyses run on.
SELECT population, role, cohorts, synthetic, n_images, n_groups
FROM populations
ORDER BY population <> 'source', population
