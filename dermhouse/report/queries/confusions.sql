-- One row for each of a probe's five commonest mistakes, with the share of the true class that it befalls.
WITH answers AS MATERIALIZED (
    SELECT protocol, encoder, population, target, group_id, truth AS actual, predicted
    FROM scored_images
    WHERE protocol = 'strict'
    QUALIFY list_position(['condition', 'category', 'malignant'], target)
        = min(list_position(['condition', 'category', 'malignant'], target)) OVER (PARTITION BY encoder, population)
),
commonest AS MATERIALIZED (
    SELECT
        encoder, population, target, actual, predicted AS taken_for,
        count(*) AS n_mistaken, count(DISTINCT group_id) AS n_groups_mistaken
    FROM answers
    WHERE actual <> predicted
    GROUP BY encoder, population, target, actual, predicted
    QUALIFY row_number() OVER (PARTITION BY encoder, population ORDER BY n_mistaken DESC, actual, taken_for) <= 5
),
-- With the mistaken label standing as the truth, slice_scores' accuracy is the share that was given that label.
trials AS (SELECT *, taken_for AS truth FROM answers JOIN commonest USING (encoder, population, target, actual))
SELECT
    population, target, encoder, actual, taken_for, n_mistaken, n_groups_mistaken, n_images, n_groups, thin,
    accuracy AS share, accuracy_low AS ci_low, accuracy_high AS ci_high
FROM slice_scores('trials', {'actual': actual, 'taken_for': taken_for})
JOIN commonest USING (encoder, population, target, actual, taken_for)
ORDER BY population <> 'source', population, encoder, n_mistaken DESC, actual, taken_for
