"""Reading the warehouse: SQL, vectors and status."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

lazy import numpy as np
lazy import polars as pl
lazy from duckdb import DuckDBPyConnection, DuckDBPyRelation
lazy from numpy.typing import NDArray

from dermhouse.analysis.protocol import PAPER, STRICT
from dermhouse.errors import DermhouseError
lazy from dermhouse.embed import registry
lazy from dermhouse.warehouse import analysts, exports, store, vectors
lazy from dermhouse.warehouse.folder import column
lazy from dermhouse.warehouse.vectors import StoredEncoder

from .analyzing import planned_and_due
from .base import Commands, PathLike, as_path, require_known

type Parameters = Sequence[object] | Mapping[str, object] | None


@dataclass(frozen=True)
class CohortStatus:
    cohort: str
    role: str | None
    synthetic: bool
    n_images: int
    n_files: int
    n_labelled: int
    n_groups: int
    n_problems: int


@dataclass(frozen=True)
class EncoderStatus:
    encoder: str
    kind: str
    width: int | None
    n_images: int
    """Images with a vector or an answer."""
    n_missing: int
    """Readable images that `embed` has yet to embed."""


@dataclass(frozen=True)
class AnalysisStatus:
    protocol: str
    done: int
    skipped: int
    stale: int
    missing: int
    """Never tried."""


@dataclass(frozen=True)
class Status:
    cohorts: list[CohortStatus]
    encoders: list[EncoderStatus]
    analyses: list[AnalysisStatus]


@dataclass(frozen=True)
class AvailableEncoder:
    encoder: str
    width: int | None
    in_warehouse: bool
    about: str


class Querying(Commands):
    def sql(self, query: str, parameters: Parameters = None) -> pl.DataFrame:
        """The last statement's rows. Use `.to_arrow()` or `.to_pandas()` for the others' frames."""
        with self.query(query, parameters) as rows:
            return pl.DataFrame() if rows is None else rows.pl()

    @contextmanager
    def query(self, query: str, parameters: Parameters = None) -> Iterator[DuckDBPyRelation | None]:
        """As `sql`, but gives DuckDB's own relation, for results too large to hold, or None for a CREATE."""
        with analysts.run(self._folder, query, parameters) as rows:
            yield rows

    def export(self, query: str, path: PathLike, *, format: str | None = None) -> None:
        """Write a query's rows as csv, json or parquet: by default, as the file's extension says."""
        self._folder.refuse_as_output(as_path(path))
        format = exports.format_for(as_path(path), format)
        with self.query(query) as rows:
            if rows is None:
                raise DermhouseError("The statement ran, but it has no rows to write. Export a SELECT.")
            exports.write(rows, as_path(path), format)

    def connect(self) -> DuckDBPyConnection:
        """A read-only DuckDB connection. It keeps the state that it opened, and holds up no command."""
        return store.connect(self._folder)

    def vectors(self, encoder: str, where: str = "true") -> tuple[NDArray[np.float32], pl.DataFrame]:
        """An encoder's vectors and, row for row, their images, for any condition on `images`."""
        with store.reading(self._folder) as db, analysts.explained(db):
            stored = {name: each for name, each in vectors.encoders(db).items() if each.kind != "model"}
            require_known("encoder", encoder, stored)
            rows = vectors.images_with_keys(db, encoder, where)
            return vectors.gather(db, self._folder, stored[encoder], rows["key"]), rows.drop("key")

    def status(self) -> Status:
        """What is here, and what is stale."""
        with store.reading(self._folder) as db:
            return Status(
                [CohortStatus(*row) for row in db.execute("FROM _cohort_status").fetchall()],
                [EncoderStatus(*row) for row in db.execute("FROM _encoder_status").fetchall()],
                list(_analyses(db)),
            )

    def encoders(self) -> list[AvailableEncoder]:
        """The encoders that have a name here, and any others that the warehouse holds."""
        stored = self._stored_encoders()
        listed: dict[str, tuple[int | None, str]] = {
            registry.DEFAULT_ENCODER: (384, "The default: ungated, freely licensed and quick on a laptop"),
            **{
                name: (entry.width, f"{entry.description}{'; gated' if entry.gated else ''}: {entry.page}")
                for name, entry in registry.REGISTRY.items()
            },
            registry.BASELINE: (None, "Fine-tuned on your source cohorts by train-baseline"),
            **dict.fromkeys(registry.USER_ENCODERS, (None, "Registered from Python")),
        }
        for name, encoder in stored.items():
            listed[name] = (
                encoder.width,
                listed[name][1] if name in listed and encoder.kind == "computed" else encoder.kind,
            )
        return [AvailableEncoder(name, width, name in stored, about) for name, (width, about) in listed.items()]

    def _stored_encoders(self) -> dict[str, StoredEncoder]:
        if not self._folder.catalog.exists():
            return {}
        with store.reading(self._folder) as db:
            return vectors.encoders(db)


def _analyses(db: DuckDBPyConnection) -> Iterator[AnalysisStatus]:
    """For each protocol that has been run, or else for the default."""
    used = column(db, "SELECT DISTINCT protocol FROM analyses") or [STRICT.name]
    for protocol in (each for each in (STRICT, PAPER) if each.name in used):
        query = """
            SELECT protocol, encoder, population, target, analysis, other, if(settings = ?, status, 'stale')
            FROM analyses WHERE protocol = ?
        """
        states = {row[:6]: row[6] for row in db.execute(query, [repr(protocol), protocol.name]).fetchall()}
        counts = list(states.values()).count
        missing = sum(job not in states for job in planned_and_due(db, protocol)[1])
        yield AnalysisStatus(protocol.name, counts("done"), counts("skipped"), counts("stale"), missing)
