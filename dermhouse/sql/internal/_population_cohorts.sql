-- One row per population and cohort that it draws on.
--
-- role: The cohort's role, or named
CREATE OR REPLACE VIEW _population_cohorts AS
SELECT CASE WHEN role = 'source' THEN 'source' ELSE cohort END AS population, role, cohort FROM cohorts
UNION ALL
SELECT DISTINCT population, 'named', cohort FROM _named_rows
