"""Removing a cohort, an encoder or a patient, with everything that was derived from them."""

import re
from typing import NamedTuple

import duckdb

from . import schema, vectors
from .folder import column
from .writer import Writer


class Traces(NamedTuple):
    """What an erasure found outside the rows that it was asked for."""

    copies: list[tuple[str, int]]
    """Cohorts that still hold the same pictures, and how many."""
    trained: list[str]
    """Encoders whose weights learned from the images."""
    cleaned: list[tuple[str, int]]
    """Analysts' tables from which rows were deleted, and how many."""
    mentions: list[str]
    """Analysts' relations and populations that still hold the patient's id."""


def remove_encoder(writer: Writer, encoder: str) -> None:
    writer.drop_files(owners=[encoder])
    for table in ("encoders", "pretraining_overlaps", "_seen", "_answers", "score_history"):
        writer.db.execute(f"DELETE FROM {table} WHERE encoder = ?", [encoder])
    writer.db.execute("DELETE FROM _problems WHERE stage = 'import' AND origin = sha256(?)", [encoder])


def remove_population(writer: Writer, name: str) -> None:
    for table in ("_named", "score_history"):
        writer.db.execute(f"DELETE FROM {table} WHERE population = ?", [name])


def remove_cohort(writer: Writer, cohort: str) -> int:
    [deleted] = column(writer.db, "DELETE FROM _rows WHERE cohort = ?", [cohort])
    for table in ("cohorts", "_problems"):
        writer.db.execute(f"DELETE FROM {table} WHERE cohort = ?", [cohort])
    writer.db.execute("DELETE FROM score_history WHERE population NOT IN (SELECT population FROM _population_cohorts)")
    return deleted


def cohorts_with(writer: Writer, patient: str) -> list[str]:
    query = """
        SELECT DISTINCT cohort
        FROM (SELECT cohort, patient_id FROM _rows UNION ALL SELECT cohort, patient_id FROM _problems)
        WHERE _id(patient_id) = _id(?)
    """
    return sorted(column(writer.db, query, [patient]))


def remove_patient(writer: Writer, cohort: str, patient: str) -> tuple[int, Traces]:
    """Also removes the rows that name no patient but show one of this patient's lesions."""
    db, named = writer.db, {"cohort": cohort, "patient": patient}
    db.execute(
        """
        CREATE OR REPLACE TEMP TABLE theirs AS
        SELECT image_id FROM _links WHERE link = 'patient ' || $cohort || chr(31) || _id($patient)
        """,
        named,
    )
    their_links = "SELECT link, same_picture FROM _links WHERE cohort = $1 AND image_id IN (FROM theirs)"
    copies = db.execute(
        f"""
        SELECT cohort, count(DISTINCT image_id) FROM _links SEMI JOIN ({their_links}) USING (link)
        WHERE same_picture AND NOT (cohort = $1 AND image_id IN (FROM theirs))
        GROUP BY ALL ORDER BY ALL
        """,
        [cohort],
    ).fetchall()
    # What an encoder saw must stay known for as long as a copy of it could be scored.
    seen = f"_seen WHERE link IN (SELECT sha256(link) FROM ({their_links}) WHERE NOT same_picture OR NOT $2)"
    trained = sorted(set(column(db, f"DELETE FROM {seen} RETURNING encoder", [cohort, bool(copies)])))
    paths = column(db, "DELETE FROM _rows WHERE cohort = ? AND image_id IN (FROM theirs) RETURNING path", [cohort])
    # Another cohort that was ingested from the same folder lists their files as matching no row.
    db.execute(
        "DELETE FROM _problems USING (SELECT unnest(?::VARCHAR[]) AS path) WHERE starts_with(reason, path || ' ')",
        [paths],
    )

    word = rf"(?i)(^|[^\pL\pN]){re.escape(patient)}($|[^\pL\pN])"
    db.execute(
        r"""
        DELETE FROM _problems
        WHERE cohort = $cohort AND (
            _id(patient_id) = _id($patient) OR image_id IN (FROM theirs)
            OR (
                patient_id IS NULL
                AND regexp_matches(concat(image_id, ' ', regexp_replace(reason, '^Rows? \d+', '')), $word)
            )
        )
        """,
        named | {"word": word},
    )
    cleaned, mentions = _clean_analysts_tables(writer, cohort, patient, word)
    return len(paths), Traces(copies, trained, cleaned, mentions)


def _clean_analysts_tables(
    writer: Writer, cohort: str, patient: str, word: str
) -> tuple[list[tuple[str, int]], list[str]]:
    """Delete the rows that name the patient or their images in the columns that `images` uses for that.

    The id in any other column may be a coincidence, so that table is only reported.
    """
    db, cleaned, mentions = writer.db, [], []
    tables = db.execute(
        """
        SELECT schema_name, table_name, list(lower(column_name))
        FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (database_name, schema_name, table_name)
        WHERE database_name = 'warehouse' GROUP BY ALL ORDER BY ALL
        """
    ).fetchall()
    for schema_name, name, columns in tables:
        if schema_name == "main" and name in schema.relations():
            continue
        table = schema.identifier("warehouse", schema_name, name)
        # In a table that does not say which cohort it means, an id that another cohort uses may be another person's.
        others = "_rows WHERE false" if "cohort" in columns else "_rows WHERE cohort <> $1"
        tests = {
            "patient_id": "_id(patient_id::VARCHAR) = _id($2) "
            f"AND NOT EXISTS (FROM {others} AND _id(patient_id) = _id($2))",
            "image_id": f"image_id::VARCHAR IN (FROM theirs EXCEPT SELECT image_id FROM {others})",
        }
        theirs = " OR ".join(test for key, test in tests.items() if key in columns) or "false"
        here = "cohort::VARCHAR = $1" if "cohort" in columns else "$1 IS NOT NULL"
        try:
            [count] = column(
                db, f"DELETE FROM {table} WHERE {here} AND $2 IS NOT NULL AND ({theirs})", [cohort, patient]
            )
        except duckdb.ConstraintException:  # another of their tables refers to the row; it is reported below
            count = 0
        if count:
            cleaned.append((name, count))
        whole_row = "concat_ws(' ', UNPACK(COLUMNS(*)::VARCHAR))"
        if column(db, f"SELECT 1 FROM {table} WHERE regexp_matches({whole_row}, ?) LIMIT 1", [word]):
            mentions.append(name)
    definitions = """
        SELECT view_name FROM duckdb_views() WHERE database_name = 'warehouse' AND contains(sql, $1)
        UNION ALL SELECT population FROM _named WHERE contains(predicate, $1)
    """
    defined = column(db, definitions, [schema.literal(patient)])
    return cleaned, mentions + [name for name in defined if name not in schema.relations()]


def drop_orphans(writer: Writer) -> None:
    """Drop whatever is stored for an image that is no longer there, earlier versions of changed files included."""
    vectors.drop_where(writer, "key NOT IN (SELECT key FROM _keys)")
    writer.db.execute(
        """
        DELETE FROM _answers WHERE key NOT IN (SELECT key FROM _keys);
        DELETE FROM _unreadable WHERE sha256 NOT IN (SELECT key FROM _keys)
        """
    )
