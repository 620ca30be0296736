"""What a page is made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .finding.rows import Row

type Chart = Any
"""Any of Altair's kinds of chart."""

MOST_ROWS = 400


class Cell(NamedTuple):
    text: str
    notes: Sequence[str] = ()
    """Smaller lines under it: its interval and counts."""


@dataclass(frozen=True)
class Table:
    header: list[str]
    blocks: dict[str, list[list[Cell]]]
    """Rows, by the heading that they stand under."""
    n_rows: int
    n_omitted: int


class Gallery(NamedTuple):
    heading: str
    photographs: dict[str, list[str]]
    """Data URIs, by caption."""


@dataclass(frozen=True)
class Figure:
    name: str
    """Its anchor, and its file's name."""
    title: str
    reading: str
    """How to read it, in plain words."""
    sql: str
    table: Table
    panels: list[Chart] = field(default_factory=list)
    columns: int = 2
    limits: list[str] = field(default_factory=list)
    """What must be known before looking."""
    notes: list[str] = field(default_factory=list)
    """What is not shown, and why."""
    galleries: list[Gallery] = field(default_factory=list)


class Section(NamedTuple):
    name: str
    title: str
    figures: list[Figure]


def split[K](rows: Iterable[Row], key: Callable[[Row], K]) -> dict[K, list[Row]]:
    """In order of first appearance."""
    parts: dict[K, list[Row]] = {}
    for row in rows:
        parts.setdefault(key(row), []).append(row)
    return parts


def table(
    rows: Sequence[Row],
    columns: Mapping[str, Callable[[Row], Cell | str | None]],
    heading: Callable[[Row], str] = lambda row: "",
) -> Table:
    """A column with nothing in it is left out."""
    shown = rows[:MOST_ROWS]
    filled = {name: spell for name, spell in columns.items() if any(spell(row) for row in shown)}

    def cell(value: Cell | str | None) -> Cell:
        return value if isinstance(value, Cell) else Cell(value or "–")

    blocks = {
        name: [[cell(spell(row)) for spell in filled.values()] for row in block]
        for name, block in split(shown, heading).items()
    }
    return Table(list(filled), blocks, len(shown), len(rows) - len(shown))
