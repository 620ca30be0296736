-- One row per public dataset that an encoder is known or reported to have been pretrained on.
--
-- dataset: The dataset
-- note: What is known
-- source: Where that is stated
CREATE TABLE IF NOT EXISTS pretraining_overlaps (encoder VARCHAR, dataset VARCHAR, note VARCHAR, source VARCHAR)
