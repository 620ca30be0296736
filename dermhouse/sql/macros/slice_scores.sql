-- One row per probe and slice of its images, with nothing refitted:
-- `FROM slice_scores('scored_images', {sex: sex, tone: tone_group, smoker: extra->>'smoke'})`.
-- The first argument names `scored_images` or any selection from it, with its alias if the warehouse is attached.
-- Gives n_images, n_groups, n_classes, thin, and accuracy, balanced_accuracy, sensitivity and specificity (the last
-- two for malignant), each with _low and _high: a 95% Wilson interval on the cluster-adjusted sample size.
CREATE OR REPLACE MACRO slice_scores(relation, keys) AS TABLE
WITH slice_tallies AS MATERIALIZED (
    SELECT
        protocol, encoder, population, target, keys AS slice, group_id, truth,
        count(*)::DOUBLE AS n,
        count(*) FILTER (truth = predicted)::DOUBLE AS hits
    FROM query_table(relation)
    GROUP BY ALL
),
slice_classes AS MATERIALIZED (
    SELECT
        protocol, encoder, population, target, slice, truth, sum(n) AS in_class,
        dense_rank() OVER (ORDER BY protocol, encoder, population, target, slice) AS cell
    FROM slice_tallies
    GROUP BY protocol, encoder, population, target, slice, truth
),
slice_cells AS (
    SELECT
        cell, protocol, encoder, population, target, slice,
        sum(in_class)::BIGINT AS n_images, count(truth) AS n_classes
    FROM slice_classes
    GROUP BY ALL
),
slice_parts AS MATERIALIZED (
    SELECT cell, group_id, n, hits, in_class, CASE WHEN target = 'malignant' THEN classes.truth = 'true' END AS cancer
    FROM slice_tallies AS tallies JOIN slice_classes AS classes USING (protocol, encoder, population, target)
    WHERE tallies.slice IS NOT DISTINCT FROM classes.slice AND tallies.truth IS NOT DISTINCT FROM classes.truth
),
-- Each metric is a weighted share of right answers.
slice_weights AS (
    SELECT cell, group_id, n, hits, 'accuracy' AS metric, 1.0::DOUBLE AS weight FROM slice_parts
    UNION ALL
    SELECT cell, group_id, n, hits, 'balanced', 1 / in_class FROM slice_parts
    UNION ALL
    SELECT cell, group_id, n, hits, CASE WHEN cancer THEN 'sensitivity' ELSE 'specificity' END, 1.0
    FROM slice_parts
    WHERE cancer IS NOT NULL
),
slice_groups AS (
    SELECT cell, metric, group_id, sum(n * weight) AS w, sum(hits * weight) AS r, sum(n * weight * weight) AS squares
    FROM slice_weights
    GROUP BY ALL
),
slice_shares AS (
    SELECT
        cell,
        metric,
        least(sum(r) / sum(w), 1) AS p,
        count(*) AS n_groups,
        nullif(n_groups - 1, 0) AS freedom,
        (sum(r * r) - 2 * p * sum(r * w) + p * p * sum(w * w)) / sum(w) ** 2 * n_groups / freedom AS variance,
        sum(w) ** 2 / sum(w * w) AS if_groups_agree,
        sum(w) ** 2 / sum(squares) AS if_independent
    FROM slice_groups
    GROUP BY cell, metric
),
-- The sample size that gives this variance, shrunk by (z / t)² because few groups estimate it badly.
slice_sizes AS (
    SELECT
        *,
        (1.96 / (1.96 + 2.4 / freedom + 3.4 / freedom ** 2)) ** 2 AS shrink,
        least(p * (1 - p) / greatest(variance, 1e-12), if_independent) * shrink AS adjusted,
        greatest(adjusted, if_groups_agree) AS n
    FROM slice_shares
),
slice_intervals AS (
    SELECT
        cell,
        metric,
        n_groups,
        p,
        (p + 1.9208 / n) / (1 + 3.8416 / n) AS centre,
        1.96 * sqrt(p * (1 - p) / n + 0.9604 / n ** 2) / (1 + 3.8416 / n) AS half,
        least(greatest(centre - half, 0), p) AS low,
        greatest(least(centre + half, 1), p) AS high
    FROM slice_sizes
),
slice_metrics AS (
    SELECT
        cell,
        max(n_groups) AS n_groups,
        max(p) FILTER (metric = 'accuracy') AS accuracy,
        max(low) FILTER (metric = 'accuracy') AS accuracy_low,
        max(high) FILTER (metric = 'accuracy') AS accuracy_high,
        max(p) FILTER (metric = 'balanced') AS balanced_accuracy,
        max(low) FILTER (metric = 'balanced') AS balanced_accuracy_low,
        max(high) FILTER (metric = 'balanced') AS balanced_accuracy_high,
        max(p) FILTER (metric = 'sensitivity') AS sensitivity,
        max(low) FILTER (metric = 'sensitivity') AS sensitivity_low,
        max(high) FILTER (metric = 'sensitivity') AS sensitivity_high,
        max(p) FILTER (metric = 'specificity') AS specificity,
        max(low) FILTER (metric = 'specificity') AS specificity_low,
        max(high) FILTER (metric = 'specificity') AS specificity_high
    FROM slice_intervals
    GROUP BY cell
)
SELECT
    protocol, encoder, population, target, unnest(slice), n_images, n_groups, n_classes, n_groups < 20 AS thin,
    slice_metrics.* EXCLUDE (cell, n_groups)
FROM slice_cells JOIN slice_metrics USING (cell)
ORDER BY cell
