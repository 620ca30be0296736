-- One row per contrast of two tone groups: over all images, where class is NULL, and within each class.
WITH tested AS (
    SELECT encoder, population, target, count(DISTINCT group_id) AS n_groups
    FROM scored_images
    WHERE protocol = 'strict' AND tone_group IS NOT NULL
    GROUP BY ALL
),
contrasts AS (
    SELECT *, 'accuracy' AS measure FROM tone_gap JOIN tested USING (encoder, population, target)
    UNION ALL BY NAME
    FROM tone_gap_by_class
)
SELECT
    population, target, measure, class, encoder, dark_minus_light, gap, ci_low, ci_high, p_value, detectable_gap,
    dark, light, strata, n_groups, n_groups_dark, n_groups_light,
    balanced_refit_gap, balanced_refit_low, balanced_refit_high, note
FROM contrasts
WHERE protocol = 'strict' AND ci_low IS NOT NULL
ORDER BY population, target DESC, measure = 'recall', measure <> 'sensitivity', measure, class, encoder
