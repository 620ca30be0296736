-- One row per encoder or deployed classifier.
SELECT encoder, kind, width, revision, identity, "precision" FROM encoders ORDER BY encoder
