-- One row per encoder and real cohort that it is known or reported to have been pretrained on.
SELECT encoder, cohort, note, source
FROM pretraining_overlaps JOIN cohorts USING (dataset)
WHERE NOT synthetic
ORDER BY ALL
