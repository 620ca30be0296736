"""The commands that show what a warehouse holds."""

import sys
from pathlib import Path

from click import Choice, argument, option

from dermhouse.errors import DermhouseError
lazy from dermhouse.commands import Warehouse

from .app import FORMAT, PATH, command
lazy from . import output, prompt, tables


@command(
    argument("query", required=False, help="SQL, a .sql file, or - for standard input. With none, a prompt opens."),
    option("-f", "--file", type=PATH, metavar="FILE", help="Read the SQL from this file."),
    option("--format", type=Choice(["table", "csv", "json", "parquet"]), help="Default: table, or as -o ends."),
    option("-o", "--output", "out", type=PATH, metavar="FILE", help="Write CSV, JSON or Parquet here."),
    ignore_unknown_options=True,  # a query may start with a -- comment
)
def sql(warehouse: Warehouse, query: str | None, file: Path | None, format: str | None, out: Path | None) -> None:
    """Run SQL. It can create your own tables and views, and cannot change the warehouse's."""
    if query and query.startswith("--") and "\n" not in query:
        raise DermhouseError(f"sql has no option {query}. See `dermhouse sql --help`.")
    if query and query.lower().endswith(".sql") and (Path(query).exists() or " " not in query):
        file, query = Path(query), None
    if file and query:
        raise DermhouseError("Give a query or a file, not both.")
    if not file and query is None and not out and sys.stdin.isatty():
        prompt.converse(warehouse, format or "table")
        return
    script = _text(file) if file else sys.stdin.read() if query is None or query == "-" else query
    if out:
        warehouse.export(script, out, format=format)
    else:
        tables.show_query(warehouse, script, format or "table")


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise DermhouseError(f"Cannot read {file} as UTF-8 text: {error}") from None


@command()
def status(warehouse: Warehouse) -> None:
    """Show what is here, and what is stale."""
    output.status(warehouse.status())


@command()
def encoders(warehouse: Warehouse) -> None:
    """List the encoders."""
    rows = [
        (each.encoder, each.width or "", "yes" if each.in_warehouse else "", each.about)
        for each in warehouse.encoders()
    ]
    tables.show(["encoder", "width", "in warehouse", "about"], rows)
    print("Any timm:NAME, hf:REPO_OR_FOLDER or open_clip:NAME is an encoder too.")


@command(
    option(
        "--use", type=PATH, metavar="FILE", help="Override it with a table of label, condition, category, malignant."
    ),
    option("--unknown", is_flag=True, help="List only the labels that it does not know."),
    FORMAT,
)
def vocabulary(warehouse: Warehouse, use: Path | None, unknown: bool, format: str) -> None:
    """List the labels in use and what they mean, or override them."""
    tables.show_frame(warehouse.vocabulary(use=use, unknown=unknown), format)
