"""Cohorts' rows, files, labels and problems."""

import json
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple

import polars as pl
from duckdb import DuckDBPyConnection

from dermhouse.errors import DermhouseError

from . import vectors
from .folder import column, frame, offer
from .schema import identifier
from .writer import Writer

type Resolve = Callable[[Iterable[str], pl.DataFrame], pl.DataFrame]

OF_THE_LABEL = ("given_condition", "given_category", "given_malignant", "paper_label", "paper_category")
"""Columns that say something about the label, and so do not outlive a correction of it."""


class Changes(NamedTuple):
    added: int
    updated: int
    deleted: int


def known_files(db: DuckDBPyConnection) -> pl.DataFrame:
    query = """
        SELECT cohort, image_id, file_name, path, file_size, file_mtime, sha256 FROM _rows
        WHERE coalesce(path, file_name) IS NOT NULL
    """
    return frame(db, query)


def names_of(db: DuckDBPyConnection, cohort: str) -> pl.DataFrame:
    return frame(db, "SELECT image_id, file_name FROM _rows WHERE cohort = ?", [cohort])


def register(writer: Writer, cohort: str, *, role: str | None, dataset: str | None, synthetic: bool) -> None:
    """Add a cohort. One that is there keeps its role."""
    unlike = "SELECT cohort FROM cohorts WHERE synthetic <> ? AND (cohort = ? OR role = 'source' AND ? = 'source')"
    if dataset and (others := column(writer.db, unlike, [synthetic, cohort, role])):
        raise DermhouseError(
            f"In {writer.folder.root}, {others[0]} is {'real' if synthetic else 'drawn by the demo'}, and real and "
            "synthetic images must not be pooled. Use another warehouse with -w."
        )
    writer.db.execute(
        """
        MERGE INTO cohorts
        USING (SELECT ? AS cohort, ?::VARCHAR AS role, ?::VARCHAR AS dataset, ? AS synthetic) AS new USING (cohort)
        WHEN MATCHED THEN UPDATE SET dataset = coalesce(new.dataset, cohorts.dataset)
        WHEN NOT MATCHED THEN INSERT
        """,
        [cohort, role, dataset, synthetic],
    )


