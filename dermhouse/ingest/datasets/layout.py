"""How a dataset says what its files look like."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest.sheet import Sheet
from dermhouse.ingest.spelling import listing
from dermhouse.ingest.tables import ROW, Table


@dataclass(frozen=True)
class MetadataFile:
    """A table's usual file `names`, as patterns with the best first, and the `columns` that every copy has."""

    names: tuple[str, ...]
    columns: tuple[str, ...]

    def describes(self, table: Table) -> bool:
        return set(self.columns) <= set(table.columns)


@dataclass(frozen=True)
class Dataset:
    """`read` takes a table for each of `files`. Rows come from the first."""

    name: str
    files: tuple[MetadataFile, ...]
    read: Callable[..., Sheet]
    role: str | None = None
    is_one_cohort: bool = True


def joined(main: Table, other: Table, on: str) -> Table:
    """The main table's rows with the other's columns. Files that list different things are not of one release."""
    details = other.cells.drop(ROW).unique(maintain_order=True)
    if (repeated := details.filter(pl.col(on).is_duplicated())[on].unique(maintain_order=True)).len():
        raise DermhouseError(f"{other.origin} has rows that disagree for {listing(repeated)}. Download it again.")
    if (absent := main.cells.drop_nulls(on).join(details, on=on, how="anti", maintain_order="left")[on]).len():
        raise DermhouseError(
            f"{other.origin} has no row for {listing(absent)}, which {main.origin} lists. "
            "Use both files of one release, as downloaded."
        )
    return replace(main, cells=main.cells.join(details, on=on, how="left", maintain_order="left"))
