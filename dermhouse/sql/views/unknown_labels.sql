-- One row per label that the vocabulary does not know. It stays its own condition, and has no category from there.
--
-- label: The label as spelled
CREATE OR REPLACE VIEW unknown_labels AS
SELECT cohort, label, count(*) AS n_images
FROM _rows JOIN vocabulary ON label = coalesce(given_condition, source_label)
WHERE origin IS NULL AND condition IS NOT NULL
GROUP BY ALL
ORDER BY n_images DESC, cohort, label
