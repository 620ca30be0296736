"""Finding files, and knowing them by their bytes."""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from pathlib import Path
from stat import S_ISREG

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest.names import IMAGE_SUFFIXES

FILE_SCHEMA = pl.Schema({"path": pl.String, "file_size": pl.Int64, "file_mtime": pl.Int64, "sha256": pl.String})
MAX_FILES = 5_000_000
_LITTER = (".", "~$", "__MACOSX")  # what macOS and Excel leave beside the real files

type Progress = Callable[[int, int], None]


def walk(root: Path) -> list[str]:
    """Every file under a folder, through links, except hidden files and those of a warehouse that lies in it."""
    found: list[str] = []
    seen: set[str] = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or (seen and "warehouse.duckdb" in names):
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(_LITTER))
        found += _paths(folder, names)
        if len(found) > MAX_FILES:
            raise DermhouseError(
                f"{root} holds more than {MAX_FILES:,} files, which is the limit. Name a smaller folder with --images."
            )
    return found


def files_in(folder: Path) -> list[str]:
    """The files directly in a folder, which need not exist."""
    _, _, names = next(os.walk(folder), ("", [], []))
    return _paths(str(folder), names)


def _paths(folder: str, names: Iterable[str]) -> list[str]:
    prefix = folder.rstrip(os.sep) + os.sep
    # A name that is not valid Unicode cannot be stored. With its odd bytes replaced, it is reported as unreadable.
    return [(prefix + name).encode(errors="replace").decode() for name in names if not name.startswith(_LITTER)]


def images_among(paths: Iterable[str]) -> pl.Series:
    return pl.Series("path", [path for path in paths if path.lower().endswith(IMAGE_SUFFIXES)], pl.String)


def identify(paths: pl.Series, known_files: pl.DataFrame | None, progress: Progress | None = None) -> pl.DataFrame:
    """Size, time and SHA-256 of the files that can be read. One whose size and time are known is not read again."""
    stats = [(path, stat.st_size, stat.st_mtime_ns) for path in paths.drop_nulls().unique() if (stat := _stat(path))]
    key = FILE_SCHEMA.names()[:3]
    known = FILE_SCHEMA.to_frame() if known_files is None else known_files.select(*FILE_SCHEMA).cast(FILE_SCHEMA)
    files = pl.DataFrame(stats, schema={name: FILE_SCHEMA[name] for name in key}, orient="row")
    files = files.join(known.drop_nulls().unique(key), on=key, how="left").sort("path")
    changed = files.filter(pl.col("sha256").is_null())
    digests: list[str | None] = []
    with ThreadPoolExecutor(max_workers=8) as pool:  # hashing releases the GIL, and network drives reward overlap
        for batch in pool.map(_hash_all, batched(changed["path"], 32, strict=False), buffersize=16):
            digests += batch
            if progress:
                progress(len(digests), changed.height)
    return pl.concat([files, changed.with_columns(sha256=pl.Series(digests, dtype=pl.String))]).drop_nulls()


def refresh_files(known_files: pl.DataFrame) -> pl.DataFrame:
    """The known files as they are now. Those that are gone are left out."""
    return identify(known_files["path"], known_files)


def _stat(path: str) -> os.stat_result | None:
    try:
        stat = os.stat(path)  # noqa: PTH116 (making a Path costs more than the call)
    except OSError:
        return None
    return stat if S_ISREG(stat.st_mode) else None


def _hash_all(paths: Sequence[str]) -> list[str | None]:
    digests: list[str | None] = []
    for path in paths:
        try:
            with Path(path).open("rb", buffering=0) as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError:
            digests.append(None)
    return digests
