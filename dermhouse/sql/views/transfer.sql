-- One row per part of the change in accuracy when a probe leaves the population that it was fitted on, without the
-- groups that the two share. The parts sum to total.
--
-- trained_on: The population that the probe was fitted on
-- population: The population that it was applied to
-- component: total; unfamiliar (classes it never saw); disease_mix (among the familiar); tone_mix (NULL unless both have tone); residual (camera, site, everything else)
-- accuracy_home: Out-of-fold accuracy where it was fitted
-- accuracy: Accuracy where it was applied
-- unfamiliar_share: Share of those images in classes that it never saw
-- modality_home: The modalities where it was fitted
-- modality: The modalities where it was applied
-- larger_loss: disease (unfamiliar and disease_mix) or rest, where the interval of their difference excludes 0
-- p_value: Wald's test of zero, not adjusted for other rows
CREATE OR REPLACE VIEW transfer AS
WITH parts AS MATERIALIZED (FROM _intervals WHERE statistic = 'transfer'),
totals AS (
    SELECT
        protocol, encoder, other, population, target,
        (context->>'n_images')::BIGINT AS n_images,
        (context->>'n_groups')::BIGINT AS n_groups,
        (context->>'n_right')::BIGINT / n_images AS accuracy,
        accuracy - estimate AS accuracy_home,
        1 - (context->>'n_familiar')::BIGINT / n_images AS unfamiliar_share,
        nullif(context->>'modality_home', '') AS modality_home,
        nullif(context->>'modality', '') AS modality
    FROM parts
    WHERE subject = 'total'
),
leads AS (
    SELECT
        protocol, encoder, other, population, target,
        CASE WHEN ci_high < 0 THEN 'disease' WHEN ci_low > 0 THEN 'rest' END AS larger_loss
    FROM parts
    WHERE subject = 'disease_less_rest'
),
components (place, subject) AS (
    VALUES (1, 'total'), (2, 'unfamiliar'), (3, 'disease_mix'), (4, 'tone_mix'), (5, 'residual')
)
SELECT
    protocol, encoder, other AS trained_on, population, target, subject AS component,
    estimate, ci_low, ci_high, p_value,
    n_images, n_groups, accuracy_home, accuracy, unfamiliar_share, modality_home, modality, larger_loss
FROM totals
JOIN leads USING (protocol, encoder, other, population, target)
CROSS JOIN components
LEFT JOIN parts USING (protocol, encoder, other, population, target, subject)
ORDER BY protocol, encoder, trained_on, population, target, place
