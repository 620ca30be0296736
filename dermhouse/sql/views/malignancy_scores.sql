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
cells AS MATERIALIZED (
    SELECT
        protocol, encoder, population, tone,
        row_number() OVER () AS cell,
        sum(cancer) FILTER (risk IS NOT NULL)::DOUBLE AS cancers,
        sum(1 - cancer) FILTER (risk IS NOT NULL)::DOUBLE AS benign,
        CASE WHEN count(fold) > 0 THEN 2 ELSE 1 END AS inflation  -- a probe is refitted, a deployed classifier is not
    FROM answers
    GROUP BY protocol, encoder, population, tone
),
risks AS MATERIALIZED (
    SELECT cell, group_id, cancer, risk
    FROM answers JOIN cells USING (protocol, encoder, population)
    WHERE answers.tone IS NOT DISTINCT FROM cells.tone
),
ties AS (
    SELECT cell, risk, sum(cancer)::DOUBLE AS c, sum(1 - cancer)::DOUBLE AS b
    FROM risks
    WHERE risk IS NOT NULL
    GROUP BY ALL
),
ranks AS (
    SELECT cell, risk, sum(b) OVER up_to - b / 2 AS benign_below, sum(c) OVER up_to - c / 2 AS cancers_below
    FROM ties
    WINDOW up_to AS (PARTITION BY cell ORDER BY risk ROWS UNBOUNDED PRECEDING)
),
-- An image's placement is the share of the other class that it is rightly ranked against. Ties count half.
placed AS (
    SELECT
        cell, group_id, cancer,
        CASE
            WHEN cancer = 1 THEN benign_below / nullif(benign, 0)
            ELSE 1 - cancers_below / nullif(cancers, 0)
        END AS placement,
        CASE WHEN risk IS NOT NULL THEN 1 / CASE WHEN cancer = 1 THEN cancers ELSE benign END END AS weight
    FROM risks LEFT JOIN ranks USING (cell, risk) JOIN cells USING (cell)
),
by_group AS (
    SELECT
        cell, group_id, max(cancer) AS has_cancer, 1 - min(cancer) AS has_benign,
        sum(placement * weight) AS r, sum(weight) AS w
    FROM placed
    GROUP BY cell, group_id
),
areas AS (
    SELECT
        cell,
        sum(has_cancer)::BIGINT AS n_malignant_groups,
        least(n_malignant_groups, sum(has_benign)::BIGINT) AS fewest,
        sum(r) / sum(w) AS auroc,
        sum(r * r) - 2 * auroc * sum(r * w) + auroc * auroc * sum(w * w) AS variance
    FROM by_group
    GROUP BY cell
),
-- A flawless ranking has no spread, so the interval is drawn as if a quarter of a group were ranked wrongly.
logits AS (
    SELECT
        protocol, encoder, population, tone, n_malignant_groups, fewest, auroc,
        0.25 / (fewest + 1) AS slack,
        least(greatest(auroc, slack), 1 - slack) AS a,
        1.96 * sqrt(inflation * greatest(variance, 0) + 2 * slack ** 2) / (a * (1 - a)) AS half
    FROM cells JOIN areas USING (cell)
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
