"""Photographs outside `embed`: the files of stored ones, and the vectors of new ones."""

from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import polars as pl
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from dermhouse import ingest
from dermhouse.embed.records import Photo, Unreadable
from dermhouse.warehouse.cohorts import known_files

from .base import Advance
from .engines import Engine


class NewVectors(NamedTuple):
    paths: list[str]
    """The files that could be read, in the order given."""
    vectors: NDArray[np.float32]
    unreadable: list[str]


def paths_of(db: DuckDBPyConnection, sha256: pl.Series) -> pl.Series:
    """A file that has each of these digests now, or null where it is gone or has changed since it was ingested."""
    files = ingest.refresh_files(known_files(db)).sort("path").unique("sha256", keep="first")
    return sha256.to_frame("sha256").join(files, on="sha256", how="left", maintain_order="left")["path"]


def embed_new(loaded: Engine, paths: Sequence[str], advance: Advance | None = None) -> NewVectors:
    """Vectors from the engine's one encoder. Nothing is stored."""
    [(name, info)] = loaded.encoders.items()
    made: dict[str, NDArray[np.float32]] = {}
    unreadable: list[str] = []
    with closing(loaded.run(Photo(path, None, (name,)) for path in paths)) as outputs:
        for output in outputs:
            if isinstance(output, Unreadable):
                unreadable.append(f"{output.photo.path}: {output.reason}")
            else:
                made.update(zip((photo.path for photo in output.photos), output.vectors, strict=True))
            if advance:
                advance(len(made) + len(unreadable), len(paths))
    read = [path for path in paths if path in made]
    return NewVectors(read, np.array([made[path] for path in read], np.float32).reshape(-1, info.width), unreadable)
