"""Locks that the operating system releases when their process dies."""

import fcntl
import struct
import sys
from pathlib import Path
from typing import BinaryIO

from dermhouse.errors import DermhouseError

_NEVER_CLOSED: list[BinaryIO] = []
"""A client's lock belongs to its process, which may be this one. Closing any handle on the file would release it."""


def exclude_writers(path: Path) -> BinaryIO:
    """Be the only command that writes, until the file returned is closed."""
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise DermhouseError(
            f"Another dermhouse command is writing to {path.parent}. Wait for it to end, then run this one again."
        ) from None
    return file


def exclude_clients(catalog: Path) -> BinaryIO:
    """Hold the lock that DuckDB's readers hold, so that no client can open the catalog read-write.

    It must belong to this open file and not to the process, which would lose it when any other handle closed.
    """
    file = catalog.open("rb")
    try:
        if sys.platform == "linux":
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_RDLCK, 0, 0, 0, 0))
        else:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError, PermissionError:
        _NEVER_CLOSED.append(file)
        raise DermhouseError(
            f"A DuckDB client has {catalog} open read-write. Close it, or open it read-only "
            "(duckdb -readonly, or read_only=True), then run this command again."
        ) from None
    return file
