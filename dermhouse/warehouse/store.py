"""Sessions on a warehouse: any number that read, and one that writes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import duckdb
from duckdb import DuckDBPyConnection

from dermhouse.errors import DermhouseError

from . import schema
from .folder import Folder, attach, read_meta
from .locks import exclude_clients, exclude_writers
lazy from .writer import Writer


def connect(folder: Folder) -> DuckDBPyConnection:
    """A read-only connection to the last committed state, which later commands do not change."""
    _require(folder)
    with _explained(folder):
        try:
            db = attach(folder.catalog, read_only=True)
        except duckdb.IOException:
            exclude_clients(folder.catalog).close()  # if a client is the cause, this says so
            raise
        meta = read_meta(db, folder)
    moved_or_older = meta["root"] != str(folder.root) or meta["schema"] != schema.digest()
    if not (moved_or_older or folder.erasing.exists() or folder.recovered.exists()):
        return db
    try:
        with writing(folder):  # which mends each of these
            pass
    except DermhouseError:
        if not moved_or_older:  # a live command is at it, and readers never wait
            return db
        db.close()
        raise
    db.close()
    return attach(folder.catalog, read_only=True)


@contextmanager
def reading(folder: Folder) -> Iterator[DuckDBPyConnection]:
    with connect(folder) as db, _explained(folder):
        yield db


@contextmanager
def writing(folder: Folder, *, create: bool = False) -> Iterator[Writer]:
    """What is not committed by the end of the block is discarded."""
    with _explained(folder), ExitStack() as held:
        if create:
            folder.root.mkdir(parents=True, exist_ok=True)
        else:
            _require(folder)
        held.enter_context(exclude_writers(folder.lock))
        yield Writer(folder, held)


def _require(folder: Folder) -> None:
    if not folder.catalog.is_file():
        raise DermhouseError(
            f"There is no warehouse at {folder.root}. Start one with `dermhouse ingest PATH`, or name another with -w."
        )


@contextmanager
def _explained(folder: Folder) -> Iterator[None]:
    """A full disk or a damaged file is the user's to mend, and no bug."""
    try:
        yield
    except (OSError, duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        raise DermhouseError(
            f"Stopped by a file that could not be read or written: {error}\n"
            f"{folder.root} holds its last committed state. Check free space and permissions, then run this again; "
            "`dermhouse check` finds damaged files."
        ) from error
