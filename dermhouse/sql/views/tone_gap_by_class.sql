-- One row per class with 10 groups in each tone of the contrast, sensitivity first: an overall gap can hide a harm.
--
-- measure: sensitivity or specificity for malignant, else recall
-- dark_minus_light: The signed difference in the share of this class found, within strata
-- p_value: Wald's test, adjusted by Holm's method for the other classes
-- p_unadjusted: The same before adjustment
CREATE OR REPLACE VIEW tone_gap_by_class AS
WITH scaled AS (
    SELECT *, least(p_value * count(*) OVER remaining, 1) AS scaled_p
    FROM _intervals
    WHERE statistic = 'tone_by_class'
    WINDOW remaining AS (PARTITION BY protocol, encoder, population, target ORDER BY p_value DESC)
)
SELECT
    protocol, encoder, population, target,
    subject AS class,
    CASE WHEN target <> 'malignant' THEN 'recall' WHEN subject = 'true' THEN 'sensitivity' ELSE 'specificity' END
        AS measure,
    estimate AS dark_minus_light,
    greatest(ci_low, -1) AS ci_low,
    least(ci_high, 1) AS ci_high,
    max(scaled_p) OVER (PARTITION BY protocol, encoder, population, target ORDER BY scaled.p_value) AS p_value,
    scaled.p_value AS p_unadjusted,
    2.8 * standard_error AS detectable_gap,
    context->>'dark' AS dark,
    context->>'light' AS light,
    context->>'strata' AS strata,
    (context->>'n_groups_dark')::BIGINT AS n_groups_dark,
    (context->>'n_groups_light')::BIGINT AS n_groups_light
FROM scaled
ORDER BY protocol, encoder, population, target, measure, class
