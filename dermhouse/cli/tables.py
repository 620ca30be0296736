"""Rows on the screen."""

import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import duckdb
from duckdb import DuckDBPyRelation
lazy import polars as pl

from dermhouse.commands import Warehouse
from dermhouse.errors import DermhouseError
from dermhouse.warehouse import exports

MOST_ROWS = 1000
LONGEST_WHOLE_VECTOR, SHOWN_OF_A_VECTOR = 8, 4


def show_query(warehouse: Warehouse, script: str, format: str) -> None:
    if format == "parquet":
        raise DermhouseError("Parquet needs a file. Name one with -o.")
    with warehouse.query(script) as rows:
        if rows is not None:
            show_rows(rows, format)


def show_frame(rows: pl.DataFrame, format: str) -> None:
    with duckdb.connect() as db:
        show_rows(db.from_arrow(rows.to_arrow()), format)


def show_rows(rows: DuckDBPyRelation, format: str) -> None:
    if format != "table":
        with tempfile.TemporaryDirectory() as folder:
            exports.write(rows, Path(folder, "rows"), format)
            with Path(folder, "rows").open(encoding="utf-8", newline="") as file:
                shutil.copyfileobj(file, sys.stdout)
        return
    cells = (_to_fetch(f"#{place}", str(kind)) for place, kind in enumerate(rows.types, 1))
    fetched = rows.project(", ".join(cells)).limit(MOST_ROWS + 1).fetchall()
    show(rows.columns, fetched[:MOST_ROWS])
    if len(fetched) > MOST_ROWS:
        print(f"Only the first {MOST_ROWS:,} rows are shown. --format csv or -o gives all.", file=sys.stderr)


def _to_fetch(column: str, kind: str) -> str:
    if "TIME" in kind:  # time zones would need another library in Python, and DuckDB spells times well itself
        return f"{column}::VARCHAR"
    if re.fullmatch(r"(FLOAT|DOUBLE)\[\d*\]", kind):  # a screenful of whole vectors is millions of numbers
        return f"{{'vector head': {column}[:{LONGEST_WHOLE_VECTOR}], 'vector length': len({column})}}"
    return column


def show(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Aligned columns with nothing cut off, since a number without its end is a wrong number."""
    lines = [[_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [any(type(row[place]) in (int, float) for row in rows) for place in range(len(header))]
    lines.insert(1, ["─" * width for width in widths])
    for line in lines:
        padded = (
            text.rjust(w) if right else text.ljust(w) for text, w, right in zip(line, widths, numeric, strict=True)
        )
        print("  ".join(padded).rstrip())


def _cell(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.2e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"
        case {"vector head": head, "vector length": length}:
            return _cell(head) if head is None else _vector(head, length)
        case [float(), *_]:
            return _vector(value, len(value))
        case list() | tuple():
            return f"[{', '.join(map(_cell, value))}]"
        case dict():
            return "{" + ", ".join(f"{_cell(key)}: {_cell(each)}" for key, each in value.items()) + "}"
    return printable(str(value))


def _vector(head: Sequence[object], length: int) -> str:
    shown = head if length <= LONGEST_WHOLE_VECTOR else [*head[:SHOWN_OF_A_VECTOR], f"… {length:,} values"]
    return f"[{', '.join(map(_cell, shown))}]"


def printable(text: str) -> str:
    """A label must not be able to move the cursor or recolour the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
