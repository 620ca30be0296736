-- One row per image of a cohort, labelled or not, with or without its file. Unknown is NULL.
CREATE OR REPLACE VIEW images AS
SELECT
    cohort,
    image_id,
    path,
    sha256,
    patient_id,
    lesion_id,
    coalesce(group_id, cohort || ':' || image_id) AS group_id,
    source_label,
    vocabulary.condition,
    coalesce(given_category, vocabulary.category) AS category,
    paper_category,
    coalesce(given_malignant, vocabulary.malignant) AS malignant,
    fitzpatrick,
    fitzpatrick_origin,
    tone_group,
    monk,
    modality,
    site,
    age,
    sex,
    body_site,
    source_row,
    extra
FROM _rows
LEFT JOIN _groups USING (cohort, image_id)
LEFT JOIN vocabulary ON vocabulary.label = coalesce(given_condition, source_label)
