-- One row per probe with classes too small to score.
SELECT population, target, encoder, list(class ORDER BY n_images DESC, class) AS classes, sum(n_images) AS n_images
FROM unscored_classes
WHERE protocol = 'strict'
GROUP BY population, target, encoder
ORDER BY population <> 'source', population, target, encoder
