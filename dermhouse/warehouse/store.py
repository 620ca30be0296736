"""Sessions on a warehouse: any number that read, and one that writes."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import duckdb
from duckdb import DuckDBPyConnection

from dermhouse.errors import DermhouseError

from .folder import Folder, attach, current_meta, read_meta
from .locks import exclude_clients, exclude_writers
lazy from . import integrity, results
lazy from .writer import Writer


def connect(folder: Folder) -> DuckDBPyConnection:
    """A read-only connection to the last committed state, which later commands do not change."""
    db = committed(folder)
    moved_or_older = read_meta(db, folder) != current_meta(folder)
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
    return committed(folder)


def committed(folder: Folder) -> DuckDBPyConnection:
    """The catalog as it lies, whose views may point into the folder that it was copied from."""
    _require(folder)
    with _explained(folder):
        exclude_clients(folder.catalog).close()  # DuckDB would not notice a read-write client in this process
        db = attach(folder.catalog, read_only=True)
        read_meta(db, folder)
        return db


@contextmanager
def reading(folder: Folder) -> Iterator[DuckDBPyConnection]:
    with connect(folder) as db, _explained(folder), integrity.blaming_damage(folder):
        yield db


@contextmanager
def writing(folder: Folder, *, create: bool = False, repair: bool = False) -> Iterator[Writer]:
    """What is not committed by the end of the block is discarded. `repair` first forgets the damaged files."""
    with _explained(folder), integrity.blaming_damage(folder), ExitStack() as held:
        if create:
            folder.root.mkdir(parents=True, exist_ok=True)
        else:
            _require(folder)
        held.enter_context(exclude_writers(folder.lock))
        writer = Writer(folder, held)
        if repair:
            integrity.forget_damaged(writer)
        if repair or not writer.is_current:
            writer.renew()
            results.settle(writer)
        writer.reclaim()
        yield writer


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
