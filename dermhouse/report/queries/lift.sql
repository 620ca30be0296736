-- One row per encoder and population: how far nearest neighbours share a condition.
WITH sizes AS (
    SELECT encoder, population, count(DISTINCT group_id) AS n_groups
    FROM purities JOIN images USING (cohort, image_id)
    WHERE protocol = 'strict' AND target = 'condition'
    GROUP BY ALL
)
SELECT encoder, population, lift, ci_low, ci_high, purity, chance, lift_common_width, n_images, n_groups, n_classes
FROM purity_scores JOIN sizes USING (encoder, population)
WHERE protocol = 'strict' AND target = 'condition'
ORDER BY encoder, population <> 'source', population
