-- One row per probe, tone group and category. Unknown tone is a row of its own, and thin cells are marked, not hidden.
CREATE OR REPLACE VIEW subgroup_performance AS
SELECT
    protocol, encoder, population, target, tone_group, category, n_images, n_groups,
    accuracy, accuracy_low AS ci_low, accuracy_high AS ci_high, thin
FROM slice_scores('scored_images', {'tone_group': tone_group, 'category': category})
