"""A cohort, read from wherever it lies into canonical rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest.files import Progress, images_among, walk
from dermhouse.ingest.photographs import attach_files, images_elsewhere
from dermhouse.ingest.rows import canonical_rows, source_of
from dermhouse.ingest.sheet import Sheet
from dermhouse.ingest.sources import read_file, read_folder
from dermhouse.ingest.spelling import listing

SYNTHETIC_MARKER = "SYNTHETIC.txt"


@dataclass(frozen=True)
class Cohort:
    """`rows` has one row for each image_id, with source_row, extra, path, sha256, file_size and file_mtime.

    Of the other fields it has only those that the source provides, so that a later ingest can tell a value that was
    erased from a column that was not sent. The vocabulary has not been applied.
    """

    name: str
    dataset: str | None
    role: str | None
    synthetic: bool
    rows: pl.DataFrame
    extra_columns: list[str]
    problems: pl.DataFrame
    mapping: dict[str, str]
    notes: list[str]


def read_cohort(
    source: Path | pl.DataFrame,
    *,
    name: str | None = None,
    images: Path | None = None,
    mapping: Mapping[str, str] = frozendict(),
    known_files: pl.DataFrame | None = None,
    progress: Progress | None = None,
) -> Cohort:
    """Read a dataset's folder, a table, or a folder with a subfolder for each condition.

    Images are looked for under `images`, else in the folder or beside the table. Files among `known_files` that have
    not changed are not hashed again, and `progress` hears how many of the others are done, and of how many.
    If `known_files` also has cohort, image_id and file_name, rows whose file is not found keep the one that they had.
    """
    if images is not None and not images.is_dir():
        raise DermhouseError(f"--images {images} is not a folder. Give the folder that holds the photographs.")
    home, paths = None, None
    if isinstance(source, pl.DataFrame):
        (sheet, dataset), own_name = read_file(source, mapping), None
    elif source.is_dir():
        home = source.resolve()
        paths = walk(home)
        (sheet, dataset), own_name = read_folder(home, paths, mapping), home.name
    else:
        home = source.parent.resolve()
        (sheet, dataset), own_name = read_file(source, mapping), source.stem
    name = name or (dataset.name if dataset and dataset.is_one_cohort else own_name)
    if not name:
        raise DermhouseError("The cohort needs a name, since its table has none. Give one.")

    rows, problems = _rows_of(sheet)
    root = images.resolve() if images else home
    if images or paths is None:
        paths = walk(root) if root else []
    base = root or Path.cwd()
    elsewhere = images_among(()) if images else images_elsewhere(rows["reference"], base)
    stored = known_files.filter(cohort=name) if known_files is not None and "cohort" in known_files else None
    if stored is not None and "file_name" in rows:
        rows = _with_stored_ids(rows, stored)
    rows, file_problems, file_notes = attach_files(
        rows, images_among(paths), elsewhere, root=base, known_files=known_files, stored=stored, progress=progress
    )
    return Cohort(
        name=name,
        dataset=dataset.name if dataset else None,
        role=dataset.role if dataset else None,
        synthetic=home is not None and any((folder / SYNTHETIC_MARKER).exists() for folder in (home, home.parent)),
        rows=rows,
        extra_columns=sheet.table.columns,
        problems=pl.concat([problems, file_problems]),
        mapping={field: source_of(column) for field, column in sheet.fields.items()},
        notes=[*sheet.table.notes, *sheet.notes, *_cautions(rows), *file_notes],
    )


def _rows_of(sheet: Sheet) -> tuple[pl.DataFrame, pl.DataFrame]:
    table = sheet.table
    if "image_id" not in sheet.fields and "path" not in sheet.fields:
        raise DermhouseError(
            f"{table.origin} has no column that names the images, among {listing(table.columns, 40)}. "
            "Say which it is with --map image_id=COLUMN, or --map path=COLUMN for file names."
        )
    if table.cells.is_empty():
        raise DermhouseError(f"{table.origin} has column names but no rows. Add a row for each image.")
    rows, problems = canonical_rows(sheet)
    if rows.is_empty():
        raise DermhouseError(f"{table.origin} has no row that can be used. {problems['reason'][0]}")
    return rows, problems


def _with_stored_ids(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """An id made from a file's name depends on its namesakes in the table. A stored file keeps the id that it has."""
    image_id, file_name = pl.col("image_id"), pl.col("file_name")
    made_from_name = file_name.is_unique() & ("/" + file_name).str.ends_with("/" + image_id)
    earlier = stored.filter(made_from_name).join(rows, on="image_id", how="anti").select(file_name, earlier=image_id)
    rows = rows.join(earlier, on="file_name", how="left", maintain_order="left")
    return rows.with_columns(image_id=pl.coalesce(pl.when(made_from_name).then("earlier"), image_id)).drop("earlier")


def _cautions(rows: pl.DataFrame) -> list[str]:
    """What the columns that are missing mean for the cohort's results."""
    notes = []
    if "patient_id" not in rows:
        unit = "lesion" if "lesion_id" in rows else "image"
        notes.append(
            f"There is no patient column, so each {unit} counts as a different person. If some people have several, "
            "scores will be too high and intervals too narrow. Name one with --map patient_id=COLUMN."
        )
    elif blank := rows["patient_id"].null_count():
        notes.append(
            f"The patient id is missing from {blank:,} of {rows.height:,} rows. If those share patients with other "
            "rows, scores will be too high and intervals too narrow."
        )
    if "source_label" not in rows:
        notes.append("No diagnosis column was recognised. If there is one, name it with --map source_label=COLUMN.")
    return notes
