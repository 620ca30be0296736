-- One row per name under which an image's vectors or answers are stored.
--
-- key: Its SHA-256 for what is computed from its bytes, its cohort and id for what is imported
CREATE OR REPLACE VIEW _keys AS
SELECT cohort, image_id, sha256 AS key FROM _rows WHERE sha256 IS NOT NULL
UNION ALL
SELECT cohort, image_id, cohort || chr(31) || image_id FROM _rows
