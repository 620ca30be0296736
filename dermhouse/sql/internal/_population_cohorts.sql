-- One row per population and cohort that it draws on.
--
-- role: The cohort's role, or named
CREATE OR REPLACE VIEW _population_cohorts AS
SELECT population, role, cohort FROM _cohort_populations
UNION ALL
SELECT DISTINCT population, 'named', cohort FROM _named_rows
