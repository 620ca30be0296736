"""Verifying a warehouse."""

from collections.abc import Iterator

import duckdb
from duckdb import DuckDBPyConnection

from . import results, schema
from .folder import Folder, column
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


def repair(writer: Writer) -> int:
    """Forget damaged files, and return how many there were."""
    damaged = damaged_files(writer.db, writer.folder)
    writer.drop_files(names=[name for name, _, _ in damaged])
    results.retire(writer, [owner for _, relation, owner in damaged if relation not in ("_vectors", "weights")])
    results.settle(writer)
    return len(damaged)


def faults(db: DuckDBPyConnection, folder: Folder) -> Iterator[str]:
    """Each thing that is wrong, and how to mend it."""
    if damaged := damaged_files(db, folder):
        for name, relation, _ in damaged:
            path = folder.root / name
            yield (
                f"{path} ({relation.strip('_')}) is {'damaged' if path.exists() else 'missing'}. "
                "Restore it from a backup, or run `dermhouse check --repair` to forget it, so that it is made again."
            )
        return
    for relation in schema.relations().values():
        try:
            if relation.kind == "TABLE":  # reading every block verifies its checksum
                db.execute(f"SELECT max(hash(row)) FROM {relation.name} AS row")
            elif relation.kind == "VIEW":
                db.execute(f"DESCRIBE FROM {relation.name}")
        except duckdb.Error as error:
            yield f"{relation.name} cannot be read: {error}"
            return
    for fault, query in INVARIANTS.items():
        if count := column(db, query)[0]:
            yield f"{count:,} {fault}. A read-write client may have changed the warehouse's own tables."
