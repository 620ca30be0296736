-- One row per probe or deployed classifier. Scores of different populations are descriptive: they differ with the
-- number of classes and of training images, whatever the encoder.
--
-- n_images: Images tested
-- n_train: Images that one fit learned from
-- n_eligible: Images in classes large enough to score, tested or trained on
-- above_chance: (balanced_accuracy − 1/n_classes) / (1 − 1/n_classes)
-- pretraining_overlap: Datasets here that the encoder is known or reported to have been pretrained on
CREATE OR REPLACE VIEW probe_scores AS
WITH scored AS MATERIALIZED (
    SELECT protocol, encoder, population, target, group_id, truth, correct
    FROM scored_images
    ANTI JOIN (SELECT *, class AS truth FROM unscored_classes) USING (protocol, encoder, population, target, truth)
),
recalls AS (
    SELECT protocol, encoder, population, target, truth, count(*) AS n_images, avg(correct::INTEGER) AS recall
    FROM scored
    GROUP BY ALL
),
scores AS (
    SELECT
        protocol, encoder, population, target,
        sum(n_images)::BIGINT AS n_images, count(*) AS n_classes, list_avg(list_sort(list(recall))) AS balanced_accuracy
    FROM recalls
    GROUP BY ALL
),
sizes AS (
    SELECT protocol, encoder, population, target, count(DISTINCT group_id) AS n_groups FROM scored GROUP BY ALL
),
overlapping AS (
    SELECT encoder, population, array_to_string(list_sort(list(DISTINCT dataset)), ', ') AS pretraining_overlap
    FROM pretraining_overlaps JOIN cohorts USING (dataset) JOIN _population_cohorts USING (cohort)
    WHERE NOT synthetic
    GROUP BY ALL
)
SELECT
    protocol, encoder, population, target, n_images, n_groups, n_classes, balanced_accuracy,
    -- A flawless score has no spread under resampling, so no lower end lies above Wilson's for a flawless score.
    greatest(least(ci_low, CASE WHEN protocol = 'paper' THEN 1 ELSE n_groups / (n_groups + 3.8416) END), 0) AS ci_low,
    least(ci_high, 1) AS ci_high,
    (balanced_accuracy - 1 / n_classes) / nullif(1 - 1 / n_classes, 0) AS above_chance,
    (context->>'n_train')::BIGINT AS n_train,
    (context->>'n_eligible')::BIGINT AS n_eligible,
    pretraining_overlap
FROM scores
JOIN sizes USING (protocol, encoder, population, target)
JOIN (FROM _intervals WHERE statistic = 'probe') USING (protocol, encoder, population, target)
LEFT JOIN overlapping USING (encoder, population)
ORDER BY protocol, encoder, population, target
