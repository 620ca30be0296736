-- One row per image, as its cohort gave it. Query `images`, which adds the vocabulary and the groups.
--
-- file_name: The file as the source refers to it, without extension
-- file_size: The file's size when it was hashed
-- file_mtime: The file's modification time when it was hashed, in nanoseconds
-- given_condition: The source's own condition, where it has one beside its label
-- given_category: The source's own category
-- given_malignant: The source's own flag
-- paper_label: The label under the paper's protocol; NULL for an image that the paper did not have
CREATE TABLE IF NOT EXISTS _rows (
    cohort VARCHAR,
    image_id VARCHAR,
    file_name VARCHAR,
    path VARCHAR,
    sha256 VARCHAR,
    file_size BIGINT,
    file_mtime BIGINT,
    patient_id VARCHAR,
    lesion_id VARCHAR,
    source_label VARCHAR,
    given_condition VARCHAR,
    given_category VARCHAR,
    given_malignant BOOLEAN,
    paper_label VARCHAR,
    paper_category VARCHAR,
    fitzpatrick TINYINT,
    tone_group VARCHAR,
    fitzpatrick_origin VARCHAR,
    monk TINYINT,
    modality VARCHAR,
    site VARCHAR,
    age DOUBLE,
    sex VARCHAR,
    body_site VARCHAR,
    source_row BIGINT,
    extra JSON
)
