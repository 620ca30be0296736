-- One row per patient, lesion or picture that an encoder was trained or validated on here.
--
-- link: The SHA-256 of a link in `_links`, so that it outlasts its cohort without naming anyone
-- protocol: The protocol whose split it was trained on
CREATE TABLE IF NOT EXISTS _seen (encoder VARCHAR, link VARCHAR, protocol VARCHAR)
