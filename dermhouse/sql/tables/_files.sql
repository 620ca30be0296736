-- One row per immutable file that the warehouse refers to.
--
-- name: Its path within the warehouse's folder
-- relation: The view that reads it, or weights
-- owner: The encoder or the job that it belongs to
-- size: Its size in bytes
CREATE TABLE IF NOT EXISTS _files (name VARCHAR, relation VARCHAR, owner VARCHAR, size BIGINT, sha256 VARCHAR)
