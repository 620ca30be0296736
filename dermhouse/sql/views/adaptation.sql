-- One row per way of fitting a classifier to a population, each tested on the probe's own folds.
--
-- method: full (the probe), raw (without standardisation), few_shot or lora
-- shots: Labelled groups per class (images, in the paper), or as many as a class has; NULL for all
CREATE OR REPLACE VIEW adaptation AS
SELECT
    protocol, encoder, population, target, 'full' AS method, NULL::INTEGER AS shots,
    balanced_accuracy, ci_low, ci_high
FROM probe_scores
WHERE n_train IS NOT NULL
UNION ALL
SELECT
    protocol, encoder, population, target, statistic,
    TRY_CAST(subject AS INTEGER),  -- a caller's filter on shots may meet other statistics' subjects before ours does
    estimate, greatest(ci_low, 0), least(ci_high, 1)
FROM _intervals
WHERE statistic IN ('raw', 'few_shot', 'lora')
ORDER BY protocol, encoder, population, target, method, shots
