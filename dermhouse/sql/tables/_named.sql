-- One row per population that an analyst has defined.
--
-- predicate: A condition on `images`
CREATE TABLE IF NOT EXISTS _named (population VARCHAR, predicate VARCHAR)
