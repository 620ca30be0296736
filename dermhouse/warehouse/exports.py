"""A query's rows as a file."""

from pathlib import Path

from duckdb import DuckDBPyRelation

from dermhouse.errors import DermhouseError
from dermhouse.machine import replacing

from .schema import identifier, literal

OPTIONS = {"csv": "FORMAT csv, HEADER", "json": "FORMAT json, ARRAY true", "parquet": "FORMAT parquet"}


def format_for(path: Path, asked: str | None) -> str:
    chosen = asked or path.suffix.lower().removeprefix(".")
    if chosen not in OPTIONS:
        raise DermhouseError(f"Cannot write {path} as {chosen or 'it is'}. End its name in .csv, .json or .parquet.")
    if not path.parent.is_dir() or path.is_dir():
        raise DermhouseError(f"Cannot write {path}. Name a file in a folder that exists.")
    return chosen


def write(rows: DuckDBPyRelation, path: Path, format: str) -> None:
    """A query that fails half way leaves any earlier file as it was."""
    if format == "csv":
        rows = rows.project(", ".join(_inert(place, *column) for place, column in enumerate(rows.description, 1)))
    elif format == "json":
        rows = rows.project(", ".join(_finite(place, *column) for place, column in enumerate(rows.description, 1)))
    with replacing(path) as draft:
        rows.query("exported_rows", f"COPY exported_rows TO {literal(draft)} ({OPTIONS[format]})")


def _finite(place: int, name: str, kind: object, *_: object) -> str:
    """JSON has no NaN or infinity."""
    value = f"if(isfinite(#{place}), #{place}, NULL)" if str(kind) in ("FLOAT", "DOUBLE") else f"#{place}"
    return f"{value} AS {identifier(name)}"


def _inert(place: int, name: str, kind: object, *_: object) -> str:
    """A spreadsheet would run text that starts like a formula, so it gets an apostrophe. Numbers stay as they are."""
    formula = rf"regexp_matches(#{place}, '^[=+\-@\t\r]') AND NOT regexp_full_match(#{place}, '[+-]?[\d._]*')"
    value = f"if({formula}, '''' || #{place}, #{place})" if str(kind) == "VARCHAR" else f"#{place}"
    return f"{value} AS {identifier(name)}"