def merge_rows(writer: Writer, cohort: str, rows: pl.DataFrame, extra_columns: list[str], *, replace: bool) -> Changes:
    """Update rows by id. A column that `rows` lacks keeps its stored values, unless everything is replaced."""
    db, named = writer.db, {"cohort": cohort}
    values = ", ".join(
        f"({_merged(name, rows.columns, replace=replace)})::{kind} AS {identifier(name)}"
        for name, kind, *_ in db.execute("DESCRIBE _rows").fetchall()
    )
    offer(db, "incoming", rows)
    db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE changed AS
        WITH old AS (FROM _rows WHERE cohort = $cohort)
        SELECT {values} FROM incoming AS new LEFT JOIN old USING (image_id), (SELECT $blanks::JSON AS blanks)
        EXCEPT ALL
        FROM old
        """,
        named | {"blanks": json.dumps(dict.fromkeys(extra_columns))},  # a blank cell erases its key from `extra`
    )
    if not replace:
        _refuse_reused_ids(db)
    absent = "cohort = $cohort AND image_id NOT IN (SELECT image_id FROM incoming)"
    deleted = column(db, f"DELETE FROM _rows WHERE {absent} RETURNING image_id", named) if replace else []
    vectors.drop_imported(writer, [(cohort, image_id) for image_id in deleted])
    added, updated = _apply_changed(writer)
    db.unregister("incoming")
    return Changes(added, updated, len(deleted))


def _refuse_reused_ids(db: DuckDBPyConnection) -> None:
    """Cameras reuse file names, and this month's IMG_0001 must not overwrite last month's."""
    reused = db.execute(
        """
        SELECT image_id, new.source_row, old.path, coalesce(new.path, new.file_name),
            _id(old.patient_id) <> _id(new.patient_id) AS other_patient
        FROM changed AS new JOIN _rows AS old USING (cohort, image_id)
        WHERE old.sha256 <> new.sha256 OR (
            -- No new bytes show it, but an id that is only a file's name has come with another patient's case.
            other_patient AND ends_with('/' || new.file_name, '/' || image_id)
            AND (old.source_label <> new.source_label OR old.file_name <> new.file_name)
        )
        ORDER BY new.source_row
        """
    ).fetchall()
    for image_id, row, old_path, new_path, other_patient in reused:
        if other_patient or (Path(old_path).parent != Path(new_path).parent and Path(old_path).exists()):
            raise DermhouseError(
                f"Row {row}: the id {image_id} is {new_path}, but the cohort already has it as "
                f"{'a picture of another patient' if other_patient else f'another picture, {old_path}'}. "
                "Nothing was changed. If they are two photographs, give the new one its own id. "
                "If this table and these files are to stand for the whole cohort, use --replace."
            )


def _merged(name: str, given: list[str], *, replace: bool) -> str:
    """The expression for one column, from the `new` row and the `old`."""
    new, old = f"new.{identifier(name)}", "NULL" if replace else f"old.{identifier(name)}"
    if name == "cohort":
        return "$cohort"
    if name == "extra" and not replace:
        return (
            "if(old.extra IS NULL OR old.extra = new.extra, new.extra, json_merge_patch(old.extra, blanks, new.extra))"
        )
    if name in given:
        return new
    if name in OF_THE_LABEL and "source_label" in given:
        fresh = "new.source_label" if name == "paper_label" else "NULL"
        return fresh if replace else f"if(new.source_label IS NOT DISTINCT FROM old.source_label, {old}, {fresh})"
    return old


def update_files(writer: Writer, files: pl.DataFrame) -> int:
    """Record files as they are now. Returns how many rows that changed."""
    offer(writer.db, "files", files)
    writer.db.execute(
        """
        CREATE OR REPLACE TEMP TABLE changed AS
        SELECT _rows.* REPLACE (files.sha256 AS sha256, files.file_size AS file_size, files.file_mtime AS file_mtime)
        FROM _rows JOIN files USING (path)
        WHERE (_rows.sha256, _rows.file_size, _rows.file_mtime) <> (files.sha256, files.file_size, files.file_mtime)
        """
    )
    writer.db.unregister("files")
    return _apply_changed(writer)[1]


def _apply_changed(writer: Writer) -> tuple[int, int]:
    db = writer.db
    other_bytes = (
        "SELECT cohort, image_id FROM changed JOIN _rows USING (cohort, image_id) WHERE changed.sha256 <> _rows.sha256"
    )
    vectors.drop_imported(writer, db.execute(other_bytes).fetchall())  # they were made from another picture
    [updated] = column(
        db, "DELETE FROM _rows USING changed WHERE (_rows.cohort, _rows.image_id) = (changed.cohort, changed.image_id)"
    )
    [written] = column(db, "INSERT INTO _rows FROM changed")
    db.execute("DROP TABLE temp.changed")
    db.execute("DELETE FROM _unreadable WHERE sha256 NOT IN (SELECT sha256 FROM _rows WHERE sha256 IS NOT NULL)")
    return written - updated, updated


def set_problems(
    writer: Writer,
    cohort: str,
    problems: pl.DataFrame,
    *,
    stage: str,
    origin: str,
    read_again: pl.Series | None,
    fields: Collection[str] = (),
) -> bool:
    """Replace the problems with what was read again: these `fields` of these ids, or everything. True if any differ.

    A problem with a stored row outlasts its `origin`, which next month may be a file of the same name with other rows.
    """
    db, listed = writer.db, "SELECT image_id, patient_id, reason FROM _problems WHERE cohort = ? ORDER BY ALL"
    before = db.execute(listed, [cohort]).fetchall()
    offer(db, "found", problems)
    offer(db, "read_again", pl.DataFrame({"image_id": read_again}, {"image_id": pl.String}))
    named = {"cohort": cohort, "stage": stage, "origin": origin}
    stored = "coalesce($stage = 'ingest' AND image_id IN (SELECT image_id FROM _rows WHERE cohort = $cohort), false)"
    db.execute(
        f"""
        DELETE FROM _problems
        WHERE cohort = $cohort AND stage = $stage AND (
            $everything
            OR (origin = sha256($origin) AND NOT {stored})
            OR (image_id IN (FROM read_again) AND (origin NOT LIKE 'field %' OR list_contains($fields, origin[7:])))
            OR (origin NOT LIKE 'field %' AND reason IN (SELECT reason FROM found))
        )
        """,
        named | {"everything": read_again is None, "fields": list(fields)},
    )
    db.execute(
        f"""
        INSERT INTO _problems BY NAME
        SELECT
            $cohort AS cohort, $stage AS stage, * EXCLUDE (field),
            if(field IS NOT NULL AND {stored}, 'field ' || field, sha256($origin)) AS origin
        FROM found
        """,
        named,
    )
    db.unregister("found").unregister("read_again")
    return before != db.execute(listed, [cohort]).fetchall()


def set_overrides(writer: Writer, overrides: pl.DataFrame) -> None:
    writer.db.execute("DELETE FROM _overrides")
    writer.db.from_arrow(overrides.to_arrow()).insert_into("_overrides")


def relabel(writer: Writer, resolve: Resolve) -> None:
    """Look up every label in use."""
    db = writer.db
    labels = column(
        db,
        """
        SELECT coalesce(given_condition, source_label) FROM _rows
        UNION SELECT predicted FROM _answers WHERE target = 'condition'
        UNION SELECT unnest(probabilities).key FROM _answers WHERE target = 'condition'
        """,
    )
    resolved = resolve(filter(None, labels), db.table("_overrides").pl())
    db.execute("DELETE FROM vocabulary")
    db.from_arrow(resolved.sort("label").to_arrow()).insert_into("vocabulary")
