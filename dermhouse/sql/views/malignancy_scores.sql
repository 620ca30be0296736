-- One row per malignant probe and tone group, and one for all tones together.
--
-- tone_group: all, I-II, III-IV or V-VI; NULL where unknown
-- n_malignant_groups: Groups with a cancer, on which sensitivity rests
-- thin: True under 20 groups with a cancer, or under 20 without
-- auroc: The chance that a cancer gets a higher probability than a benign lesion; NULL without probabilities
-- auroc_low: Lower end of its 95% interval, from the spread between groups, on the logit scale
-- auroc_high: Upper end of that interval
-- sensitivity: Share of cancers found
-- sensitivity_low: Lower end of its 95% interval
-- sensitivity_high: Upper end of its 95% interval
-- specificity: Share of benign images called benign
-- specificity_low: Lower end of its 95% interval
-- specificity_high: Upper end of its 95% interval
CREATE OR REPLACE VIEW malignancy_scores AS
WITH answers AS MATERIALIZED (
    SELECT
        protocol, encoder, population, target, group_id, truth, predicted, fold,
        (truth = 'true')::INTEGER AS cancer,
        probabilities['true'] AS risk,
        unnest(['all', tone_group]) AS tone
    FROM scored_images
    WHERE target = 'malignant'
),
-- An image's placement is the share of the other class that it is rightly ranked against. Ties count half.
placed AS (
    SELECT
        *,
        sum(cancer) OVER cell AS cancers,
        sum(1 - cancer) OVER cell AS benign,
        sum(1 - cancer) OVER up_to - sum(1 - cancer) OVER tied / 2 AS benign_below,
        sum(cancer) OVER up_to - sum(cancer) OVER tied / 2 AS cancers_below,
        CASE
            WHEN cancer = 1 THEN benign_below / nullif(benign, 0)
            ELSE 1 - cancers_below / nullif(cancers, 0)
        END AS placement,
        1 / CASE WHEN cancer = 1 THEN cancers ELSE benign END AS weight
    FROM answers
    WHERE risk IS NOT NULL
    WINDOW
        cell AS (PARTITION BY protocol, encoder, population, tone),
        up_to AS (PARTITION BY protocol, encoder, population, tone ORDER BY risk),
        tied AS (PARTITION BY protocol, encoder, population, tone, risk)
),
by_group AS (
    SELECT protocol, encoder, population, tone, group_id, sum(placement * weight) AS r, sum(weight) AS w
    FROM placed
    GROUP BY ALL
),
areas AS (
    SELECT
        protocol, encoder, population, tone,
        sum(r) / sum(w) AS auroc,
        sum(r * r) - 2 * auroc * sum(r * w) + auroc * auroc * sum(w * w) AS variance
    FROM by_group
    GROUP BY protocol, encoder, population, tone
),
sizes AS (
    SELECT
        protocol, encoder, population, tone,
        count(DISTINCT group_id) FILTER (cancer = 1) AS n_malignant_groups,
        CASE WHEN count(fold) > 0 THEN 2 ELSE 1 END AS inflation,  -- a probe is refitted, a deployed classifier is not
        least(n_malignant_groups, count(DISTINCT group_id) FILTER (cancer = 0)) AS fewest
    FROM answers
    GROUP BY protocol, encoder, population, tone
),
-- A flawless ranking has no spread, so the interval is drawn as if a quarter of a group were ranked wrongly.
logits AS (
    SELECT
        protocol, encoder, population, sizes.tone, n_malignant_groups, fewest, auroc,
        0.25 / (fewest + 1) AS slack,
        least(greatest(auroc, slack), 1 - slack) AS a,
        1.96 * sqrt(inflation * greatest(variance, 0) + 2 * slack ** 2) / (a * (1 - a)) AS half
    FROM sizes LEFT JOIN areas USING (protocol, encoder, population)
    WHERE areas.tone IS NOT DISTINCT FROM sizes.tone OR areas.protocol IS NULL
)
SELECT
    protocol, encoder, population, target, shares.tone AS tone_group, n_images, n_groups, n_malignant_groups,
    fewest < 20 AS thin,
    auroc,
    CASE WHEN auroc IS NOT NULL THEN least(auroc, 1 / (1 + (1 - a) / a * exp(half))) END AS auroc_low,
    CASE WHEN auroc IS NOT NULL THEN greatest(auroc, 1 / (1 + (1 - a) / a * exp(-half))) END AS auroc_high,
    sensitivity, sensitivity_low, sensitivity_high, specificity, specificity_low, specificity_high
FROM slice_scores('answers', {'tone': tone}) AS shares JOIN logits USING (protocol, encoder, population)
WHERE shares.tone IS NOT DISTINCT FROM logits.tone
ORDER BY protocol, encoder, population, tone_group <> 'all', tone_group
