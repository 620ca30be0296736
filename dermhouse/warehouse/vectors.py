"""Encoders, their vectors in Parquet shards, and deployed classifiers' answers."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Literal

from duckdb import DuckDBPyConnection
lazy import numpy as np
lazy import polars as pl
lazy import pyarrow as pa
lazy from numpy.typing import NDArray

from .folder import Folder, column, frame, offer
from .populations import images_where
from .writer import Writer

SEPARATOR = "\x1f"
"""Between cohort and id in a key, as in `_keys.sql`."""
READ_AT_ONCE = 256
"""So few vectors stay in the processor's cache, and reuse their memory."""


@dataclass(frozen=True)
class StoredEncoder:
    """A row of `encoders`."""

    name: str
    kind: Literal["computed", "imported", "model"]
    width: int | None = None
    identity: str | None = None
    revision: str | None = None
    precision: str | None = None
    weights: str | None = None
    stamp: str | None = None


def encoders(db: DuckDBPyConnection) -> dict[str, StoredEncoder]:
    return {row[0]: StoredEncoder(*row) for row in db.execute("FROM encoders ORDER BY encoder").fetchall()}


def register(writer: Writer, encoder: StoredEncoder, overlaps: Sequence[tuple[str, str, str]] = ()) -> None:
    """`overlaps` are the dataset, note and source of each known overlap with its pretraining."""
    for table in ("encoders", "pretraining_overlaps"):
        writer.db.execute(f"DELETE FROM {table} WHERE encoder = ?", [encoder.name])
    writer.db.execute("INSERT INTO encoders VALUES (?, ?, ?, ?, ?, ?, ?, ?)", astuple(encoder))
    for overlap in overlaps:
        writer.db.execute("INSERT INTO pretraining_overlaps VALUES (?, ?, ?, ?)", [encoder.name, *overlap])


def image_keys(cohort: str, image_ids: pl.Series) -> pl.Series:
    return cohort + SEPARATOR + image_ids


def add_shard(writer: Writer, encoder: str, keys: Sequence[str] | pl.Series, vectors: NDArray[np.floating]) -> None:
    """The encoder must have no vector under any of these keys."""
    vectors = np.ascontiguousarray(vectors, np.float32)
    n, width = vectors.shape
    name = writer.folder.new_name(".parquet")
    shard = {
        "encoder": pa.repeat(encoder, n),
        "key": pl.Series(keys).to_arrow().cast(pa.string()),
        "digest": np.frombuffer(b"".join(hashlib.sha256(row.data).digest()[:8] for row in vectors), "<u8"),
        "shard": pa.repeat(name, n),
        "shard_row": np.arange(n, dtype=np.int32),
        "vector": pa.FixedSizeListArray.from_arrays(vectors.ravel(), width),
    }
    writer.add_table("_vectors", encoder, pa.table(shard), name=name)


def _read_shard(folder: Folder, name: str, rows: pl.Series) -> Iterator[tuple[slice, NDArray[np.float32]]]:
    """The vectors in these ascending rows, a few at a time, each batch with its place among them."""
    wanted, start = rows.to_numpy(), 0
    with folder.parquet(name) as file:
        for batch in file.iter_batches(READ_AT_ONCE, columns=["vector"], use_threads=False):
            place = slice(*np.searchsorted(wanted, [start, start + len(batch)]))
            yield place, batch.column(0).flatten().to_numpy().reshape(len(batch), -1)[wanted[place] - start]
            start += len(batch)
            if place.stop == len(wanted):
                return
    raise OSError(f"{name} has fewer vectors than were written to it")


def gather(db: DuckDBPyConnection, folder: Folder, encoder: StoredEncoder, keys: pl.Series) -> NDArray[np.float32]:
    """The vectors under these keys, in their order, reading only the shards that hold them."""
    offer(db, "wanted", keys.to_frame("key").with_row_index("slot"))
    query = "SELECT shard, shard_row, slot FROM _vectors JOIN wanted USING (key) WHERE encoder = ? ORDER BY ALL"
    places = frame(db, query, [encoder.name])
    db.unregister("wanted")
    assert places.height == len(keys), "each key has exactly one vector"
    result = np.empty((len(keys), encoder.width or 0), np.float32)
    for (shard,), rows in places.group_by("shard"):
        slots = rows["slot"].to_numpy()
        for place, batch in _read_shard(folder, shard, rows["shard_row"]):
            result[slots[place]] = batch
    return result


