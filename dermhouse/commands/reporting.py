"""Writing the report."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

lazy from duckdb import DuckDBPyConnection

from dermhouse.analysis.protocol import PAPER, STRICT, Protocol, protocol_named
from dermhouse.errors import DermhouseError
from dermhouse.machine import replacing
lazy from dermhouse.report.page import Page
lazy from dermhouse.report.stamp import stamp_of
lazy from dermhouse.warehouse import results, store
lazy from dermhouse.warehouse.folder import column

from .analyzing import planned_and_due
from .base import Commands, PathLike, as_path


@dataclass(frozen=True)
class Reported:
    path: Path
    protocol: str
    figures: list[Path]
    """The SVG and PNG files, if they were asked for."""


class Reporting(Commands):
    def report(
        self,
        output: PathLike | None = None,
        *,
        protocol: str | None = None,
        thumbnails: bool = False,
        figures: PathLike | None = None,
    ) -> Reported:
        """Write the finding and its figures as one HTML file: by default, report.html in the warehouse's folder.

        Without a `protocol` it is strict, unless only paper has results. `figures` is a folder for SVG and PNG copies.
        """
        path, folder = self._report_path(output), None if figures is None else self._figures_folder(figures)
        with store.reading(self._folder) as db:
            chosen = _with_results(db) if protocol is None else protocol_named(protocol)
            stamp, cautions = stamp_of(db, chosen.name, thumbnails=thumbnails), list(_unfinished(db, chosen))
            page = Page(db, asdict(chosen), thumbnails=thumbnails)
        _write(path, page.html(stamp, cautions).encode())
        files = [_write(folder / name, content) for name, content in page.files()] if folder else []
        return Reported(path, chosen.name, files)

    def _report_path(self, output: PathLike | None) -> Path:
        if output is None:
            return self._folder.report
        path = as_path(output).resolve()
        self._folder.refuse_as_output(path)
        # A slip such as `-o cases.csv` must not replace the user's data with a web page.
        if path.is_dir() or path.suffix.lower() not in (".html", ".htm"):
            raise DermhouseError(f"Cannot write the report to {path}. Name a file that ends in .html.")
        if not path.parent.is_dir() and path.parent != self.path:
            raise DermhouseError(f"Cannot write {path}. Name a file in a folder that exists.")
        return path

    def _figures_folder(self, figures: PathLike) -> Path:
        folder = as_path(figures).resolve()
        self._folder.refuse_as_output(folder / "figure.svg")
        if folder.is_file():
            raise DermhouseError(f"{folder} is a file. Name a folder for the figures.")
        return folder


def _with_results(db: DuckDBPyConnection) -> Protocol:
    scored = column(db, "SELECT DISTINCT protocol FROM analyses WHERE status = 'done'")
    return PAPER if scored == [PAPER.name] else STRICT


def _unfinished(db: DuckDBPyConnection, protocol: Protocol) -> Iterator[str]:
    """What only the plan shows. The finding itself speaks of stale results."""
    recorded = results.recorded(db, protocol.name)
    advice = f"Run `dermhouse analyze --protocol {protocol.name}`."
    due = planned_and_due(db, protocol)[1]
    if unrun := sum(job not in recorded for job in due):
        yield f"{unrun:,} of the analyses that these data allow have not been run. {advice}"
    if older := sum(recorded.get(job) is not None for job in due):
        yield f"{older:,} of the analyses ran with another release's settings than those listed below. {advice}"


def _write(path: Path, content: bytes) -> Path:
    """Whole or not at all, so that a failure leaves any earlier file as it was."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise DermhouseError(
            f"Cannot write {path}: {error.strerror}. Check free space and permissions, or write elsewhere."
        ) from error
    return path
