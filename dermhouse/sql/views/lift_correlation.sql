-- One row per population: whether purity, which needs no fitting, foretells which encoder probes best.
--
-- target: The probe's target: category as in the paper, or condition where there is no category probe
-- r: Pearson's r across encoders between condition purity lift and the probe; NULL under three encoders
-- n_encoders: Number of encoders
CREATE OR REPLACE VIEW lift_correlation AS
WITH probes AS (
    SELECT protocol, encoder, population, target, estimate
    FROM _intervals
    WHERE statistic = 'probe' AND target <> 'malignant'
    QUALIFY target = min(target) OVER (PARTITION BY protocol, population)
),
lifts AS (SELECT protocol, encoder, population, lift FROM purity_scores WHERE target = 'condition')
SELECT
    protocol, population, target,
    CASE WHEN count(*) >= 3 THEN nullif(corr(lift, estimate), 'NaN'::DOUBLE) END AS r,
    count(*) AS n_encoders
FROM probes JOIN lifts USING (protocol, encoder, population)
GROUP BY protocol, population, target
ORDER BY protocol, population
