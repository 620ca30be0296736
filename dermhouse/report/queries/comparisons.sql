-- One row per pair of encoders, on the images that they share.
WITH sizes AS MATERIALIZED (
    SELECT population, target, n_images, if(min(n_groups) = max(n_groups), min(n_groups), NULL) AS n_groups, list(encoder) AS encoders
    FROM probe_scores
    WHERE protocol = 'strict'
    GROUP BY population, target, n_images
)
SELECT
    population, target, encoder_a, encoder_b, difference, ci_low, ci_high, n_images,
    -- Known only where the two were scored on the same images.
    if(list_has_all(encoders, [encoder_a, encoder_b]), n_groups, NULL) AS n_groups
FROM encoder_comparison LEFT JOIN sizes USING (population, target, n_images)
WHERE protocol = 'strict'
ORDER BY population <> 'source', population, target, encoder_a, encoder_b
