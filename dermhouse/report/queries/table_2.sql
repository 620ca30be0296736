-- One row per encoder, shift population and tone population, with the intervals and sizes of its scores.
WITH probes AS MATERIALIZED (
    SELECT
        encoder, population, target,
        {balanced_accuracy: balanced_accuracy, ci_low: ci_low, ci_high: ci_high, n_groups: n_groups,
         n_classes: n_classes, n_train: n_train, pretraining_overlap: pretraining_overlap} AS score
    FROM probe_scores
    WHERE protocol = 'strict'
),
tested AS (
    SELECT encoder, population, count(DISTINCT group_id) AS n_groups
    FROM scored_images
    WHERE protocol = 'strict' AND target = 'malignant' AND tone_group IS NOT NULL
    GROUP BY ALL
),
tones AS (
    SELECT encoder, population AS tone_population, ci_low, ci_high, dark, light, n_groups_dark, n_groups_light, n_groups
    FROM tone_gap JOIN tested USING (encoder, population)
    WHERE protocol = 'strict' AND target = 'malignant'
)
SELECT
    shift_population, tone_population, encoder,
    in_domain.score AS in_domain, by_category.score AS by_category, by_condition.score AS by_condition,
    tone_gap, dark_minus_light, tones.* EXCLUDE (encoder, tone_population)
FROM generalization_gap
LEFT JOIN (SELECT encoder, score FROM probes WHERE population = 'source' AND target = 'condition') AS in_domain USING (encoder)
LEFT JOIN (SELECT encoder, population AS shift_population, score FROM probes WHERE target = 'category') AS by_category USING (encoder, shift_population)
LEFT JOIN (SELECT encoder, population AS shift_population, score FROM probes WHERE target = 'condition') AS by_condition USING (encoder, shift_population)
LEFT JOIN tones USING (encoder, tone_population)
WHERE protocol = 'strict' AND coalesce(generalization_gap.in_domain, shifted, tone_gap) IS NOT NULL
ORDER BY shift_population, tone_population, encoder
