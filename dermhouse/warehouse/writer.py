"""Changing a warehouse all at once or not at all.

DuckDB lets no one write to a file that is being read. So a command works on a private copy of the catalog, and
commits by renaming a copy of that over the original. Readers keep the file that they opened. Everything large lies
in immutable Parquet files, so the copy is small.
"""

import hashlib
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from dermhouse.machine import flush

from . import schema
from .folder import OLDEST_CLIENT, Folder, attach, column, current_meta, log_of, read_meta
from .locks import exclude_clients

GRACE_SECONDS = 24 * 3600
"""How long a superseded file stays, for readers that still refer to it."""
ROW_GROUP_BYTES = 16 << 20


class Writer:
    """Made by `store.writing`, which holds the lock. `db` sees this command's changes at once."""

    def __init__(self, folder: Folder, held: ExitStack) -> None:
        self.folder = folder
        self._copy = folder.staging / folder.catalog.name
        self._guard: BinaryIO | None = None
        self._uncommitted: list[Path] = []
        self._superseded: list[Path] = []
        self._repointed: set[str] = set()
        self._erased = False
        held.callback(self._discard)

        exists = folder.catalog.exists()
        if exists:
            self._guard = exclude_clients(folder.catalog)
        shutil.rmtree(folder.staging, ignore_errors=True)
        folder.staging.mkdir()
        folder.data.mkdir(exist_ok=True)
        if exists:
            self._recover()
            shutil.copyfile(folder.catalog, self._copy)
        self.db = attach(self._copy, read_only=False)
        held.callback(lambda: self.db.close())
        self._meta = read_meta(self.db, folder) if exists else {}

    @property
    def is_current(self) -> bool:
        """False for a warehouse that is new, has moved or is older, or in which a read-write client dropped a view."""
        views = {name for name, relation in schema.relations().items() if relation.kind == "VIEW"}
        present = column(self.db, "SELECT view_name FROM duckdb_views()")
        return self._meta == current_meta(self.folder) and views <= set(present)

    def renew(self) -> None:
        """Create the relations, or point them at where the folder now is."""
        db, meta = self.db, current_meta(self.folder)
        db.execute("BEGIN")
        db.execute(schema.relations()["_files"].sql)
        schema.install(db, {name: self._files_of(name) for name in column(db, "SELECT DISTINCT relation FROM _files")})
        if self._meta and self._meta["root"] != meta["root"]:
            self._follow_photographs(Path(self._meta["root"]))
        db.execute("DELETE FROM _meta")
        db.executemany("INSERT INTO _meta VALUES (?, ?)", list(meta.items()))
        db.execute("COMMIT")
        self._meta = meta
        self._repointed.clear()

    def reconnect(self) -> None:
        """Start a session without the settings and temporary objects of this one."""
        self.db.close()
        self.db = attach(self._copy, read_only=False)

    def add_table(self, relation: str, owner: str, table: pa.Table, *, name: str | None = None) -> None:
        """Add rows to a fact relation, as one file."""
        rows_per_group = max(1, min(100_000, table.num_rows * ROW_GROUP_BYTES // max(table.nbytes, 1)))
        text = [field.name for field in table.schema if not pa.types.is_nested(field.type)]

        def write(path: Path) -> None:
            # Floats neither compress nor repeat, and trying makes vectors several times slower to write and read.
            compression = "none" if relation == "_vectors" else "snappy"
            options = {"use_dictionary": text, "write_statistics": text, "compression": compression}
            pq.write_table(table, path, row_group_size=rows_per_group, write_page_checksum=True, **options)

        self.add_file(relation, owner, name or self.folder.new_name(".parquet"), write)

    def add_file(self, relation: str, owner: str, name: str, write: Callable[[Path], object]) -> None:
        path = self.folder.root / name
        self._uncommitted.append(path)
        write(path)
        flush(path)
        self.db.execute(
            "INSERT INTO _files VALUES (?, ?, ?, ?, ?)", [name, relation, owner, path.stat().st_size, checksum(path)]
        )
        self._repointed.add(relation)

    def drop_files(self, *, owners: list[str] | None = None, names: list[str] | None = None) -> None:
        dropped = self.db.execute(
            "DELETE FROM _files WHERE owner IN (SELECT unnest(?::VARCHAR[])) OR name IN (SELECT unnest(?::VARCHAR[]))"
            " RETURNING name, relation",
            [owners or [], names or []],
        ).fetchall()
        self._superseded += [self.folder.root / name for name, _ in dropped]
        self._repointed |= {relation for _, relation in dropped}

    def repoint(self) -> None:
        """Have the fact relations show the files added and dropped so far."""
        for relation in self._repointed & schema.relations().keys():
            schema.point(self.db, relation, self._files_of(relation))
        if "replicates" in self._repointed:
            self.db.execute("DELETE FROM _intervals; INSERT INTO _intervals FROM _estimates")
        self._repointed.clear()

    def commit(self, *, erase: bool = False) -> None:
        """With `erase`, leave no deleted byte behind: not in the catalog's free space, nor in any superseded file."""
        self.repoint()
        for path in filter(Path.exists, self._superseded):
            path.touch()  # its day of grace starts now
        flush(self.folder.data)
        fresh = self.folder.staging / "next.duckdb"
        if erase:
            self.db.execute(
                f"ATTACH {schema.literal(fresh)} AS fresh (STORAGE_VERSION '{OLDEST_CLIENT}');"
                "COPY FROM DATABASE warehouse TO fresh; CHECKPOINT fresh; DETACH fresh"
            )
            self._erased = False
            self.folder.erasing.touch()
        else:
            self.db.execute("CHECKPOINT warehouse")
            shutil.copyfile(self._copy, fresh)
        flush(fresh)
        self._uncommitted, self._superseded = [], []
        self._publish(fresh)
        if erase:
            self.reclaim()

    def reclaim(self) -> None:
        """Delete the files that nothing refers to: after their day of grace, or at once during an erasure."""
        folder, erasing = self.folder, self.folder.erasing.exists()
        used = {folder.root / name for name in column(self.db, "SELECT name FROM _files")}
        for path in set(folder.data_files()) - used:
            if erasing or path.stat().st_mtime < time.time() - GRACE_SECONDS:
                path.unlink()
        if erasing:
            folder.report.unlink(missing_ok=True)
            folder.sql_history.unlink(missing_ok=True)
            for scratch in (folder.training, folder.clients_spill):
                shutil.rmtree(scratch, ignore_errors=True)
        self._erased = erasing

    def _publish(self, fresh: Path) -> None:
        previous, self._guard = self._guard, exclude_clients(fresh)
        if self.folder.catalog.exists():
            shutil.copymode(self.folder.catalog, fresh)
        fresh.replace(self.folder.catalog)
        flush(self.folder.root)
        if previous:
            previous.close()

    def _recover(self) -> None:
        """Keep what a client wrote before it crashed. Its log would not fit the next catalog, so replay it first."""
        log = log_of(self.folder.catalog)
        if log.exists():
            shutil.copyfile(self.folder.catalog, self._copy)
            shutil.copyfile(log, log_of(self._copy))
            with attach(self._copy, read_only=False) as db:
                db.execute("CHECKPOINT warehouse")
            flush(self._copy)
            self._copy.replace(self.folder.recovered)
            flush(self.folder.root)
            log.unlink()
        if self.folder.recovered.exists():
            self._publish(self.folder.recovered)

    def _follow_photographs(self, old_root: Path) -> None:
        """Those that lie in the folder, as the demo's do, have come along."""
        for child in filter(Path.is_dir, self.folder.root.iterdir()):
            self.db.execute(
                "UPDATE _rows SET path = $new || path[length($old) + 1:] WHERE starts_with(path, $old)",
                {"old": f"{old_root / child.name}/", "new": f"{child}/"},
            )

    def _files_of(self, relation: str) -> list[Path]:
        names = column(self.db, "SELECT name FROM _files WHERE relation = ? ORDER BY name", [relation])
        return [self.folder.root / name for name in names]

    def _discard(self) -> None:
        for path in self._uncommitted:
            path.unlink(missing_ok=True)
        if self._guard:
            self._guard.close()
        shutil.rmtree(self.folder.staging, ignore_errors=True)
        if self._erased:  # only now, since the private copy held the erased rows too
            self.folder.erasing.unlink()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
