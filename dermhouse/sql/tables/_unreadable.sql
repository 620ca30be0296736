-- One row per file that could not be embedded.
--
-- reason: What was wrong
-- lasting: True if the bytes are at fault, so that trying again is no use
CREATE TABLE IF NOT EXISTS _unreadable (sha256 VARCHAR, reason VARCHAR, lasting BOOLEAN)
