"""The commands that show what a warehouse holds."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from dermhouse.errors import DermhouseError

from .app import app, opened
lazy from . import output, prompt, tables


@app.command(context_settings={"ignore_unknown_options": True})  # a query may start with a -- comment
def sql(
    context: Context,
    query: Annotated[
        str | None, Argument(help="SQL, a .sql file, or - for standard input. With none, a prompt opens.")
    ] = None,
    file: Annotated[Path | None, Option("-f", "--file", help="Read the SQL from this file.")] = None,
    format: Annotated[
        Literal["table", "csv", "json", "parquet"] | None, Option(help="Default: table, or as -o ends.")
    ] = None,
    out: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Write CSV, JSON or Parquet here.")
    ] = None,
) -> None:
    """Run SQL. It can create your own tables and views, and cannot change the warehouse's."""
    warehouse = opened(context)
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


@app.command()
def status(context: Context) -> None:
    """Show what is here, and what is stale."""
    output.status(opened(context).status())


@app.command()
def encoders(context: Context) -> None:
    """List the encoders."""
    rows = [
        (each.encoder, each.width or "", "yes" if each.in_warehouse else "", each.about)
        for each in opened(context).encoders()
    ]
    tables.show(["encoder", "width", "in warehouse", "about"], rows)
    print("Any timm:NAME, hf:REPO_OR_FOLDER or open_clip:NAME is an encoder too.")


@app.command()
def vocabulary(
    context: Context,
    use: Annotated[
        Path | None, Option(metavar="FILE", help="Override it with a table of label, condition, category, malignant.")
    ] = None,
    unknown: Annotated[bool, Option("--unknown", help="List only the labels that it does not know.")] = False,
    format: Annotated[Literal["table", "csv", "json"], Option()] = "table",
) -> None:
    """List the labels in use and what they mean, or override them."""
    tables.show_frame(opened(context).vocabulary(use=use, unknown=unknown), format)
