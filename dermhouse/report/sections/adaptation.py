"""What a few labels, or all of them, are worth."""

from collections.abc import Callable

from dermhouse.report.charts.points import curves
from dermhouse.report.finding.rows import Row, where
from dermhouse.report.parts import Cell, Figure, split, table
from dermhouse.report.reader import Reader, not_drawn
from dermhouse.report.wording import estimate

MOST_CURVES = 4
NOT_ADAPTED = "this protocol does not try fewer labels there"


def _by_encoder(rows: list[Row]) -> list[Row]:
    """One row per encoder and population that has more than its full probe, with its `ways` of fitting."""
    parts = split(rows, lambda row: (row["population"], row["encoder"])).values()
    return [own[0] | {"ways": own} for own in parts if len(own) > 1]


def _way(**which: object) -> Callable[[Row], Cell | None]:
    return lambda row: estimate(next(iter(where(row["ways"], **which)), None), "balanced_accuracy")


def _size(reader: Reader, row: Row) -> str:
    sizes = " to ".join(dict.fromkeys(f"{row[end]:,}" for end in ("smallest_class", "largest_class")))
    return f"Tested on {reader.groups(row['population'], row['n_groups'])}: {row['n_classes']} classes of {sizes} each"


def few_shot(reader: Reader) -> Figure:
    rows = _by_encoder([row for row in reader.rows("adaptation") if row["method"] in ("few_shot", "full")])
    drawn = reader.leading(rows, most=MOST_CURVES)
    encoders = [row["encoder"] for row in reader.rows("encoders") if row["kind"] != "model"]
    shots = sorted({way["shots"] for row in rows for way in row["ways"]} - {None})

    def axis(row: Row) -> str:
        unit = "image" if reader.is_paper else reader.unit(reader.populations[row["population"]]["cohorts"])
        return f"Labelled {unit}s per class"

    return Figure(
        "few-shot",
        "How the score grows with labels",
        "Each curve shows the score after labelling that many cases of every class, or all that a rarer class has. "
        "It also flattens once the classes run out of cases, so it cannot tell what labels beyond these would buy. The "
        "dashed line is guessing.",
        reader.sql("adaptation"),
        table(
            rows,
            {
                "Encoder": lambda row: Cell(row["encoder"], [_size(reader, row)]),
                **{f"{n} per class": _way(shots=n) for n in shots},
                "All labels": _way(method="full"),
            },
            reader.task,
        ),
        [
            curves([way for row in own for way in row["ways"]], encoders, task, size, axis(own[0]))
            for (task, size), own in split(drawn, lambda row: (reader.task(row), _size(reader, row))).items()
        ],
        notes=not_drawn(rows, drawn) + reader.why_absent("few_shot", rows, NOT_ADAPTED),
    )


def table_3(reader: Reader) -> Figure:
    rows = _by_encoder(reader.rows("adaptation"))
    return Figure(
        "table-3",
        "Ways of adapting an encoder (the paper's Table 3)",
        "After the purity lift, explained below, each number is a balanced accuracy on the same test cases. "
        "If ten labels per class come close to all labels, "
        "a small labelling effort is enough to adapt that encoder.",
        reader.sql("adaptation"),
        table(
            rows,
            {
                "Encoder": lambda row: Cell(row["encoder"], [_size(reader, row)]),
                "Purity lift on condition": lambda row: estimate(row["purity"], "lift"),
                "All labels": _way(method="full"),
                "All labels, unstandardised": _way(method="raw"),
                "Ten per class": _way(method="few_shot", shots=10),
                "Encoder fine-tuned (LoRA)": _way(method="lora"),
            },
            reader.task,
        ),
        notes=[] if rows else reader.why_absent("few_shot", rows, NOT_ADAPTED),
    )
