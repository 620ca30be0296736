-- One row per part of the plain difference in accuracy between a darker and a lighter tone group.
WITH sizes AS MATERIALIZED (
    SELECT encoder, population, target, tone_group, count(DISTINCT group_id) AS n_groups
    FROM scored_images
    WHERE protocol = 'strict'
    GROUP BY ALL
)
SELECT population, target, encoder, component, estimate, ci_low, ci_high, dark, light, n_groups_dark, n_groups_light
FROM gap_decomposition
JOIN (FROM sizes AS sizes(encoder, population, target, dark, n_groups_dark)) USING (encoder, population, target, dark)
JOIN (FROM sizes AS sizes(encoder, population, target, light, n_groups_light)) USING (encoder, population, target, light)
WHERE protocol = 'strict'
ORDER BY population, target, encoder, component
