-- One row per pair of encoders, scored on the images that they share and on the same resamples.
--
-- encoder_a: The first by name
-- encoder_b: The second
-- difference: The first's balanced accuracy less the second's
-- p_value: Wald's test of zero, not adjusted for other rows
CREATE OR REPLACE VIEW encoder_comparison AS
SELECT
    protocol, population, target, encoder AS encoder_a, other AS encoder_b, estimate AS difference, ci_low, ci_high,
    p_value, (context->>'n_images')::BIGINT AS n_images
FROM _intervals
WHERE statistic = 'comparison'
ORDER BY protocol, population, target, encoder_a, encoder_b
