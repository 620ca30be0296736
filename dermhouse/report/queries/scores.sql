-- One row per probe or deployed classifier.
SELECT population, target, encoder, balanced_accuracy, ci_low, ci_high, n_images, n_groups, n_classes, n_train, pretraining_overlap
FROM probe_scores
WHERE protocol = 'strict'
ORDER BY population <> 'source', population, target, encoder
