-- One row per population that analyses run on.
--
-- role: source, shift, tone, named, or NULL for a cohort that gets every analysis
-- predicate: The condition on `images` that defines a named population
-- cohorts: The cohorts that it draws on
-- n_images: Number of images, with copies counted once
-- largest_group: Number of images in its largest group
CREATE OR REPLACE VIEW populations AS
WITH groups AS (
    SELECT population, role, group_id, count(*) AS n_images
    FROM _enrolled ANTI JOIN copies USING (population, cohort, image_id)
    GROUP BY ALL
),
sizes AS (
    SELECT population, role, sum(n_images)::BIGINT AS n_images, count(*) AS n_groups, max(n_images) AS largest_group
    FROM groups
    GROUP BY ALL
),
makeup AS (
    SELECT population, list_sort(list(cohort)) AS cohorts, bool_or(synthetic) AS synthetic
    FROM _population_cohorts JOIN cohorts USING (cohort)
    GROUP BY population
)
SELECT population, role, predicate, makeup.cohorts, synthetic, n_images, n_groups, largest_group
FROM sizes JOIN makeup USING (population) LEFT JOIN _named USING (population)
