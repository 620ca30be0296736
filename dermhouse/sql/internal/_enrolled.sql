-- One row per image and population that it belongs to, copies included.
--
-- role: The cohort's role, or named
-- paper_label: The label under the paper's protocol
CREATE OR REPLACE VIEW _enrolled AS
WITH memberships AS (
    SELECT population, role, cohort, image_id, paper_label, dataset
    FROM _rows JOIN _cohort_populations USING (cohort)
    UNION ALL
    SELECT population, 'named', cohort, image_id, paper_label, dataset
    FROM _named_rows JOIN _rows USING (cohort, image_id) JOIN cohorts USING (cohort)
)
SELECT * FROM memberships JOIN images USING (cohort, image_id)
