-- One row per cohort, with the population that all of its images belong to: sources are pooled.
CREATE OR REPLACE VIEW _cohort_populations AS
SELECT CASE WHEN role = 'source' THEN 'source' ELSE cohort END AS population, cohort, role, dataset, synthetic
FROM cohorts
