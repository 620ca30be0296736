"""Disease by tone group, with each cell's numbers written in it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import altair as alt

from dermhouse.report.finding.rows import Row
from dermhouse.report.parts import Chart
from dermhouse.report.wording import TONES, disease_name

from .style import INK, MUTED, WIDTH, at, data, n_lines, panel, wrap

LABELS = 96
HEADER = 18
# ColorBrewer's blues, without the middle ones, on which neither dark nor white text is legible.
SHADES = ("#e6f0f9", "#c6dbef", "#9ecae1", "#2171b5", "#08458a")


class Square(NamedTuple):
    text: str
    notes: list[str]
    depth: float | None
    """From 0 to 1, or None for a cell too thin to shade."""


def grid(rows: Sequence[Row], square: Callable[[Row], Square], title: str, subtitle: str) -> Chart:
    """Every known tone gets a column, so that who is missing shows."""
    cells = {(row["disease"], row["tone_group"]): square(row) for row in rows}
    tones: list[str | None] = [*TONES, *[None] * any(tone is None for _, tone in cells)]
    side = (WIDTH - LABELS) // len(tones)
    boxes, labels, top = [], [], HEADER
    for disease in dict.fromkeys(disease for disease, _ in cells):
        label = wrap(disease_name(disease), 15)
        height = max(13 * n_lines(label) + 8, 24 + 12 * max(len(cell.notes) for cell in cells.values()))
        labels.append({"label": label, "y": top + 7})
        for place, tone in enumerate(tones):
            boxes.append(_box(cells.get((disease, tone)), LABELS + place * side, top, side, height))
        top += height
    heads = [{"label": tone or "unknown", "x": LABELS + (place + 0.5) * side} for place, tone in enumerate(tones)]

    frame, ink = at(x="left", x2="right", y="top", y2="bottom"), alt.Color("ink:N", scale=None)
    base = data(boxes)
    layers = [
        base.mark_rect().encode(fill=alt.Fill("fill:N", scale=None), **frame),
        data([box for box in boxes if box["thin"]])
        .mark_rect(filled=False, stroke=MUTED, strokeWidth=1, strokeDash=[3, 2])
        .encode(**frame),
        base.mark_text(baseline="top", fontSize=12, fontWeight="bold", dy=5).encode(
            text=alt.Text("text:N"), color=ink, **at(x="centre", y="top")
        ),
        base.mark_text(baseline="top", fontSize=10, lineHeight=12, dy=19).encode(
            text=alt.Text("notes:N"), color=ink, **at(x="centre", y="top")
        ),
        data(labels)
        .mark_text(align="left", baseline="top", fontSize=11, lineHeight=13, color=INK)
        .encode(x=alt.XValue(0), text=alt.Text("label:N"), **at(y="y")),
        data(heads)
        .mark_text(baseline="top", fontSize=11, color=INK)
        .encode(y=alt.YValue(2), text=alt.Text("label:N"), **at(x="x")),
    ]
    return panel(layers, title, [subtitle], WIDTH, top)


def _box(cell: Square | None, left: int, top: int, width: int, height: int) -> Row:
    place = {"left": left + 1, "right": left + width - 1, "centre": left + width / 2}
    place |= {"top": top + 1, "bottom": top + height - 1}
    if cell is None:
        return place | {"text": "", "notes": "none", "fill": "#f7f7f6", "ink": MUTED, "thin": False}
    shade = None if cell.depth is None else min(int(cell.depth * len(SHADES)), len(SHADES) - 1)
    return place | {
        "text": cell.text,
        "notes": "\n".join(cell.notes),
        "fill": "white" if shade is None else SHADES[shade],
        "ink": "white" if shade and shade >= 3 else INK,
        "thin": shade is None,
    }
