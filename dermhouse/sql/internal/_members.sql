-- One row per image that a protocol analyses in a population, with its labels and group under that protocol.
--
-- role: The cohort's role, or named
-- group: Its group, named by the population's own images alone, so that other cohorts do not move the folds
-- malignant: The flag, as text
CREATE OR REPLACE VIEW _members AS
SELECT
    'strict' AS protocol, population, role, cohort, dataset, image_id, source_row, group_id,
    min(cohort || chr(31) || image_id) OVER (PARTITION BY population, group_id) AS "group",
    condition, category, malignant::VARCHAR AS malignant, tone_group, modality, site
FROM _enrolled ANTI JOIN copies USING (population, cohort, image_id)
UNION ALL
SELECT
    'paper', population, role, cohort, dataset, image_id, source_row, group_id,
    coalesce(dataset, cohort) || chr(31) || coalesce(patient_id, lesion_id, image_id),
    paper_label, coalesce(paper_category, category), malignant::VARCHAR, tone_group, modality, site
FROM _enrolled
WHERE paper_label IS NOT NULL OR source_label IS NULL
