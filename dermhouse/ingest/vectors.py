"""Embeddings made elsewhere, checked and handed over in batches so that no file has to fit in memory."""

import re
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from dermhouse.errors import DermhouseError
from dermhouse.ingest.columns import IMAGE_NAMES, image_column
from dermhouse.ingest.spelling import listing
from dermhouse.ingest.tables import MAX_ROWS, PARQUET_SUFFIXES, open_delimited, reading, text_of

BATCH_VALUES = 16_000_000
MAX_WIDTH = 65_536
_TEXT_BATCH_VALUES = 500_000  # as Python strings, each takes fifteen times the room

type Batch = tuple[list[str], NDArray[np.float32]]
type Unchecked = Iterator[tuple[list[str], Any]]


def read_vectors(path: Path) -> Iterator[Batch]:
    """Ids and their vectors from .npz, Parquet or CSV. A fault late in the file is raised after the earlier batches."""
    suffix = path.suffix.lower()
    if suffix not in (".npz", ".csv", ".tsv", *PARQUET_SUFFIXES):
        raise DermhouseError(
            f"{path} is not .npz, Parquet or CSV. Save it with numpy.savez(file, ids=..., vectors=...)."
        )
    read = _from_npz if suffix == ".npz" else _from_parquet if suffix in PARQUET_SUFFIXES else _from_text
    with reading(path):
        yield from _checked(str(path), read(path))


def vectors_from_arrays(ids: ArrayLike | Iterable[str], vectors: ArrayLike) -> Iterator[Batch]:
    """As `read_vectors`, for a matrix or a sequence of vectors that is already in memory."""
    origin = "the arrays"
    names = _ids_as_text(origin, ids)
    rows: Any = vectors if isinstance(vectors, Sequence) else np.asarray(vectors)
    _check_count(origin, names, len(rows) if isinstance(rows, Sequence) or rows.ndim else 0)
    step = _rows_per_batch(np.size(rows[0])) if names else 1
    return _checked(origin, ((names[at : at + step], rows[at : at + step]) for at in range(0, len(names), step)))


def _checked(origin: str, batches: Unchecked) -> Iterator[Batch]:
    seen: set[str] = set()
    width = None
    for ids, rows in batches:
        if not all(ids):
            raise DermhouseError(f"{origin}: vector {len(seen) + ids.index('') + 1} has no id. Name or remove it.")
        if repeated := [name for name, count in Counter(ids).items() if count > 1 or name in seen]:
            raise DermhouseError(f"{origin}: {listing(repeated)} come more than once. Keep one vector for each image.")
        seen.update(ids)
        is_matrix = isinstance(rows, np.ndarray) and rows.ndim == 2
        widths = [rows.shape[1]] * len(ids) if is_matrix else [0 if row is None else np.size(row) for row in rows]
        width = width or Counter(widths).most_common(1)[0][0]
        if odd := [name for name, own in zip(ids, widths, strict=True) if own != width]:
            raise DermhouseError(
                f"{origin}: the vectors of {listing(odd)} do not have the others' width of {width}. "
                "Import the vectors of one encoder at a time."
            )
        if not 1 < width <= MAX_WIDTH:
            raise DermhouseError(f"{origin}: the vectors' width is {width:,}. Expected from 2 to {MAX_WIDTH:,}.")
        yield ids, _finite(origin, ids, rows)
    if not seen:
        raise DermhouseError(f"{origin}: there are no vectors. Export them again.")


def _finite(origin: str, ids: list[str], rows: Any) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):  # what overflows is infinite, and is named below
            vectors = np.ascontiguousarray(rows if getattr(rows, "ndim", 0) == 2 else list(rows), np.float32)
    except (ValueError, TypeError) as error:
        raise DermhouseError(f"{origin}: {error}. Vectors can hold only numbers.") from None
    if vectors.ndim != 2:
        raise DermhouseError(f"{origin}: each vector has the shape {vectors.shape[1:]}. Pool it into one row.")
    if (faulty := np.flatnonzero(~np.isfinite(vectors).all(axis=1))).size:
        raise DermhouseError(
            f"{origin}: the vectors of {listing(ids[row] for row in faulty)} hold NaN, infinity or something that is "
            "not a number. Compute them again, or remove them."
        )
    return vectors


def _from_npz(path: Path) -> Unchecked:
    try:
        with zipfile.ZipFile(path) as archive:
            if not {"ids.npy", "vectors.npy"} <= set(archive.namelist()):
                raise DermhouseError(
                    f"{path} holds {listing(name.removesuffix('.npy') for name in archive.namelist())}. "
                    "Save it with numpy.savez(file, ids=..., vectors=...)."
                )
            with archive.open("ids.npy") as file:
                shape, _, dtype = _array_header(path, file, "ids", kinds="USiu", ndim=1)
                ids = _ids_as_text(str(path), np.frombuffer(file.read(shape[0] * dtype.itemsize), dtype))
            with archive.open("vectors.npy") as file:
                yield from _npy_batches(path, file, ids)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise DermhouseError(f"{path} is not a whole .npz file ({error}). Save or copy it again.") from None


def _npy_batches(path: Path, file: IO[bytes], ids: list[str]) -> Unchecked:
    (count, width), by_column, dtype = _array_header(path, file, "vectors", kinds="fiu", ndim=2)
    _check_count(str(path), ids, count)
    step = _rows_per_batch(width)
    if by_column:  # as pandas makes them: a row lies all over the file, and an archive cannot be read at random
        with tempfile.TemporaryFile() as unpacked:
            shutil.copyfileobj(file, unpacked)
            unpacked.flush()
            matrix = np.memmap(unpacked, dtype, "r", shape=(count, width), order="F")
            for at in range(0, count, step):
                yield ids[at : at + step], np.array(matrix[at : at + step], order="C")
        return
    for names in batched(ids, step, strict=False):
        data = bytearray(file.read(len(names) * width * dtype.itemsize))
        yield list(names), np.frombuffer(data, dtype).reshape(len(names), width)


