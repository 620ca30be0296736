-- One row per answer of a deployed classifier, in the shared vocabulary. Labels of one condition pool their probability.
--
-- key: The image, as in `_keys`
CREATE OR REPLACE VIEW _model_answers AS
WITH conditions AS (
    SELECT 'condition' AS target, label, condition FROM vocabulary
),
entries AS (
    SELECT encoder, target, key, entry.key AS label, entry.value AS probability
    FROM (SELECT encoder, target, key, unnest(probabilities) AS entry FROM _answers)
),
pooled AS (
    SELECT encoder, target, key, coalesce(condition, label) AS label, round(sum(probability), 12) AS probability
    FROM entries LEFT JOIN conditions USING (target, label)
    GROUP BY encoder, target, key, coalesce(condition, label)
),
listed AS (
    SELECT encoder, target, key, list_sort(list({'key': label, 'value': probability})) AS probabilities
    FROM pooled
    GROUP BY ALL
)
SELECT encoder, _answers.target, key, coalesce(condition, predicted) AS predicted, confidence, listed.probabilities
FROM _answers
LEFT JOIN listed USING (encoder, target, key)
LEFT JOIN conditions ON conditions.target = _answers.target AND conditions.label = _answers.predicted
