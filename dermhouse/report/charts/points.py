"""Panels with two axes and a legend: lift against score, few-shot curves, and maps."""

from collections.abc import Sequence

import altair as alt

from dermhouse.report.finding.rows import Row
from dermhouse.report.parts import Chart

from .style import FAINT, MUTED, WIDTH, at, data, label, panel, series

PLOT = WIDTH - 45
"""What the vertical axis leaves."""
MAP = 256


def _score(field: str, scale: alt.Scale | None = None) -> alt.Y:
    return alt.Y(
        f"{field}:Q", scale=scale or alt.Scale(domain=[0, 1]), axis=alt.Axis(title="Balanced accuracy", tickCount=5)
    )


def _by_encoder(rows: Sequence[Row], encoders: Sequence[str]) -> tuple[Chart, alt.Shape]:
    channels = series(encoders, [row["encoder"] for row in rows], PLOT)
    base = data([row | {"series": label(row["encoder"], PLOT)} for row in rows])
    return base.encode(color=channels["color"]), channels["shape"]


def crosses(rows: Sequence[Row], encoders: Sequence[str], title: str, subtitle: str) -> Chart:
    """Each encoder's lift and probe, with both intervals."""

    close = alt.Scale(zero=False)  # or like encoders would lie on each other

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", scale=close, axis=alt.Axis(title="Purity lift on condition", tickCount=6))

    def y(field: str) -> alt.Y:
        return _score(field, close)

    base, shape = _by_encoder(rows, encoders)
    layers = [
        base.mark_rule(opacity=0.6).encode(x=x("lift_low"), x2=alt.X2("lift_high"), y=y("balanced_accuracy")),
        base.mark_rule(opacity=0.6).encode(x=x("lift"), y=y("ci_low"), y2=alt.Y2("ci_high")),
        base.mark_point(filled=True, size=70, opacity=1).encode(x=x("lift"), y=y("balanced_accuracy"), shape=shape),
    ]
    return panel(layers, title, [subtitle], PLOT, 200)


def curves(rows: Sequence[Row], encoders: Sequence[str], title: str, subtitle: str, axis: str) -> Chart:
    """Score by number of shots, ending with all of them. Encoders stand side by side so that intervals show."""
    steps = [*map(str, sorted({row["shots"] for row in rows} - {None})), "all"]
    stepped = sorted(
        (row | {"step": str(row["shots"] or "all")} for row in rows), key=lambda row: steps.index(row["step"])
    )
    base, shape = _by_encoder(stepped, encoders)
    base = base.encode(
        x=alt.X("step:O", scale=alt.Scale(domain=steps, paddingInner=0.55), axis=alt.Axis(title=axis, labelAngle=0)),
        xOffset=alt.XOffset("series:N"),
    )
    guessing = data([{"chance": 1 / rows[0]["n_classes"]}])
    layers = [
        guessing.mark_rule(color=MUTED, strokeDash=[4, 3]).encode(y=_score("chance")),
        base.mark_line(strokeWidth=1.5).encode(y=_score("balanced_accuracy")),
        base.mark_rule().encode(y=_score("ci_low"), y2=alt.Y2("ci_high")),
        base.mark_point(filled=True, size=50, opacity=1).encode(y=_score("balanced_accuracy"), shape=shape),
    ]
    return panel(layers, title, [subtitle], PLOT, 200)


def scatter(
    pixels: Sequence[Sequence[int]],
    values: Sequence[str],
    colours: dict[str, str],
    title: str,
    subtitles: Sequence[str],
) -> Chart:
    """A map, whose axes mean nothing."""
    points = [{"x": x, "y": y, "series": label(value, MAP)} for (x, y), value in zip(pixels, values, strict=True)]
    channels = series(list(colours), values, MAP, list(colours.values()))
    frame = data([{}]).mark_rect(filled=False, stroke=FAINT, strokeWidth=1, x=0, x2=MAP, y=0, y2=MAP)
    marks = data(points).mark_point(filled=True, size=18, opacity=0.75).encode(**channels, **at(x="x", y="y"))
    return panel([frame, marks], title, subtitles, MAP, MAP)
