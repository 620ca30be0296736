-- One row per population and outcome of a kind of analysis.
SELECT population, analysis, target, status, note, count(*) AS n_analyses
FROM analyses
WHERE protocol = 'strict'
GROUP BY ALL
ORDER BY ALL
