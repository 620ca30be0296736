-- One row per part of its input that an analysis read, as `_digests` had it at the time.
--
-- job: The analysis
-- facet: The part
-- digest: What it held; NULL if there was nothing
CREATE TABLE IF NOT EXISTS _dependencies (
    job VARCHAR, protocol VARCHAR, encoder VARCHAR, population VARCHAR, target VARCHAR, facet VARCHAR, digest VARCHAR
)
