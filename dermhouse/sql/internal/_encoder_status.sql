-- One row per encoder, for `dermhouse status`.
--
-- kind: computed, imported or model
-- width: The length of its vectors
-- n_images: Images with a vector or an answer
-- n_missing: Readable images that `embed` has yet to embed
CREATE OR REPLACE VIEW _encoder_status AS
WITH sizes AS (SELECT encoder, count(*) AS n_images FROM _covered GROUP BY ALL),
readable AS (SELECT count(sha256) AS n_files FROM _rows ANTI JOIN (FROM _unreadable WHERE lasting) USING (sha256))
SELECT
    encoder, kind, width,
    coalesce(sizes.n_images, 0) AS n_images,
    CASE WHEN kind = 'computed' THEN greatest(n_files - coalesce(sizes.n_images, 0), 0) ELSE 0 END AS n_missing
FROM encoders LEFT JOIN sizes USING (encoder), readable
ORDER BY encoder
