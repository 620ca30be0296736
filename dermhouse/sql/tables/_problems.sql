-- One row per row, value or file that an ingest or an import left out.
--
-- stage: ingest or import
-- origin: The field whose value was refused, or a digest of the file or encoder that it came with; reading that again replaces it
-- reason: What was wrong
CREATE TABLE IF NOT EXISTS _problems (
    cohort VARCHAR, image_id VARCHAR, patient_id VARCHAR, stage VARCHAR, origin VARCHAR, reason VARCHAR
)
