"""Verifying a warehouse."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb
from duckdb import DuckDBPyConnection

from dermhouse.errors import DermhouseError

from . import results, schema
from .folder import Folder, attach, column
from .locks import exclude_clients
from .writer import Writer, checksum

INVARIANTS = {
    "images are stored twice": "SELECT count(*) - count(DISTINCT (cohort, image_id)) FROM _rows",
    "images belong to no cohort": "SELECT count(*) FROM _rows ANTI JOIN cohorts USING (cohort)",
    "vectors are stored twice": "SELECT count(*) - count(DISTINCT (encoder, key)) FROM _vectors",
    "vectors belong to no encoder": "SELECT count(*) FROM _vectors ANTI JOIN encoders USING (encoder)",
    "results are in the views although their inputs have changed": f"SELECT count(*) FROM ({results.OUTDATED})",
}


def damaged_files(db: DuckDBPyConnection, folder: Folder) -> list[tuple[str, str, str]]:
    """The name, relation and owner of each file that is missing or no longer has the bytes that were written."""
    return [
        (name, relation, owner)
        for name, relation, owner, sha256 in db.execute("SELECT * EXCLUDE (size) FROM _files ORDER BY name").fetchall()
        if not (folder.root / name).is_file() or checksum(folder.root / name) != sha256
    ]


def damage(db: DuckDBPyConnection, folder: Folder) -> list[str]:
    """Each file that is missing or damaged, and how to mend it."""
    return [
        f"{folder.root / name} ({relation.strip('_')}) is {'damaged' if (folder.root / name).exists() else 'missing'}. "
        "Restore it from a backup, or run `dermhouse check --repair` to forget it, so that it is made again."
        for name, relation, _ in damaged_files(db, folder)
    ]


@contextmanager
def blaming_damage(folder: Folder) -> Iterator[None]:
    """Each library fails in its own ways on a damaged file, so any error that was not foreseen sets off a search."""
    try:
        yield
    except Exception as error:
        # A query's own error is passed on as DuckDB worded it, and names the file if a file is the cause.
        if isinstance(error, DermhouseError | BrokenPipeError) and f"{folder.data}/" not in str(error):
            raise
        found = []
        with (
            suppress(OSError, DermhouseError, duckdb.Error),
            exclude_clients(folder.catalog),
            attach(folder.catalog, read_only=True) as db,
        ):
            found = damage(db, folder)
        if found:
            raise DermhouseError(found[0]) from error
        raise


def forget_damaged(writer: Writer) -> None:
    damaged = damaged_files(writer.db, writer.folder)
    writer.drop_files(names=[name for name, _, _ in damaged])
    results.retire(writer, [owner for _, relation, owner in damaged if relation not in ("_vectors", "weights")])


def faults(db: DuckDBPyConnection) -> Iterator[str]:
    """Each thing that is wrong in a catalog whose files are sound."""
    for relation in schema.relations().values():
        try:
            if relation.kind == "TABLE":  # reading every block verifies its checksum
                db.execute(f"SELECT max(hash(row)) FROM {relation.name} AS row").fetchall()
            elif relation.kind == "VIEW":
                db.execute(f"DESCRIBE FROM {relation.name}")
        except duckdb.Error as error:
            fix = "Restore a backup" if relation.kind == "TABLE" else "Run `dermhouse check --repair`"
            yield f"{relation.name} cannot be read. {fix}. {error}"
            return
    for fault, query in INVARIANTS.items():
        if count := column(db, query)[0]:
            yield f"{count:,} {fault}. A read-write client may have changed the warehouse's own tables."
