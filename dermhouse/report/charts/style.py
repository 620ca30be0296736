"""What all panels share: sizes, colours, titles and legends."""

import textwrap
from collections.abc import Sequence
from typing import Any

import altair as alt

from dermhouse.report.finding.rows import Row
from dermhouse.report.parts import Chart

WIDTH = 400
INK, MUTED, FAINT, BAND, BLUE = "#1c2530", "#56616d", "#d5dae0", "#e6e9ed", "#0b5c94"
UNKNOWN = "#b4bac1"
# Okabe and Ito's palette without its yellow, which white paper loses, then three of Paul Tol's.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#000000", "#56b4e9", "#d55e00", "#332288", "#999933", "#882255")
SHAPES = ("circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-left", "triangle-right")
CONFIG = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",  # the same widths as the font that lays the text out
    "lineBreak": "\n",
    "background": "white",
    "padding": 6,
    "view": {"stroke": None},
    "mark": {"aria": False},
    "title": {"anchor": "start", "fontSize": 13, "color": INK, "subtitleFontSize": 11, "subtitleColor": MUTED},
    "axis": {
        **dict.fromkeys(("labelColor", "titleColor"), MUTED),
        **dict.fromkeys(("domainColor", "tickColor"), FAINT),
        "labelFontSize": 11,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "gridColor": "#eef0f3",
    },
    "legend": {"orient": "bottom", "labelFontSize": 11, "labelColor": INK, "labelLimit": 0, "offset": 10},
}


def wrap(text: str, width: int) -> str:
    """Wrapped rather than cut, since two long names may differ only at their ends. XML has no control characters."""
    return "\n".join(textwrap.wrap("".join(c if c.isprintable() else " " for c in text), width))


def n_lines(text: str) -> int:
    return text.count("\n") + 1 if text else 0


def data(rows: Sequence[Row]) -> Chart:
    return alt.Chart(alt.InlineData(values=tuple(rows)))  # Altair copies a list at every step, and leaves a tuple be


def at(**fields: str) -> dict[str, Any]:
    """Channels whose fields are already in pixels."""
    starts, ends = {"x": alt.X, "y": alt.Y}, {"x2": alt.X2, "y2": alt.Y2}
    return {
        name: starts[name](f"{field}:Q", scale=None) if name in starts else ends[name](field)
        for name, field in fields.items()
    }


def panel(layers: Sequence[Chart], title: str, subtitles: Sequence[str], width: int, height: float) -> Chart:
    lines = [line for text in subtitles if text for line in wrap(text, width * 2 // 11).split("\n")]
    heading = alt.Title(
        wrap(title, width // 7).split("\n"), subtitle=lines or alt.Undefined, offset=10, subtitlePadding=4
    )
    return alt.layer(*layers).properties(title=heading, width=width, height=height)


def series(names: Sequence[str], shown: Sequence[str], width: int, colours: Sequence[str] = COLOURS) -> dict[str, Any]:
    """Colour and shape for the field `series`, the same for a name wherever it is shown."""
    places = [place for place, name in enumerate(names) if name in shown]
    domain = [names[place] for place in places]
    columns = max(1, min(4, width // (7 * max(map(len, domain)) + 24)))
    legend = alt.Legend(title=None, columns=columns, symbolOpacity=1, symbolSize=60)
    domain = [label(name, width) for name in domain]
    return {
        "color": alt.Color(
            "series:N", scale=alt.Scale(domain=domain, range=[colours[i % len(colours)] for i in places]), legend=legend
        ),
        "shape": alt.Shape(
            "series:N", scale=alt.Scale(domain=domain, range=[SHAPES[i % len(SHAPES)] for i in places]), legend=legend
        ),
    }


def label(name: str, width: int) -> str:
    """A name as the field `series` holds it."""
    return wrap(name, width // 7)
