"""Panels as SVG and PNG. vl-convert has Vega built in, and is allowed to fetch nothing."""

import re
from collections.abc import Sequence

import altair as alt
import vl_convert

from dermhouse.report.parts import Chart

from .style import CONFIG

PRINT_PPI = 300
_GEOMETRY = re.compile(r'(?<= d=")[^"<>]*(?="[^<>]*>)')
_SPARE_DIGITS = re.compile(r"(?<=\.\d)\d+")


def svg(chart: Chart) -> str:
    """Vega escapes the text. Paths are cut to a tenth of a pixel, since maps have thousands."""
    drawn = vl_convert.vegalite_to_svg(chart.to_dict(validate=False) | {"config": CONFIG}, allowed_base_urls=[])
    return _GEOMETRY.sub(lambda path: _SPARE_DIGITS.sub("", path[0]), drawn)


def whole(panels: Sequence[Chart], columns: int) -> str:
    """A figure's panels as one SVG, each with its own legend."""
    joined = alt.concat(*panels, columns=columns, spacing=40)
    return svg(joined.resolve_scale(color="independent", shape="independent", xOffset="independent"))


def png(drawn: str) -> bytes:
    return vl_convert.svg_to_png(drawn, ppi=PRINT_PPI)
