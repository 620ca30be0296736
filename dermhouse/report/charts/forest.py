"""Estimates with their intervals, one under another."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import altair as alt

from dermhouse.report.finding.rows import Row
from dermhouse.report.parts import Chart
from dermhouse.report.wording import THIN, Spelling, bounds, plain, span

from .style import BAND, BLUE, FAINT, INK, MUTED, WIDTH, at, data, n_lines, panel, wrap


class Line(NamedTuple):
    label: str
    row: Row
    column: str
    note: str = ""
    reference: float | None = 0
    """What no effect would give."""
    blind: float | None = None
    """How far from 0 an effect could lie and still be missed."""
    thin: bool = False


def extent(lines: Iterable[Line]) -> tuple[float, float]:
    """One scale for all of a figure's panels, with 0 on it."""
    values = [0.0]
    for line in lines:
        values += [line.row[line.column], *(end for end in bounds(line.row, line.column) if end is not None)]
        values += [-line.blind, line.blind] if line.blind else []
    return math.floor(min(values) * 10) / 10, math.ceil(max(*values, 0.01) * 10) / 10


def forest(
    lines: Sequence[Line], title: str, subtitle: str, axis: str, domain: tuple[float, float], spell: Spelling = plain
) -> Chart:
    """Each label stands above its line, so that a long name takes no room from the scale."""
    notes = {line.note for line in lines}
    shared = notes.pop() if len(notes) == 1 else ""
    marks, top = [], 0
    for line in lines:
        label, note = wrap(line.label, 38), "" if shared else wrap(line.note, 72)
        value, (low, high) = line.row[line.column], bounds(line.row, line.column)
        note_top = top + 14 * n_lines(label) + 1
        middle = note_top + 13 * n_lines(note) + 7
        marks.append(
            {"label": label, "note": note, "number": f"{spell(value)} ({span(low, high, spell)}){THIN * line.thin}"}
            | {"value": value, "low": low, "high": high, "reference": line.reference}
            | {"blind_low": line.blind and -line.blind, "blind_high": line.blind}
            | {"fill": "white" if line.thin else BLUE}
            | {"top": top, "note_top": note_top, "middle": middle, "above": middle - 6, "below": middle + 6}
        )
        top = middle + 20

    def x(field: str) -> alt.X:
        ticks = alt.Axis(grid=False, tickCount=6, title=wrap(axis, 72))
        return alt.X(f"{field}:Q", scale=alt.Scale(domain=list(domain), nice=False), axis=ticks)

    base, left, right = data(marks), alt.XValue(0), alt.XValue(WIDTH)
    text = {"baseline": "top", "fontSize": 12, "lineHeight": 14, "color": INK}
    layers = [
        base.mark_rect(color=BAND).encode(x=x("blind_low"), x2=alt.X2("blind_high"), **at(y="above", y2="below")),
        base.mark_rule(color=FAINT).encode(x=left, x2=alt.X2Value(WIDTH), **at(y="middle")),
        base.mark_rule(color=INK).encode(x=x("reference"), **at(y="above", y2="below")),
        base.mark_rule(color=BLUE, strokeWidth=2.5).encode(x=x("low"), x2=alt.X2("high"), **at(y="middle")),
        base.mark_point(color=BLUE, size=60, opacity=1, strokeWidth=1.5).encode(
            x=x("value"), fill=alt.Fill("fill:N", scale=None), **at(y="middle")
        ),
        base.mark_text(align="left", **text).encode(x=left, text=alt.Text("label:N"), **at(y="top")),
        base.mark_text(align="right", **text).encode(x=right, text=alt.Text("number:N"), **at(y="top")),
        base.mark_text(align="left", baseline="top", fontSize=11, lineHeight=13, color=MUTED).encode(
            x=left, text=alt.Text("note:N"), **at(y="note_top")
        ),
    ]
    return panel(layers, title, [subtitle, shared], WIDTH, top - 10)
