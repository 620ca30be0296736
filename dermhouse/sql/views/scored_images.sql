-- One row per prediction, with the image's metadata: what `slice_scores` groups.
--
-- correct: Whether the prediction is right
CREATE OR REPLACE VIEW scored_images AS
SELECT * EXCLUDE (c), truth = predicted AS correct FROM predictions JOIN images USING (cohort, image_id)
