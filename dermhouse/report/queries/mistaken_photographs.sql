-- One row for each of the three most confident cases of a mistake, from different groups.
WITH one_a_group AS (
    FROM scored_images
    WHERE protocol = 'strict' AND NOT correct AND sha256 IS NOT NULL
    QUALIFY row_number() OVER (
        PARTITION BY encoder, population, target, truth, predicted, group_id ORDER BY confidence DESC, sha256
    ) = 1
)
SELECT population, target, encoder, truth AS actual, predicted AS taken_for, path, sha256
FROM one_a_group
QUALIFY row_number() OVER (PARTITION BY encoder, population, target, truth, predicted ORDER BY confidence DESC, sha256) <= 3
ORDER BY ALL
