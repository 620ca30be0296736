-- One row per probe of malignancy and tone group, and one for all tones together.
SELECT * EXCLUDE (protocol)
FROM malignancy_scores
WHERE protocol = 'strict'
ORDER BY population <> 'source', population, encoder, tone_group IS DISTINCT FROM 'all', tone_group
