"""The command that writes the report."""

from pathlib import Path
from typing import Any

from click import option

lazy from dermhouse.commands import Warehouse

from .app import PATH, PROTOCOLS, REPORTING, command


@command(
    *REPORTING,
    option("--protocol", type=PROTOCOLS, help="Default: strict, unless only paper has results."),
    option("--figures", type=PATH, metavar="DIR", help="Also write each figure here, as SVG and PNG."),
)
def report(warehouse: Warehouse, figures: Path | None, **options: Any) -> None:
    """Write the finding and its figures as one HTML file that opens offline."""
    reported = warehouse.report(figures=figures, **options)
    print(f"Wrote {reported.path} ({reported.protocol} protocol).")
    if figures:
        print(
            f"Wrote {len(reported.figures)} SVG and PNG files to {figures}."
            if reported.figures
            else "No figure has data."
        )
