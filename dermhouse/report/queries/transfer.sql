-- One row per part of the change in accuracy away from home, which is the source or else the largest population.
WITH parts AS MATERIALIZED (FROM transfer WHERE protocol = 'strict'),
home AS (
    SELECT population AS trained_on
    FROM probe_scores
    WHERE protocol = 'strict' AND population IN (SELECT trained_on FROM parts)
    ORDER BY population = 'source' DESC, n_images DESC, population
    LIMIT 1
)
SELECT * EXCLUDE (protocol, p_value)
FROM parts JOIN home USING (trained_on)
WHERE estimate IS NOT NULL
ORDER BY population, target, encoder, component
