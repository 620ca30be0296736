"""Encoders that are trained here: their images, their checkpoints, their weights and what they saw."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from duckdb import DuckDBPyConnection
lazy import polars as pl

from dermhouse.errors import DermhouseError

from . import erasure, results, vectors
from .folder import Folder, column, frame, offer
from .locks import exclude_writers
from .writer import Writer, checksum

PICTURES = """
    SELECT cohort, image_id, sha256, coalesce(picture_id, cohort || ':' || image_id) AS picture
    FROM _rows LEFT JOIN _groups USING (cohort, image_id)
"""


@contextmanager
def checkpoints(folder: Folder) -> Iterator[Path]:
    """The folder for checkpoints, for one training at a time. The lock lies outside it, since `remove` deletes it."""
    try:
        lock = exclude_writers(folder.training.with_suffix(".lock"))
    except DermhouseError:
        raise DermhouseError(
            f"Another `dermhouse train-baseline` is running on {folder.root}. Wait for it to end, or stop it."
        ) from None
    with lock:
        yield folder.training


def discard_checkpoints(folder: Folder) -> None:
    shutil.rmtree(folder.training, ignore_errors=True)


def source_images(db: DuckDBPyConnection, protocol: str) -> pl.DataFrame:
    """The source's labelled members: cohort, image_id, group, condition and the sha256 of a file, if there is one.

    As in `_inputs`, the strict protocol takes a copy's file for an image that has none.
    """
    query = """
        WITH borrowed AS (
            SELECT kept_cohort AS cohort, kept_id AS image_id, arg_min(sha256, rank) AS of_copy
            FROM copies JOIN _rows USING (cohort, image_id)
            WHERE population = 'source' AND $protocol = 'strict'
            GROUP BY ALL
        )
        SELECT cohort, image_id, "group", condition, coalesce(sha256, of_copy) AS sha256
        FROM _members JOIN _rows USING (cohort, image_id) LEFT JOIN borrowed USING (cohort, image_id)
        WHERE protocol = $protocol AND population = 'source' AND condition IS NOT NULL
        ORDER BY cohort, image_id
    """
    return frame(db, query, {"protocol": protocol})


def n_gone(db: DuckDBPyConnection, images: pl.DataFrame) -> int:
    """How many of these rows of `source_images` have since lost their row or their bytes."""
    offer(db, "learned", images)
    query = """
        SELECT count(*) FROM learned
        WHERE (cohort, image_id) NOT IN (SELECT cohort, image_id FROM _rows)
            OR sha256 NOT IN (SELECT sha256 FROM _rows WHERE sha256 IS NOT NULL)
    """
    return column(db, query)[0]


def sound_weights(db: DuckDBPyConnection, folder: Folder, encoder: str) -> Path | None:
    """The encoder's trained weights, unless it has none or their file is damaged."""
    query = "SELECT name, sha256 FROM _files WHERE relation = 'weights' AND owner = ?"
    for name, sha256 in db.execute(query, [encoder]).fetchall():
        if (path := folder.root / name).is_file() and checksum(path) == sha256:
            return path
    return None


def install(writer: Writer, encoder: vectors.StoredEncoder, weights: Path, seen: pl.DataFrame, protocol: str) -> None:
    """Commit the encoder in place of any earlier one, with the cohort and image_id of the images that it has `seen`."""
    erasure.remove_encoder(writer, encoder.name)
    name = writer.folder.new_name(".safetensors")
    writer.add_file("weights", encoder.name, name, lambda path: shutil.copyfile(weights, path))
    vectors.register(writer, replace(encoder, weights=name))
    offer(writer.db, "learned", seen)
    # Copies' links too: a patient whom only a copy names must stay known once that copy is gone.
    writer.db.execute(
        f"""
        INSERT INTO _seen
        WITH pictures AS ({PICTURES})
        SELECT DISTINCT ?, sha256(link), ?
        FROM _links JOIN pictures USING (cohort, image_id)
        WHERE picture IN (SELECT picture FROM pictures SEMI JOIN learned USING (cohort, image_id))
        """,
        [encoder.name, protocol],
    )
    writer.db.unregister("learned")
    results.settle(writer)
