-- One row per image that the strict protocol passes over, because a copy of it counts in the same population.
-- The copy that counts is a labelled one with the commonest labels; on a tie the malignant one, then one with a
-- known tone, then the first by cohort and id.
--
-- rank: Its place among the copies, from 2
-- kept_cohort: The cohort of the copy that counts
-- kept_id: The image_id of the copy that counts
-- kept_label: The source_label of the copy that counts
-- conflict: Whether the two disagree on condition, category or malignancy
CREATE OR REPLACE VIEW copies AS
WITH votes AS (
    SELECT
        _enrolled.*,
        picture_id,
        count(*) OVER (PARTITION BY population, picture_id, condition, category, malignant) AS agreeing
    FROM _enrolled JOIN _groups USING (cohort, image_id)
    WHERE picture_id IS NOT NULL
),
ranked AS (
    SELECT
        population, cohort, image_id, source_label,
        row_number() OVER preference AS rank,
        first(cohort) OVER preference AS kept_cohort,
        first(image_id) OVER preference AS kept_id,
        first(source_label) OVER preference AS kept_label,
        coalesce(
            condition <> first(condition) OVER preference
            OR category <> first(category) OVER preference
            OR malignant <> first(malignant) OVER preference,
            false
        ) AS conflict
    FROM votes
    WINDOW preference AS (
        PARTITION BY population, picture_id
        ORDER BY
            condition IS NULL, category IS NULL AND malignant IS NULL, agreeing DESC, malignant DESC NULLS LAST,
            tone_group IS NULL, cohort, image_id
    )
)
SELECT * FROM ranked WHERE rank > 1
