-- One row per analysis that has been tried: whether it ran, and if not, why.
--
-- analysis: probe, purity, raw, few_shot, lora, tone, transfer or comparison
-- status: done; skipped, with a note; or stale, once its rows, labels or vectors have changed
-- settings: The settings that it ran with
-- job: A digest of the columns up to other
CREATE TABLE IF NOT EXISTS analyses (
    protocol VARCHAR,
    encoder VARCHAR,
    population VARCHAR,
    target VARCHAR,
    analysis VARCHAR,
    other VARCHAR,
    status VARCHAR,
    note VARCHAR,
    settings VARCHAR,
    job VARCHAR
)