def images_with_keys(db: DuckDBPyConnection, encoder: str, where: str) -> pl.DataFrame:
    """The images that meet a condition and have a vector, each with that vector's key."""
    db.register("chosen", images_where(db, where))
    query = """
        SELECT chosen.*, key FROM chosen JOIN _keys USING (cohort, image_id) JOIN _vectors USING (key)
        WHERE encoder = ? ORDER BY cohort, image_id
    """
    return frame(db, query, [encoder])


def drop_where(writer: Writer, condition: str, parameters: object = None) -> None:
    """Rewrite the shards that hold a vector meeting `condition`, without those vectors."""
    writer.repoint()
    hit = f"SELECT DISTINCT encoder, shard FROM _vectors WHERE {condition}"
    kept = f"""
        SELECT shard, key, shard_row FROM _vectors
        WHERE NOT ({condition}) AND shard IN (SELECT shard FROM ({hit}))
        ORDER BY shard, shard_row
    """
    shards = writer.db.execute(hit, parameters).fetchall()
    rest = frame(writer.db, kept, parameters).partition_by("shard", as_dict=True) if shards else {}
    for encoder, shard in shards:
        if (rows := rest.get((shard,))) is not None:
            batches = [batch for _, batch in _read_shard(writer.folder, shard, rows["shard_row"])]
            add_shard(writer, encoder, rows["key"], np.concatenate(batches))
    writer.drop_files(names=[shard for _, shard in shards])


def drop_imported(writer: Writer, images: Sequence[tuple[str, str]]) -> None:
    """Forget the imported vectors and answers of these cohorts and ids."""
    if images:
        keys = {"keys": [SEPARATOR.join(image) for image in images]}
        drop_where(writer, "key IN (SELECT unnest($keys))", keys)
        writer.db.execute("DELETE FROM _answers WHERE key IN (SELECT unnest($keys))", keys)


def shards_of(db: DuckDBPyConnection, encoder: str) -> list[str]:
    return column(db, "SELECT name FROM _files WHERE relation = '_vectors' AND owner = ?", [encoder])


def drop_replaced(writer: Writer, earlier: list[str], keys: pl.Series) -> None:
    """Drop the vectors under these keys from the `earlier` shards."""
    if earlier:
        offer(writer.db, "replaced", keys.to_frame("key"))
        drop_where(writer, "list_contains($earlier, shard) AND key IN (FROM replaced)", {"earlier": earlier})
        writer.db.unregister("replaced")


def set_answers(writer: Writer, model: str, target: str, answers: pl.DataFrame) -> None:
    """`answers` has key, predicted, confidence and probabilities, and replaces earlier answers under those keys."""
    db, named = writer.db, {"model": model, "target": target}
    offer(db, "incoming", answers)
    db.execute(
        "DELETE FROM _answers WHERE encoder = $model AND target = $target AND key IN (SELECT key FROM incoming)", named
    )
    db.execute("INSERT INTO _answers BY NAME SELECT $model AS encoder, $target AS target, * FROM incoming", named)
    db.unregister("incoming")


def missing(db: DuckDBPyConnection, names: Sequence[str], cohorts: Sequence[str]) -> pl.DataFrame:
    """The sha256, a path and the encoders of each picture in these cohorts that one of them has yet to embed."""
    return frame(
        db,
        """
        WITH pictures AS (
            SELECT sha256 AS key, min(path) AS path FROM _rows
            WHERE list_contains($cohorts, cohort) AND sha256 NOT IN (SELECT sha256 FROM _unreadable WHERE lasting)
                AND sha256 IS NOT NULL
            GROUP BY ALL
        )
        SELECT key AS sha256, any_value(path) AS path, list_sort(list(encoder)) AS encoders
        FROM pictures CROSS JOIN (SELECT unnest($names::VARCHAR[]) AS encoder) ANTI JOIN _vectors USING (encoder, key)
        GROUP BY key
        ORDER BY path
        """,
        {"names": list(names), "cohorts": list(cohorts)},
    )


def set_unreadable(writer: Writer, tried: Sequence[str], failures: Sequence[tuple[str, str, bool]]) -> None:
    """Of the pictures tried, these (sha256, reason, lasting) failed."""
    writer.db.execute("DELETE FROM _unreadable WHERE sha256 IN (SELECT unnest(?::VARCHAR[]))", [list(tried)])
    if failures:
        rows = pl.DataFrame(failures, schema=["sha256", "reason", "lasting"], orient="row").unique("sha256")
        writer.db.from_arrow(rows.to_arrow()).insert_into("_unreadable")
