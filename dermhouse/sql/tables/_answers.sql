-- One row per answer of a deployed classifier, with its labels as imported.
--
-- key: The image, as in `_keys`
CREATE TABLE IF NOT EXISTS _answers (
    encoder VARCHAR,
    target VARCHAR,
    key VARCHAR,
    predicted VARCHAR,
    confidence DOUBLE,
    probabilities STRUCT(key VARCHAR, value DOUBLE)[]
)
