-- One row per encoder, population and target: how far nearest neighbours share a label. The interval is of the lift.
--
-- n_images: Images whose neighbours were looked up
-- lift_common_width: The lift after reduction to 128 principal components, for encoders of unlike widths
-- method: exact; or, past 30,000 images, sampled: seeded groups are looked up among all images
CREATE OR REPLACE VIEW purity_scores AS
WITH means AS (
    SELECT
        protocol, encoder, population, target,
        count(*) AS n_images,
        count(DISTINCT truth) AS n_classes,
        avg(purity) AS purity,
        avg(chance) AS chance,
        avg(purity_common_width) AS purity_common_width
    FROM purities
    GROUP BY ALL
)
SELECT
    protocol, encoder, population, target, n_images, n_classes, purity, chance,
    purity - chance AS lift,
    ci_low,
    ci_high,
    purity_common_width - chance AS lift_common_width,
    context->>'method' AS method
FROM means JOIN (FROM _intervals WHERE statistic = 'lift') USING (protocol, encoder, population, target)
ORDER BY protocol, encoder, population, target
