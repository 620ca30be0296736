-- One row per cohort.
WITH embedded AS (SELECT DISTINCT cohort, image_id, true AS has_vector FROM embeddings)
SELECT
    cohort, role, synthetic,
    count(image_id) AS n_images,
    count(DISTINCT group_id) AS n_groups,
    count(patient_id) AS n_with_patient,
    count(lesion_id) AS n_with_lesion,
    count(condition) AS n_labelled,
    count(has_vector) AS n_embedded,
    count(DISTINCT condition) AS n_conditions,
    list_sort(list_distinct(list(modality))) AS modalities,
    count(DISTINCT group_id) FILTER (tone_group = 'I-II') AS "I-II",
    count(DISTINCT group_id) FILTER (tone_group = 'III-IV') AS "III-IV",
    count(DISTINCT group_id) FILTER (tone_group = 'V-VI') AS "V-VI",
    count(image_id) - count(tone_group) AS n_without_tone,
    count(sex) AS n_with_sex,
    avg((sex = 'female')::INTEGER) AS female,
    quantile_cont(age, [0.25, 0.5, 0.75]) AS age_quartiles
FROM cohorts LEFT JOIN images USING (cohort) LEFT JOIN embedded USING (cohort, image_id)
GROUP BY cohort, role, synthetic
ORDER BY role IS DISTINCT FROM 'source', cohort
