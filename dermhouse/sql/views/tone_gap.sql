-- One row per probe or deployed classifier tested on two tone groups or more. Under the strict protocol the interval
-- and the test are of dark_minus_light; under the paper's the interval is of gap.
--
-- gap: The highest tone group's accuracy less the lowest's. Descriptive: it is above 0 even with no tone effect
-- worst_group: The tone group with the lowest accuracy, however few its images
-- dark_minus_light: The signed difference in accuracy, within strata under the strict protocol; NULL if not assessed
-- p_value: Wald's test, on the group-bootstrap standard error, not adjusted for other rows
-- balanced_refit_gap: dark_minus_light for a refit that cannot use tone as a shortcut to prevalence
-- balanced_refit_low: Lower end of its 95% interval
-- balanced_refit_high: Upper end of its 95% interval
-- note: Which tone group could not be assessed, and why
CREATE OR REPLACE VIEW tone_gap AS
WITH by_tone AS (
    SELECT protocol, encoder, population, target, tone_group, avg(correct::INTEGER) AS accuracy
    FROM scored_images
    WHERE tone_group IS NOT NULL
    GROUP BY ALL
),
ranges AS (
    SELECT
        protocol, encoder, population, target,
        max(accuracy) - min(accuracy) AS gap,
        first(tone_group ORDER BY accuracy, tone_group) AS worst_group
    FROM by_tone
    GROUP BY ALL
    HAVING count(*) > 1
),
current AS (
    SELECT protocol, encoder, population, target, note FROM analyses WHERE analysis = 'tone' AND status <> 'stale'
),
tones AS MATERIALIZED (FROM _intervals WHERE statistic IN ('tone', 'tone_range', 'tone_balanced'))
SELECT
    protocol, encoder, population, target, gap, worst_group,
    contrast.estimate AS dark_minus_light,
    coalesce(spread.ci_low, contrast.ci_low) AS ci_low,
    coalesce(spread.ci_high, contrast.ci_high) AS ci_high,
    CASE WHEN protocol = 'strict' THEN contrast.p_value END AS p_value,
    CASE WHEN protocol = 'strict' THEN 2.8 * contrast.standard_error END AS detectable_gap,
    contrast.context->>'dark' AS dark,
    contrast.context->>'light' AS light,
    contrast.context->>'strata' AS strata,
    (contrast.context->>'n_groups_dark')::BIGINT AS n_groups_dark,
    (contrast.context->>'n_groups_light')::BIGINT AS n_groups_light,
    refit.estimate AS balanced_refit_gap,
    refit.ci_low AS balanced_refit_low,
    refit.ci_high AS balanced_refit_high,
    note
FROM ranges
JOIN current USING (protocol, encoder, population, target)
LEFT JOIN (FROM tones WHERE statistic = 'tone') AS contrast USING (protocol, encoder, population, target)
LEFT JOIN (FROM tones WHERE statistic = 'tone_range') AS spread USING (protocol, encoder, population, target)
LEFT JOIN (FROM tones WHERE statistic = 'tone_balanced') AS refit USING (protocol, encoder, population, target)
ORDER BY protocol, encoder, population, target
