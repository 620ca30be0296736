-- One row per figure that Kunwor et al. published, beside this warehouse's under both protocols; NULL where it has
-- none. Only `paper` repeats their procedure. `strict` is the one to believe.
--
-- figure: in_domain, scin_category, scin_condition, ddi_tone_gap, lift_in_domain, lift_scin, few_shot or r
-- published: The paper's value
-- paper: The value here under the paper's protocol
-- paper_low: Lower end of its 95% interval
-- paper_high: Upper end of its 95% interval
-- strict: The value here under the strict protocol
-- strict_low: Lower end of its 95% interval; none for the tone gap, whose signed form is in `tone_gap`
-- strict_high: Upper end of its 95% interval
-- note: Why the figures are missing or not comparable, where that is known
CREATE OR REPLACE VIEW paper_comparison AS
WITH table_of_results (
    encoder, in_domain, scin_category, scin_condition, ddi_tone_gap, lift_in_domain, lift_scin, few_shot
) AS (
    VALUES
        ('cancer-baseline', 0.62, 0.21, 0.06, 0.14, 0.42, 0.06, 0.19),
        ('dermlip', 0.52, 0.36, 0.20, 0.14, 0.34, 0.23, 0.41),
        ('monet', 0.52, 0.34, 0.14, 0.10, 0.29, 0.14, 0.39),
        ('dinov3', 0.47, 0.31, 0.13, 0.18, 0.29, 0.16, 0.32)
),
published AS (
    FROM table_of_results UNPIVOT (published FOR figure IN (COLUMNS(* EXCLUDE (encoder))))
    UNION ALL
    SELECT 'all', 'r', 0.90
),
figures (place, figure, dataset, statistic, target) AS (
    VALUES
        (1, 'in_domain', 'source', 'full', 'condition'),
        (2, 'scin_category', 'scin', 'full', 'category'),
        (3, 'scin_condition', 'scin', 'full', 'condition'),
        (4, 'ddi_tone_gap', 'ddi', 'gap', 'malignant'),
        (5, 'lift_in_domain', 'source', 'lift', 'condition'),
        (6, 'lift_scin', 'scin', 'lift', 'condition'),
        (7, 'few_shot', 'scin', 'few_shot', 'category'),
        (8, 'r', 'scin', 'r', 'category')
),
places AS (
    SELECT
        population,
        CASE WHEN role = 'source' THEN 'source' ELSE dataset END AS dataset,
        bool_or(synthetic) AS synthetic,
        list_sort(list(cohorts.dataset)) AS datasets
    FROM _cohort_populations AS cohorts
    GROUP BY 1, 2
),
scores AS MATERIALIZED (
    SELECT
        protocol, encoder, population, target, method AS statistic, balanced_accuracy AS estimate, ci_low, ci_high
    FROM adaptation
    WHERE coalesce(shots, 10) = 10
    UNION ALL
    SELECT protocol, encoder, population, target, 'lift', lift, ci_low, ci_high FROM purity_scores
    UNION ALL
    SELECT
        protocol, encoder, population, target, 'gap', gap,
        CASE WHEN protocol = 'paper' THEN ci_low END, CASE WHEN protocol = 'paper' THEN ci_high END
    FROM tone_gap
),
-- Across the paper's four encoders and no others, which `lift_correlation` would add.
correlations AS (
    SELECT
        protocol, 'all', population, probe.target, 'r',
        nullif(corr(lift.estimate, probe.estimate), 'NaN'::DOUBLE), NULL, NULL
    FROM (FROM scores WHERE statistic = 'full' AND target = 'category') AS probe
    JOIN (FROM scores WHERE statistic = 'lift' AND target = 'condition') AS lift USING (protocol, encoder, population)
    SEMI JOIN table_of_results USING (encoder)
    GROUP BY protocol, population, probe.target
    HAVING count(*) = 4
),
measured AS (FROM scores UNION ALL FROM correlations),
misfits AS (SELECT DISTINCT encoder, 'source' AS dataset, true AS misfit FROM _seen WHERE protocol = 'strict'),
skipped AS (
    SELECT encoder, population, target, note AS why,
        CASE analysis WHEN 'purity' THEN 'lift' ELSE 'full' END AS statistic
    FROM analyses
    WHERE protocol = 'strict' AND status = 'skipped' AND analysis IN ('probe', 'purity')
)
SELECT
    figure, encoder, population, published::DOUBLE AS published,
    theirs.estimate AS paper,
    theirs.ci_low AS paper_low,
    theirs.ci_high AS paper_high,
    ours.estimate AS strict,
    ours.ci_low AS strict_low,
    ours.ci_high AS strict_high,
    synthetic,
    CASE
        WHEN misfit THEN 'not trained on the paper''s split, so scored only on unseen groups'
        WHEN dataset = 'source' AND datasets IS DISTINCT FROM ['ham10000', 'isic2019']
            THEN 'the source is not HAM10000 with ISIC 2019'
        ELSE 'strict: ' || why
    END AS note
FROM published
JOIN figures USING (figure)
LEFT JOIN places USING (dataset)
LEFT JOIN misfits USING (encoder, dataset)
LEFT JOIN skipped USING (encoder, population, target, statistic)
LEFT JOIN (FROM measured WHERE protocol = 'paper') AS theirs USING (encoder, population, target, statistic)
LEFT JOIN (FROM measured WHERE protocol = 'strict') AS ours USING (encoder, population, target, statistic)
ORDER BY place, population, list_position(['cancer-baseline', 'dermlip', 'monet', 'dinov3'], encoder)
