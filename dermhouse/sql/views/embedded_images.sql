-- One row per encoder and image that it has a vector for, with the image's metadata.
CREATE OR REPLACE VIEW embedded_images AS
SELECT * FROM embeddings JOIN images USING (cohort, image_id)
