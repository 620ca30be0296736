"""The finding and the figures as one HTML file, and the figures as files of their own."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2
from altair.utils.schemapi import debug_mode
from duckdb import DuckDBPyConnection
from markupsafe import Markup

from .charts import rendering
from .finding import SYNTHETIC, find
from .reader import Reader
from .sections import provenance, sections

OPEN_ROWS = 30
"""A longer table starts folded."""


class Page:
    def __init__(self, db: DuckDBPyConnection, settings: Mapping[str, Any], *, thumbnails: bool) -> None:
        """`settings` has the protocol's fields. Everything is read here, so the connection need not outlast this."""
        self.settings, self.reader = settings, Reader(db, settings["name"])
        self.finding = find(db, settings["name"])
        with debug_mode(False):  # or Altair checks every object against Vega-Lite's whole schema
            self.sections = sections(self.reader, thumbnails=thumbnails)
        self.figures = [figure for section in self.sections for figure in section.figures]

    def html(self, stamp: str, cautions: Sequence[str]) -> str:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {"svg": lambda chart: Markup(rendering.svg(chart)), "prose": _prose}
        with debug_mode(False):
            return environment.get_template("page.html").render(
                stamp=stamp,
                made=datetime.now(UTC),
                reader=self.reader,
                populations=sorted(self.reader.populations.values(), key=lambda row: row["role"] == "source"),
                finding=self.finding,
                cautions=[*cautions, *self.finding.cautions],
                synthetic=SYNTHETIC if self.finding.synthetic else "",
                has_photographs=any(figure.galleries for figure in self.figures),
                sections=self.sections,
                settings=provenance.described(self.settings),
                open_rows=OPEN_ROWS,
            )

    def files(self) -> Iterator[tuple[str, bytes]]:
        """The name and the bytes of each drawn figure's SVG and PNG."""
        for figure in self.figures:
            if figure.panels:
                with debug_mode(False):
                    drawn = rendering.whole(figure.panels, figure.columns)
                yield f"{figure.name}.svg", drawn.encode()
                yield f"{figure.name}.png", rendering.png(drawn)


def _prose(text: str) -> Markup:
    """Backticks as code. Everything else is escaped."""
    if text.count("`") % 2:
        return Markup.escape(text)
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if place % 2 else part for place, part in parts)