def _array_header(path: Path, file: IO[bytes], name: str, *, kinds: str, ndim: int) -> tuple[Any, bool, np.dtype[Any]]:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    if dtype.hasobject:
        raise DermhouseError(
            f"{path}: '{name}' holds pickled Python objects, which could run code and are never read. Save "
            "ids=numpy.array(ids, dtype=str), and vectors as one matrix of numbers in which all have the same width."
        )
    if dtype.kind not in kinds or len(shape) != ndim or shape[0] > MAX_ROWS or max(shape[1:], default=0) > MAX_WIDTH:
        raise DermhouseError(
            f"{path}: '{name}' is {dtype} of shape {shape}. Expected up to {MAX_ROWS:,} ids, as text or integers, "
            f"and a matrix with a row of up to {MAX_WIDTH:,} numbers for each."
        )
    return shape, by_column, dtype


def _from_parquet(path: Path) -> Unchecked:
    schema = pl.scan_parquet(path, glob=False).collect_schema()
    id_column = image_column(str(path), schema.names())
    lists = [name for name, kind in schema.items() if isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric()]
    if len(lists) > 1:
        raise DermhouseError(f"{path}: which of the columns {listing(lists)} holds the vectors? Remove the others.")
    numbers = [name for name, kind in schema.items() if kind.is_numeric() and name != id_column]
    columns = lists or _dimensions(path, numbers)
    try:
        with pq.ParquetFile(path, buffer_size=2**22, pre_buffer=False) as file:
            first = next(file.iter_batches(1, columns=columns), None)
            width = len(first[0][0].as_py() or ()) if lists and first else len(columns)
            for batch in file.iter_batches(_rows_per_batch(width), columns=[id_column, *columns]):
                frame = pl.DataFrame(batch)
                ids = text_of(frame[id_column]).fill_null("").str.strip_chars().to_list()
                yield ids, _list_rows(frame[lists[0]]) if lists else frame[columns].cast(pl.Float32).to_numpy()
    except pa.ArrowException as error:
        raise DermhouseError(f"{path} is not a whole Parquet file ({error}). Save or copy it again.") from None


def _list_rows(lists: pl.Series) -> Any:
    lists = lists.cast(pl.List(pl.Float32))
    if lists.has_nulls() or lists.list.len().n_unique() > 1:
        return lists.to_list()
    return lists.explode().to_numpy().reshape(lists.len(), -1)


def _from_text(path: Path) -> Unchecked:
    with open_delimited(path, IMAGE_NAMES) as (header, records):
        id_column = image_column(str(path), header)
        position = {name: at for at, name in enumerate(header)}
        picks = [position[name] for name in _dimensions(path, [name for name in header if name != id_column])]
        filled = (record for _, record in records if any(record))
        for batch in batched(filled, max(1, _TEXT_BATCH_VALUES // max(len(picks), 1_000)), strict=False):
            ids = ["".join(record[position[id_column] :][:1]).strip() for record in batch]
            if ragged := [name for name, record in zip(ids, batch, strict=True) if len(record) != len(header)]:
                raise DermhouseError(
                    f"{path}: the rows of {listing(ragged)} do not have the header's width of {len(header)} cells. "
                    "Import the vectors of one encoder at a time."
                )
            if len(picks) == 1:  # one column of lists, as in "[0.1, 0.2]"
                cells = [record[picks[0]].strip("[] ").replace(",", " ").split() for record in batch]
            else:
                cells = [[record[pick] for pick in picks] for record in batch]
            numbers = pl.Series(cells, dtype=pl.List(pl.String)).cast(pl.List(pl.Float32), strict=False)
            yield ids, _list_rows(numbers)


def _dimensions(path: Path, columns: Sequence[str]) -> list[str]:
    """The columns that are numbered like `e0, e1, ...`, if some are, so that an age or a label never joins a vector."""
    series = defaultdict(list)
    for name in columns:
        if numbered := re.fullmatch(r"(\D*)(\d{1,6})", name):
            series[numbered[1]].append((int(numbered[2]), name))
    found = [[name for _, name in sorted(members)] for members in series.values() if len(members) > 1]
    if len(found) > 1:
        raise DermhouseError(
            f"{path}: which run of columns holds the vectors, of those from {listing(run[0] for run in found)}? "
            "Remove the others."
        )
    if not columns:
        raise DermhouseError(f"{path} has no vectors. Expected a column of lists of numbers, or numeric columns.")
    return found[0] if found else list(columns)


def _ids_as_text(origin: str, ids: Any) -> list[str]:
    names = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
    if odd := [name for name in names if not isinstance(name, str | bytes | int | np.integer | Path)]:
        raise DermhouseError(f"{origin}: the ids {listing(odd)} are neither text nor integers. Give them as text.")
    return [(name.decode() if isinstance(name, bytes) else str(name)).strip() for name in names]


def _check_count(origin: str, ids: Sequence[str], count: int) -> None:
    if len(ids) != count:
        raise DermhouseError(f"{origin}: there are {len(ids):,} ids and {count:,} vectors. Give one id for each.")


def _rows_per_batch(width: int) -> int:
    return BATCH_VALUES // max(width, 64)
