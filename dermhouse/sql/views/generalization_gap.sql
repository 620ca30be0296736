-- One row per encoder, shift population and tone population: the paper's Table 2. A population with no role plays
-- both parts. Each probe is refitted, so the scores are descriptive; `transfer` says what is lost and to what.
--
-- shift_population: The population of unfamiliar diseases
-- tone_population: The population on which tones are compared
-- in_domain: The source's condition probe
-- in_domain_classes: Its number of classes
-- in_domain_train: Its number of training images
-- shifted: The shift population's category probe, or its condition probe if it has only one category
-- shifted_target: Which of the two that is
-- shifted_classes: Its number of classes
-- shifted_train: Its number of training images
-- shifted_condition: The shift population's condition probe
-- tone_gap: The malignant probe's highest accuracy by tone group less its lowest
-- dark_minus_light: Its signed gap, as in `tone_gap`
CREATE OR REPLACE VIEW generalization_gap AS
WITH probes AS MATERIALIZED (FROM probe_scores),
roles AS (SELECT DISTINCT population, role FROM _population_cohorts),
pairs AS (
    SELECT shift.population AS shift_population, tone.population AS tone_population
    FROM (FROM roles WHERE role = 'shift') AS shift FULL JOIN (FROM roles WHERE role = 'tone') AS tone ON true
    UNION ALL
    SELECT population, population FROM roles WHERE role IS NULL OR role = 'named'
),
at_home AS (FROM probes WHERE population = 'source' AND target = 'condition'),
by_condition AS (SELECT *, population AS shift_population FROM probes WHERE target = 'condition'),
away AS (
    SELECT *, population AS shift_population
    FROM probes
    WHERE target <> 'malignant'
    QUALIFY target = min(target) OVER (PARTITION BY protocol, encoder, population)
),
tones AS (SELECT *, population AS tone_population FROM tone_gap WHERE target = 'malignant')
SELECT
    protocol, encoder, shift_population, tone_population,
    at_home.balanced_accuracy AS in_domain,
    away.balanced_accuracy AS shifted,
    tones.gap AS tone_gap,
    tones.dark_minus_light,
    tones.dark,
    tones.light,
    away.target AS shifted_target,
    by_condition.balanced_accuracy AS shifted_condition,
    at_home.n_classes AS in_domain_classes,
    at_home.n_train AS in_domain_train,
    away.n_classes AS shifted_classes,
    away.n_train AS shifted_train
FROM (SELECT DISTINCT protocol, encoder FROM probes)
LEFT JOIN pairs ON true
LEFT JOIN at_home USING (protocol, encoder)
LEFT JOIN away USING (protocol, encoder, shift_population)
LEFT JOIN by_condition USING (protocol, encoder, shift_population)
LEFT JOIN tones USING (protocol, encoder, tone_population)
ORDER BY protocol, encoder, shift_population, tone_population
