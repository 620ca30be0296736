-- One row per pair of cohorts that hold the same pictures.
FROM leakage ORDER BY shared_images DESC, cohort_a, cohort_b
