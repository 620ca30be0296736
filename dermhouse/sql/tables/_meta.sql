-- One row per fact about the warehouse itself.
--
-- key: format_version, root (the folder that the views point into) or schema (a digest of their definitions)
-- value: Its value
CREATE TABLE IF NOT EXISTS _meta (key VARCHAR, value VARCHAR)
