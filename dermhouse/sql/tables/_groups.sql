-- One row per image that is linked to another. Any other image is a group of its own.
--
-- picture_id: Shared by copies of one picture; NULL for an image that has no copy
CREATE TABLE IF NOT EXISTS _groups (cohort VARCHAR, image_id VARCHAR, group_id VARCHAR, picture_id VARCHAR)
