-- One row per encoder and population: its purity lift on condition, beside its probe's score.
WITH lifts AS (
    SELECT protocol, encoder, population, lift, ci_low AS lift_low, ci_high AS lift_high
    FROM purity_scores
    WHERE target = 'condition'
)
SELECT
    population, target, encoder, lift, lift_low, lift_high, balanced_accuracy, ci_low, ci_high, n_groups, r, n_encoders
FROM lift_correlation
JOIN probe_scores USING (protocol, population, target)
JOIN lifts USING (protocol, encoder, population)
WHERE protocol = 'strict'
ORDER BY population <> 'source', population, encoder
