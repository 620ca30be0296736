"""A sample of each encoder's vectors on a plane, coloured three ways."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from dermhouse.report.charts.points import MAP, scatter
from dermhouse.report.charts.style import COLOURS, UNKNOWN
from dermhouse.report.parts import Figure, table
from dermhouse.report.projection import project
from dermhouse.report.reader import Reader
from dermhouse.report.wording import TARGETS, TONES, count
from dermhouse.warehouse.folder import frame

MARGIN = 6
TONE_COLOURS = dict(zip(TONES, ("#e69f00", "#56b4e9", "#332288"), strict=True))


def _colours(values: Sequence[str | None]) -> dict[str, str]:
    """The commonest values get a colour of their own."""
    commonest = Counter(filter(None, values)).most_common(len(COLOURS))
    return dict(zip(sorted(name for name, _ in commonest), COLOURS, strict=False))


def maps(reader: Reader) -> Figure:
    sample = frame(reader.db, reader.sql("maps"))
    names = {name: reader.cohort(name) for name in reader.cohorts}
    sample = sample.with_columns(
        shown=sample["cohort"].replace(names), category=sample["category"].str.replace_all("_", " ")
    )
    disease = "category" if sample["category"].drop_nulls().n_unique() > 1 else "condition"
    colourings = {
        "cohort": ("shown", _colours(sample["shown"].to_list())),
        "tone group": ("tone_group", TONE_COLOURS),
        TARGETS[disease]: (disease, _colours(sample[disease].to_list())),
    }
    rows, panels = [], []
    for (encoder,), own in sample.group_by("encoder", maintain_order=True):
        points, share = project(own["vector"].list.to_array(len(own["vector"][0])).to_numpy())
        points -= (points.min(axis=0) + points.max(axis=0)) / 2
        pixels = np.rint(MAP / 2 + points * (MAP / 2 - MARGIN) / max(np.abs(points).max(), 1e-12)).astype(int).tolist()
        cohorts = own["cohort"].unique().to_list()
        size = f"{count(own['group_id'].n_unique(), reader.unit(cohorts))}, {count(own.height, 'image')}"
        synthetic = " (synthetic)" * any(reader.cohorts[name]["synthetic"] for name in cohorts)
        rows.append({"encoder": encoder, "size": size + synthetic, "share": share})
        for by, (column, colours) in colourings.items():
            rest = "unknown" if own[column].drop_nulls().is_in(list(colours)).all() else "other or unknown"
            values = [value if value in colours else rest for value in own[column]]
            panels.append(scatter(pixels, values, colours | {rest: UNKNOWN}, f"By {by}", [encoder, size + synthetic]))
    return Figure(
        "maps",
        "Maps of the images",
        "Each dot is one image from a sample spread evenly over the cohorts, placed along the two directions in which "
        "the encoder's vectors vary most. Colours that fall apart are something that the encoder can see. Colours that "
        "mix prove nothing, since a flat map leaves most of the variation out.",
        reader.sql("maps"),
        table(
            rows,
            {
                "Encoder": lambda row: row["encoder"],
                "Sample": lambda row: row["size"],
                "Variation that the map holds": lambda row: f"{row['share']:.0%}",
            },
        ),
        panels,
        columns=3,
        notes=[] if rows else ["Not shown: there are no vectors. Run `dermhouse embed`, or import some."],
    )
