"""The command that writes the report."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Context, Option

from .app import Output, Thumbnails, app, opened


@app.command()
def report(
    context: Context,
    out: Output = None,
    protocol: Annotated[
        Literal["strict", "paper"] | None, Option(help="Default: strict, unless only paper has results.")
    ] = None,
    thumbnails: Thumbnails = False,
    figures: Annotated[Path | None, Option(metavar="DIR", help="Also write each figure here, as SVG and PNG.")] = None,
) -> None:
    """Write the finding and its figures as one HTML file that opens offline."""
    reported = opened(context).report(out, protocol=protocol, thumbnails=thumbnails, figures=figures)
    print(f"Wrote {reported.path} ({reported.protocol} protocol).")
    if figures:
        print(
            f"Wrote {len(reported.figures)} SVG and PNG files to {figures}."
            if reported.figures
            else "No figure has data."
        )
