-- One row per class that is too small for a probe's score.
CREATE TABLE unscored_classes (
    protocol VARCHAR,
    encoder VARCHAR,
    population VARCHAR,
    target VARCHAR,
    class VARCHAR,
    n_images INTEGER,
    n_groups INTEGER
)
