-- One row per cohort.
CREATE TABLE IF NOT EXISTS cohorts (cohort VARCHAR, role VARCHAR, dataset VARCHAR, synthetic BOOLEAN)
