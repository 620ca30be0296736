-- One row per part of what an analysis can read. A result is stale once a digest that it depends on has changed.
--
-- facet: fit (images, groups, labels and vectors), tone (tones and strata), links (groups across cohorts) or order (what the paper's splits depend on)
-- digest: A sum of the rows' hashes, so that their order does not matter
CREATE OR REPLACE VIEW _digests AS
WITH hashed AS MATERIALIZED (
    SELECT
        protocol, population, role, cohort, image_id, condition, category, malignant,
        md5_number_lower(to_json([cohort, image_id, "group"])) AS own,
        md5_number_lower(to_json([cohort, image_id, tone_group, condition, category, modality, site])) AS tone,
        md5_number_lower(to_json([cohort, image_id, group_id])) AS links,
        md5_number_lower(to_json([cohort, image_id, source_row::VARCHAR, role, dataset])) AS place
    FROM _members
),
labelled AS MATERIALIZED (
    SELECT * EXCLUDE (label), xor(own, md5_number_lower(label)) AS fit
    FROM hashed UNPIVOT (label FOR target IN (condition, category, malignant))
),
source_splits AS (
    -- The paper's source is split before images without a vector are dropped.
    SELECT protocol, population, sum(own) AS split
    FROM hashed
    WHERE role = 'source' AND condition IS NOT NULL
    GROUP BY ALL
),
summed AS (
    SELECT
        protocol, encoder, population, labelled.target,
        sum(xor(fit, digest))::VARCHAR AS fit,
        sum(tone)::VARCHAR AS tone,
        sum(links)::VARCHAR AS links,
        (sum(place) + coalesce(any_value(split), 0))::VARCHAR AS "order"
    FROM labelled
    JOIN _inputs USING (protocol, population, cohort, image_id)
    LEFT JOIN source_splits USING (protocol, population)
    WHERE coalesce(_inputs.target, labelled.target) = labelled.target
    GROUP BY ALL
)
SELECT * FROM summed UNPIVOT (digest FOR facet IN (fit, tone, links, "order"))
