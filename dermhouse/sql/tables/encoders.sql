-- One row per encoder or deployed classifier.
--
-- kind: computed (embedded here), imported (vectors made elsewhere) or model (imported predictions)
-- width: The length of its vectors
-- identity: A digest of its weights and preprocessing, which never change under one name
-- revision: The weights' commit on the model hub
-- precision: The arithmetic that it ran in
-- weights: The local folder that its weights come from
-- stamp: The sizes and times of local weights, to notice a change without loading them
CREATE TABLE IF NOT EXISTS encoders (
    encoder VARCHAR,
    kind VARCHAR,
    width INTEGER,
    identity VARCHAR,
    revision VARCHAR,
    "precision" VARCHAR,
    weights VARCHAR,
    stamp VARCHAR
)
