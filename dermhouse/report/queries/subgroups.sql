-- One row per probe, tone group and category, as in subgroup_performance; or condition, where a few share one category.
WITH answers AS MATERIALIZED (
    SELECT protocol, encoder, population, target, group_id, truth, predicted, tone_group, condition, category
    FROM scored_images
    WHERE protocol = 'strict'
),
levels AS (
    SELECT population, count(DISTINCT category) <= 1 AND count(DISTINCT condition) BETWEEN 1 AND 12 AS by_condition
    FROM answers
    GROUP BY population
    HAVING count(tone_group) > 0
),
sliced AS (SELECT *, if(by_condition, condition, category) AS disease FROM answers JOIN levels USING (population))
SELECT
    population, target, encoder, disease, tone_group,
    accuracy, accuracy_low AS ci_low, accuracy_high AS ci_high, n_images, n_groups, thin
FROM slice_scores('sliced', {'disease': disease, 'tone_group': tone_group})
ORDER BY population <> 'source', population, target, encoder, disease, tone_group
