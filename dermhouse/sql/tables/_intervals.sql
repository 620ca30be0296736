-- One row per statistic: `_estimates`, copied whenever the replicates change, so that a query need not open their files.
--
-- statistic: What was measured
-- subject: The class, component or number of shots, where there is one
-- context: Sizes and choices that go with it, as JSON
-- standard_error: From the replicates, widened as `replicates` says
-- p_value: Wald's two-sided test of zero
CREATE OR REPLACE TABLE _intervals AS FROM _estimates
