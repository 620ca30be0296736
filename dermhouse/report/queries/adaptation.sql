-- One row per way of fitting a classifier: to category as in the paper, or to condition where there is no such probe.
WITH probes AS (
    SELECT protocol, encoder, population, target, n_groups, n_classes
    FROM probe_scores
    WHERE protocol = 'strict' AND n_train IS NOT NULL
    QUALIFY target = min(target) OVER (PARTITION BY encoder, population)
),
classes AS (
    SELECT encoder, population, target, truth, count(DISTINCT group_id) AS n_groups
    FROM scored_images
    WHERE protocol = 'strict'
    GROUP BY ALL
),
sizes AS (
    SELECT encoder, population, target, min(n_groups) AS smallest_class, max(n_groups) AS largest_class
    FROM classes
    GROUP BY ALL
),
lifts AS (
    SELECT protocol, encoder, population, {lift: lift, ci_low: ci_low, ci_high: ci_high} AS purity
    FROM purity_scores
    WHERE target = 'condition'
)
SELECT
    population, target, encoder, method, shots, balanced_accuracy, ci_low, ci_high,
    n_groups, n_classes, smallest_class, largest_class, purity
FROM adaptation
JOIN probes USING (protocol, encoder, population, target)
JOIN sizes USING (encoder, population, target)
LEFT JOIN lifts USING (protocol, encoder, population)
ORDER BY population = 'source', population, target, encoder, method, shots
