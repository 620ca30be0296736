-- One value that changes with anything a report shows. Vectors and results are immutable files, listed in _files.
SELECT concat_ws(
    ' ',
    (SELECT sum(hash(t)) FROM _rows AS t),
    (SELECT sum(hash(t)) FROM _files AS t),
    (SELECT sum(hash(t)) FROM _groups AS t),
    (SELECT sum(hash(t)) FROM _meta AS t),
    (SELECT sum(hash(t)) FROM _named_rows AS t),
    (SELECT sum(hash(t)) FROM _problems AS t),
    (SELECT sum(hash(t)) FROM _unreadable AS t),
    (SELECT sum(hash(t)) FROM analyses AS t),
    (SELECT sum(hash(t)) FROM cohorts AS t),
    (SELECT sum(hash(t)) FROM encoders AS t),
    (SELECT sum(hash(t)) FROM pretraining_overlaps AS t),
    (SELECT sum(hash(t)) FROM vocabulary AS t)
)
