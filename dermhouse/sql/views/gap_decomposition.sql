-- One row per part of the plain difference in accuracy between a dark and a light tone group. The parts sum to total.
--
-- component: total; disease_mix (the tones have different conditions); within_disease (one condition fares differently); unshared (conditions that only one tone has)
CREATE OR REPLACE VIEW gap_decomposition AS
SELECT
    protocol, encoder, population, target, subject AS component, estimate, ci_low, ci_high,
    context->>'dark' AS dark,
    context->>'light' AS light
FROM _intervals
WHERE statistic = 'decomposition'
ORDER BY
    protocol, encoder, population, target,
    list_position(['total', 'disease_mix', 'within_disease', 'unshared'], component)
