"""Which file is each row's photograph."""

import os
from pathlib import Path

import polars as pl

from dermhouse.ingest.files import FILE_SCHEMA, Progress, files_in, identify, images_among
from dermhouse.ingest.names import extension, last_part, locate, portable, without_extension
from dermhouse.ingest.problems import PROBLEM_SCHEMA, problems_of

# Names such as `IMG_0042` or `left` come round again, so they say little about a picture without their folder.
_COUNTER = r"^\D*\d{0,5}\D*$"


def images_elsewhere(references: pl.Series, base: Path) -> pl.Series:
    """Images in the folders that a sheet names outright, such as `/mnt/photos` or `../photos`."""
    folders = references.str.extract(r"^((?:/|\.\./|[A-Za-z]:/)(?:[^\x00]*/)?)").drop_nulls().unique()
    return images_among(path for folder in folders for path in files_in(Path(os.path.normpath(base / folder))))


def attach_files(
    rows: pl.DataFrame,
    found: pl.Series,
    elsewhere: pl.Series,
    *,
    root: Path,
    known_files: pl.DataFrame | None,
    stored: pl.DataFrame | None,
    progress: Progress | None,
) -> tuple[pl.DataFrame, pl.DataFrame, list[str]]:
    """Replace each row's `reference` with its file, among those `found` under the root and those `elsewhere`.

    A row with none there keeps its file from an earlier ingest (`stored`): this month's folder need not hold last
    month's photographs. Returns the rows, the problems and any notes.
    """
    offered = pl.concat([found, elsewhere])
    pairs = locate(rows["reference"] if offered.len() else offered, offered, f"{root}/")
    pairs = _without_borrowed(pairs, root)
    earlier = _earlier_files(rows.join(pairs, left_on="reference", right_on="name", how="anti"), stored)
    still_there = earlier.join(identify(earlier["path"], known_files), on="path", how="semi")
    pairs = pl.concat([pairs, still_there.select(name="reference", candidate="path", moved=False).unique()])
    if pairs.is_empty() and earlier.height:  # all gone at once, as on a drive that is not mounted
        note = "The cohort's images are no longer where they were. If they have moved, ingest again with --images."
        rows = rows.drop("reference").join(earlier.drop("reference"), on="image_id", how="left", maintain_order="left")
        return rows, PROBLEM_SCHEMA.to_frame(), [note]
    if pairs.is_empty():
        no_file = [pl.lit(None, dtype).alias(name) for name, dtype in FILE_SCHEMA.items()]
        note = "No images were found, so the cohort is metadata only: add them with --images, or import embeddings."
        if found.len():
            note += f" None of the {found.len():,} image files under {root} has the name and folder that a row gives."
        return rows.drop("reference").with_columns(no_file), PROBLEM_SCHEMA.to_frame(), [note]

    notes = []
    if pairs["moved"].any():
        notes.append(f"The folders that the table names were not found as written, so images were found in {root}.")
    pairs = pairs.select(reference="name", path="candidate")
    files = pairs.join(identify(pairs["path"], known_files, progress), on="path").sort("path")
    repeated = files.filter(pl.col("reference").is_duplicated())
    rivals = repeated.filter(pl.col("sha256").n_unique().over("reference") > 1)
    chosen = files.join(rivals, on="reference", how="anti").unique("reference", keep="first")
    rows = rows.join(chosen, on="reference", how="left", maintain_order="left")

    bare = rows.filter(pl.col("path").is_null()).drop("path")
    disputed = bare.join(rivals, on="reference").sort("source_row", "path")
    unreadable = bare.join(pairs, on="reference").join(rivals, on="reference", how="anti").sort("source_row", "path")
    missing = bare.join(pairs, on="reference", how="anti", maintain_order="left")
    strays = found.to_frame().join(pairs, on="path", how="anti").sort("path")
    if known_files is not None:
        strays = strays.join(known_files, on="path", how="anti", maintain_order="left")
    reference, path = pl.col("reference"), pl.col("path")
    problems = [
        problems_of(missing, "no image file is named '", reference, f"' under {root}."),
        problems_of(unreadable, path, " cannot be read. Check its permissions, and that it is not a broken link."),
        problems_of(
            disputed,
            *(path, " is one of several different files named '", reference),
            "', so none was used. Remove the others, or give the file's folder in the table.",
        ),
        problems_of(
            strays.with_columns(image_id=without_extension(last_part(portable(path)))), path, " matches no row."
        ),
    ]
    if "file_name" in rows:  # equal file names say that rows show one picture, which these may not
        rows = rows.with_columns(pl.when(~reference.is_in(rivals["reference"].implode())).then("file_name"))
    return rows.drop("reference"), pl.concat(problems), notes


def _earlier_files(rows: pl.DataFrame, stored: pl.DataFrame | None) -> pl.DataFrame:
    """The stored file of each row that does not now name another."""
    columns = ["image_id", "reference", *FILE_SCHEMA]
    if stored is None:
        return pl.DataFrame(schema={"image_id": pl.String, "reference": pl.String, **FILE_SCHEMA})
    both = rows.join(stored.drop_nulls("path").rename({"file_name": "earlier_name"}), on="image_id")
    if "file_name" in rows:
        both = both.filter(pl.col("file_name").eq(pl.coalesce("earlier_name", "image_id")).fill_null(True))
    return both.select(columns)


def _without_borrowed(pairs: pl.DataFrame, root: Path) -> pl.DataFrame:
    """A row whose own file is missing must not take the namesake that belongs to another row."""
    name, candidate = pl.col("name"), pl.col("candidate")
    shared = pairs.filter(candidate.is_duplicated())
    same_type = extension(name) == extension(candidate)
    other_folder = pl.col("moved") & (without_extension(name).str.to_lowercase().n_unique().over(candidate) > 1)
    other_type = ~same_type & same_type.any().over(candidate)
    # The other row may be on last month's sheet, where `p1/IMG_1` is out of this month's sight.
    folder, its_folder = (portable(path).str.to_lowercase().str.split("/").list.get(-2) for path in (name, candidate))
    moved = pairs.filter("moved").filter(without_extension(last_part(name)).str.contains(_COUNTER))
    unrelated = moved.filter(folder != its_folder, its_folder != root.name.lower())
    borrowed = pl.concat([shared.filter(other_folder | other_type), unrelated])
    return pairs.join(borrowed, on=["name", "candidate"], how="anti")
