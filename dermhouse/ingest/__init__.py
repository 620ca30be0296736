"""Files in, one canonical table out: cohorts, their labels, and vectors and predictions made elsewhere."""

lazy from dermhouse.ingest.cohort import SYNTHETIC_MARKER, Cohort, read_cohort
lazy from dermhouse.ingest.files import refresh_files
lazy from dermhouse.ingest.names import match_ids
lazy from dermhouse.ingest.predictions import read_predictions
lazy from dermhouse.ingest.problems import problems_of
lazy from dermhouse.ingest.vectors import read_vectors, vectors_from_arrays
lazy from dermhouse.ingest.vocabulary import read_vocabulary, resolve_labels

__all__ = [
    "SYNTHETIC_MARKER",
    "Cohort",
    "match_ids",
    "problems_of",
    "read_cohort",
    "read_predictions",
    "read_vectors",
    "read_vocabulary",
    "refresh_files",
    "resolve_labels",
    "vectors_from_arrays",
]
