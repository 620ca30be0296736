-- One row per statistic, with its interval: the replicates' percentiles in the paper, ± 1.96 standard errors otherwise.
--
-- statistic: What was measured
-- subject: The class, component or number of shots, where there is one
-- context: Sizes and choices that go with it, as JSON
-- standard_error: From the replicates, widened as `replicates` says
-- p_value: Wald's two-sided test of zero
CREATE OR REPLACE VIEW _estimates AS
WITH spreads AS (
    SELECT
        * EXCLUDE (replicates, inflation, extra_variance),
        CASE WHEN protocol = 'paper' THEN list_sort(replicates) END AS sorted,
        sqrt(inflation * list_var_samp(replicates::DOUBLE[]) + extra_variance) AS standard_error
    FROM replicates
)
SELECT
    * EXCLUDE (sorted),
    coalesce(_quantile(sorted, 0.025), estimate - 1.96 * standard_error) AS ci_low,
    coalesce(_quantile(sorted, 0.975), estimate + 1.96 * standard_error) AS ci_high,
    _two_sided_p(estimate / nullif(standard_error, 0)) AS p_value
FROM spreads
