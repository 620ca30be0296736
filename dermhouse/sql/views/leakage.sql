-- One row per pair of cohorts that hold the same pictures, by bytes or by ISIC id.
--
-- cohort_a: The first cohort by name
-- cohort_b: The second
-- shared_images: Images of the first that the second also has
CREATE OR REPLACE VIEW leakage AS
SELECT a.cohort AS cohort_a, b.cohort AS cohort_b, count(DISTINCT a.image_id) AS shared_images
FROM _groups AS a JOIN (SELECT DISTINCT cohort, picture_id FROM _groups) AS b USING (picture_id)
WHERE a.cohort < b.cohort
GROUP BY ALL
ORDER BY ALL
