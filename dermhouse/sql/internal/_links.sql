-- One row per thing that can tie an image to others. Only bytes, paths and ISIC ids reach across cohorts.
--
-- link: Images with the same link are in one group
-- same_picture: True if they are also copies of one picture
CREATE OR REPLACE VIEW _links AS
WITH ids AS (
    SELECT cohort, image_id, _id(patient_id) AS patient_id, _id(lesion_id) AS lesion_id FROM _rows
),
lesion_owners AS (
    -- A row that names no patient takes its lesion's, unless several patients use that lesion id.
    SELECT cohort, lesion_id, min(patient_id) AS owner
    FROM ids
    WHERE lesion_id IS NOT NULL
    GROUP BY ALL
    HAVING min(patient_id) = max(patient_id)
)
SELECT
    cohort,
    image_id,
    CASE
        WHEN coalesce(patient_id, owner) IS NOT NULL THEN 'patient ' || cohort || chr(31) || coalesce(patient_id, owner)
        ELSE 'lesion ' || cohort || chr(31) || lesion_id
    END AS link,
    false AS same_picture
FROM ids LEFT JOIN lesion_owners USING (cohort, lesion_id)
WHERE coalesce(patient_id, lesion_id) IS NOT NULL
UNION ALL
SELECT cohort, image_id, 'bytes ' || sha256, true FROM _rows WHERE sha256 IS NOT NULL
UNION ALL
SELECT cohort, image_id, 'file ' || cohort || chr(31) || file_name, true
FROM _rows
WHERE file_name IS NOT NULL AND sha256 IS NULL  -- where there are bytes they decide: cameras reuse names
UNION ALL
SELECT cohort, image_id, 'isic ' || image_id[6:12], true
FROM _rows
WHERE regexp_full_match(image_id, '(?i)ISIC_\d{7}(_downsampled)?')
