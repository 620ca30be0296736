-- One row per cohort and kind of problem. `FROM problems` names each row and file, which a mailed page must not.
SELECT
    cohort,
    CASE
        WHEN stage = 'embed' THEN 'The photograph could not be decoded'
        WHEN stage = 'import' THEN 'An imported id names no image'
        WHEN stage = 'analyze' THEN 'A copy of the picture has another label, which counts instead'
        WHEN reason LIKE '%no image file is named%' THEN 'The row''s photograph was not found'
        WHEN reason LIKE '% matches no row.' THEN 'A photograph has no row'
        WHEN reason LIKE '%which was not used%' THEN 'A value could not be read, and counts as unknown'
        WHEN reason LIKE '%left out, since%' THEN 'The row repeats another, or has no id'
        ELSE 'Another fault in a row or a file'
    END AS kind,
    count(*) AS n_problems
FROM problems
GROUP BY ALL
ORDER BY cohort, n_problems DESC, kind
