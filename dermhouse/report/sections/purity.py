"""Whether images that look alike to an encoder have the same disease."""

from dermhouse.report.charts.forest import Line, extent, forest
from dermhouse.report.charts.points import crosses
from dermhouse.report.finding.rows import Row
from dermhouse.report.parts import Cell, Figure, split, table
from dermhouse.report.reader import Reader
from dermhouse.report.wording import count, estimate, optional, plain

NO_LIFT = "it has no purity on condition"


def lift(reader: Reader) -> Figure:
    rows = reader.rows("lift")

    def name(row: Row) -> str:
        role = {"source": ", in domain", "shift": ", shifted"}.get(reader.populations[row["population"]]["role"], "")
        return reader.population(row["population"]) + role

    def size(row: Row) -> str:
        return f"{reader.size(row)}; {count(row['n_classes'], 'condition')}"

    def line(row: Row) -> Line:
        return Line(name(row), row, "lift", size(row))

    domain = extent(map(line, rows))
    return Figure(
        "lift",
        "Do look-alike images share a disease? (the paper's Figure 2)",
        "Purity lift is how much more often than chance an image's ten closest look-alikes have its condition. At 0 "
        "the encoder does not group diseases at all. A fall from the in-domain cohort to another suggests that it "
        "knows those diseases less well, though the number of conditions moves the lift too.",
        reader.sql("lift"),
        table(
            rows,
            {
                "Population": lambda row: Cell(name(row), [size(row)]),
                "Lift": lambda row: estimate(row, "lift"),
                "Purity": lambda row: plain(row["purity"]),
                "By chance": lambda row: plain(row["chance"]),
                "Lift at equal vector length": lambda row: optional(row["lift_common_width"]),
            },
            lambda row: row["encoder"],
        ),
        [
            forest([line(row) for row in own], encoder, "", "Purity lift", domain)
            for encoder, own in split(rows, lambda row: row["encoder"]).items()
        ],
        notes=reader.why_absent("purity", rows, NO_LIFT),
    )


def lift_and_probe(reader: Reader) -> Figure:
    rows = reader.rows("lift_and_probe")
    encoders = [row["encoder"] for row in reader.rows("encoders") if row["kind"] != "model"]

    def about(own: list[Row]) -> str:
        sizes, r = {row["n_groups"] for row in own}, own[0]["r"]
        size = "Up to " * (len(sizes) > 1) + reader.groups(own[0]["population"], max(sizes))
        if r is None:
            return f"{size}. A correlation needs three encoders that differ."
        return f"{size}. Correlation {plain(r)}, over only {count(own[0]['n_encoders'], 'encoder')}."

    return Figure(
        "lift-and-score",
        "Does purity foretell the score?",
        "Each mark is an encoder, with an interval in both directions. If they rise from left to right, purity, which "
        "needs no classifier, is a quick guide to which encoder will do best.",
        reader.sql("lift_and_probe"),
        table(
            rows,
            {
                "Encoder": lambda row: Cell(row["encoder"], [reader.groups(row["population"], row["n_groups"])]),
                "Purity lift on condition": lambda row: estimate(row, "lift"),
                "Balanced accuracy": lambda row: estimate(row, "balanced_accuracy"),
            },
            reader.task,
        ),
        [crosses(own, encoders, task, about(own)) for task, own in split(rows, reader.task).items()],
        notes=reader.why_absent("purity", rows, "it lacks either the purity or the probe"),
    )
