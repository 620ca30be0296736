"""What every command starts from: the folder, a progress bar, and checks of the names that it is given."""

import difflib
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import copy
from pathlib import Path
from typing import Self

lazy from rich import progress as bars
lazy from rich.console import Console

from dermhouse.errors import DermhouseError
lazy from dermhouse.warehouse import store
lazy from dermhouse.warehouse.folder import Folder
lazy from dermhouse.warehouse.writer import Writer

type PathLike = str | os.PathLike[str]
type Names = str | Iterable[str]
type Advance = Callable[[int, int], None]
"""Hears how much is done, and of how much."""

LONGEST_NAME = 500
COMMIT_SECONDS = 30
"""How much of a long command's work a crash can lose."""


class Commands:
    def __init__(self, folder: PathLike | None = None, *, progress: bool = True) -> None:
        """`folder` defaults to $DERMHOUSE_WAREHOUSE, then ./warehouse. The first `ingest` creates it."""
        self.path = as_path(folder or os.environ.get("DERMHOUSE_WAREHOUSE") or "warehouse").resolve()
        if {"\\", "?"} & set(str(self.path)):
            raise DermhouseError(f"DuckDB cannot write in {self.path}. Choose a path with no backslash and no ?.")
        self._folder = Folder(self.path)
        self._show_progress = progress
        self._shared_writer: Writer | None = None

    def __repr__(self) -> str:
        return f"Warehouse({str(self.path)!r})"

    def _writing(self) -> AbstractContextManager[Writer]:
        return nullcontext(self._shared_writer) if self._shared_writer else store.writing(self._folder)

    @contextmanager
    def _in_one_session(self) -> Iterator[Self]:
        """A copy whose commands share a writer, if there is a warehouse yet. Each still commits its own work."""
        with store.writing(self._folder) if self._folder.catalog.exists() else nullcontext() as writer:
            steps = copy(self)
            steps._shared_writer = writer
            yield steps

    @contextmanager
    def _progress(self, description: str) -> Iterator[Advance]:
        """A bar on standard error, or in the notebook, which appears with the first work."""
        shown: list[bars.Progress] = []

        def advance(done: int, total: int) -> None:
            if not shown and self._show_progress and total:
                columns = (
                    bars.BarColumn(),
                    bars.MofNCompleteColumn(),
                    bars.TimeRemainingColumn(elapsed_when_finished=True),
                )
                shown.append(bars.Progress(description, *columns, console=_console(), refresh_per_second=2))
                shown[0].add_task(description, total=total)
                shown[0].start()
            for bar in shown:
                bar.update(bar.task_ids[0], completed=done, total=total)

        try:
            yield advance
        finally:
            for bar in shown:
                bar.stop()


def _console() -> Console:
    """A notebook is drawn to as a terminal is, since Rich's own way there needs widgets."""
    return Console(stderr=True, force_jupyter=False, force_terminal="ipykernel" in sys.modules or None)


def as_path(path: PathLike) -> Path:
    return Path(path).expanduser()


def as_list(names: Names) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names))


def require_known(kind: str, names: Names, known: Collection[str]) -> None:
    for name in as_list(names):
        if name not in known:
            near = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {near[0]}?" if near else f"It has: {', '.join(sorted(known)) or 'none'}."
            raise DermhouseError(f"The warehouse has no {kind} {name!r}. {hint}")


def require_plain(kind: str, name: str) -> None:
    """Any printable text may be a name."""
    if not name.strip() or not name.isprintable() or len(name) > LONGEST_NAME:
        raise DermhouseError(f"{name[:60]!r} cannot name {kind}. Use 1 to {LONGEST_NAME} printable characters.")
