"""The folder's layout, and opening its catalog."""

import re
import tempfile
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection
lazy import polars as pl
lazy import pyarrow.parquet as pq

from dermhouse.errors import DermhouseError

from .schema import digest, literal

FORMAT_VERSION = 1
OLDEST_CLIENT = "v1.5.0"
_OUR_NAME = re.compile(r"[0-9a-f]{32}\.(parquet|safetensors)")


@dataclass(frozen=True)
class Folder:
    root: Path

    @property
    def catalog(self) -> Path:
        return self.root / "warehouse.duckdb"

    @property
    def data(self) -> Path:
        """Immutable files: vectors, results and trained weights."""
        return self.root / "data"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def demo(self) -> Path:
        return self.root / "demo-cohorts"

    @property
    def sql_history(self) -> Path:
        return self.root / ".sql-history"

    @property
    def training(self) -> Path:
        return self.root / ".training"

    @property
    def clients_spill(self) -> Path:
        """Where DuckDB puts what does not fit in memory, for a client that opened the catalog directly."""
        return self.root / f"{self.catalog.name}.tmp"

    @property
    def staging(self) -> Path:
        return self.root / ".staging"

    @property
    def lock(self) -> Path:
        return self.root / ".lock"

    @property
    def erasing(self) -> Path:
        """Exists from the start of an erasure until the last superseded file is gone."""
        return self.root / ".erasing"

    @property
    def recovered(self) -> Path:
        """The catalog with a crashed client's log replayed, while that log is being retired."""
        return self.root / ".recovered"

    def new_name(self, suffix: str) -> str:
        return f"{self.data.name}/{uuid.uuid4().hex}{suffix}"

    def data_files(self) -> Iterator[Path]:
        """Only those named as `new_name` names them, so that nothing of the user's is ever reclaimed."""
        return (path for path in self.data.glob("*") if _OUR_NAME.fullmatch(path.name))

    def parquet(self, name: str) -> pq.ParquetFile:
        """Verified page by page, so that a damaged file gives an error and never another number."""
        return pq.ParquetFile(self.root / name, page_checksum_verification=True)

    def refuse_as_output(self, path: Path) -> None:
        """Also the folders that hold the warehouse, since an output can be a folder that is emptied first."""
        path = path.expanduser().resolve()
        inside = path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else ""
        is_data = path.parent == self.data and _OUR_NAME.fullmatch(path.name)
        if inside.lower().startswith((".", self.catalog.name)) or is_data or self.data.is_relative_to(path):
            raise DermhouseError(f"Writing to {path} could damage the warehouse. Choose another file to write to.")


def log_of(catalog: Path) -> Path:
    return catalog.with_name(catalog.name + ".wal")


def attach(catalog: Path, *, read_only: bool) -> DuckDBPyConnection:
    """Attached to a database in memory, since `connect(path)` may give back an instance of a file since replaced."""
    spill = Path(tempfile.gettempdir(), f"dermhouse-{uuid.uuid4().hex}") if read_only else catalog.parent / "spill"
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": str(spill)})
    # A file that exists keeps its storage version, which DuckDB would refuse to lower.
    option = "READ_ONLY" if read_only else "READ_WRITE" if catalog.exists() else f"STORAGE_VERSION '{OLDEST_CLIENT}'"
    if column(db, "SELECT current_setting('enable_progress_bar')")[0]:  # a notebook without widgets refuses any SET
        db.execute("SET enable_progress_bar = false")
    db.execute("PRAGMA disable_checkpoint_on_shutdown")
    db.execute(f"ATTACH {literal(catalog)} AS warehouse ({option}); USE warehouse.main")
    return db


def current_meta(folder: Folder) -> dict[str, str]:
    """What `_meta` holds once this release has written to the folder where it now is."""
    return {"format_version": str(FORMAT_VERSION), "root": str(folder.root), "schema": digest()}


def read_meta(db: DuckDBPyConnection, folder: Folder) -> dict[str, str]:
    try:
        meta = dict(db.execute("FROM _meta").fetchall())
    except duckdb.CatalogException:
        raise DermhouseError(f"{folder.catalog} is not a dermhouse warehouse. Choose another folder with -w.") from None
    if int(meta["format_version"]) > FORMAT_VERSION:
        raise DermhouseError(
            f"{folder.root} has format {meta['format_version']}, and this dermhouse reads up to {FORMAT_VERSION}. "
            "Upgrade dermhouse."
        )
    return meta


def records(db: DuckDBPyConnection, query: str, parameters: object = None) -> list[dict[str, Any]]:
    cursor = db.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def frame(db: DuckDBPyConnection, query: str, parameters: object = None) -> pl.DataFrame:
    """This and `offer` pass rows as bare Arrow streams, which spares a short command the import of PyArrow."""
    return pl.DataFrame(db.sql(query, params=parameters).materialize())


def offer(db: DuckDBPyConnection, name: str, rows: pl.DataFrame) -> None:
    """Let queries read `rows` under this name, until it is unregistered."""
    db.register(name, SimpleNamespace(__arrow_c_stream__=rows.__arrow_c_stream__))


def column(db: DuckDBPyConnection, query: str, parameters: object = None) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters).fetchall()]
