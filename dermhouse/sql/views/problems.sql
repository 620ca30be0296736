-- One row per row, value or file that was left out.
--
-- stage: ingest, import, embed or analyze
-- reason: What was wrong
CREATE OR REPLACE VIEW problems AS
SELECT cohort, image_id, stage, reason FROM _problems
UNION ALL
SELECT cohort, image_id, 'embed', reason FROM _unreadable JOIN _rows USING (sha256)
UNION ALL
SELECT DISTINCT
    cohort,
    image_id,
    'analyze',
    concat(
        'its label ', source_label, ' conflicts with that of its copy ', kept_id, ' in ', kept_cohort,
        ', which counts instead: ', kept_label
    )
FROM copies
WHERE conflict
