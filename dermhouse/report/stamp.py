"""Whether a page on disk is the one that would be made now. This loads nothing that draws."""

import hashlib
from importlib.metadata import version
from pathlib import Path

from duckdb import DuckDBPyConnection

from dermhouse.warehouse.folder import column

HERE = Path(__file__).parent
HEAD_BYTES = 1024
"""The stamp lies within this much of the page's start."""


def stamp_of(db: DuckDBPyConnection, protocol: str, *, thumbnails: bool) -> str:
    """A digest of the warehouse's contents, the options, and the code that makes the page."""
    contents = column(db, (HERE / "queries" / "contents.sql").read_text(encoding="utf-8"))
    digest = hashlib.sha256(repr([contents, protocol, thumbnails, version("dermhouse")]).encode())
    for path in sorted(HERE.rglob("*")):
        if path.suffix in (".py", ".sql", ".html", ".css"):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def bears(page: Path, stamp: str) -> bool:
    try:
        with page.open("rb") as file:
            return stamp.encode() in file.read(HEAD_BYTES)
    except OSError:
        return False
