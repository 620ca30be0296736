"""Differences in accuracy, split into what they go with: between cohorts, and between tones in one."""

from collections.abc import Callable, Mapping, Sequence

from dermhouse.report.charts.forest import Line, extent, forest
from dermhouse.report.finding.rows import Row, signed
from dermhouse.report.parts import Cell, Chart, Figure, Table, split, table
from dermhouse.report.reader import Reader, headline, not_drawn
from dermhouse.report.wording import estimate, plain

BETWEEN_COHORTS = {
    "total": "Whole change",
    "unfamiliar": "Diseases it never learned",
    "disease_mix": "Another mix of familiar diseases",
    "tone_mix": "Another mix of skin tones",
    "residual": "Camera, site and everything else",
}
BETWEEN_TONES = {
    "total": "Whole difference",
    "disease_mix": "Another mix of the same diseases",
    "within_disease": "The same disease faring differently",
    "unshared": "Diseases that only one tone has",
}
NOT_IN_PAPER = "the paper's protocol has no such analysis"


def _wholes(rows: Sequence[Row]) -> list[Row]:
    """One row per decomposition, with its `parts` by component."""
    alike = split(headline(rows), lambda row: (row["population"], row["encoder"]))
    return [own[0] | {"parts": {row["component"]: row for row in own}} for own in alike.values()]


def _panels(
    reader: Reader, wholes: Sequence[Row], names: Mapping[str, str], about: Callable[[Row], str], axis: str
) -> list[Chart]:
    lines = [
        [Line(name, whole["parts"][part], "estimate") for part, name in names.items() if part in whole["parts"]]
        for whole in wholes
    ]
    domain = extent(line for own in lines for line in own)
    return [
        forest(own, f"{reader.task(whole)} · {whole['encoder']}", about(whole), axis, domain, signed)
        for whole, own in zip(wholes, lines, strict=True)
    ]


def _table(reader: Reader, wholes: Sequence[Row], names: Mapping[str, str], size: Callable[[Row], str]) -> Table:
    def part(component: str) -> Callable[[Row], Cell | None]:
        return lambda whole: estimate(whole["parts"].get(component), "estimate", spell=signed)

    encoder = {"Encoder": lambda whole: Cell(whole["encoder"], [size(whole)])}
    return table(wholes, encoder | {name: part(component) for component, name in names.items()}, reader.task)


def transfer(reader: Reader) -> Figure:
    wholes = _wholes(reader.rows("transfer"))
    drawn = reader.leading(wholes, by="accuracy")

    def accuracies(whole: Row) -> str:
        home = reader.population(whole["trained_on"])
        before, after = plain(whole["accuracy_home"]), plain(whole["accuracy"])
        return f"Accuracy {before} on {home}, {after} here ({reader.size(whole)})."

    def about(whole: Row) -> str:
        before, after = whole["modality_home"], whole["modality"]
        switch = f" The images change from {before} to {after}." if before and after and before != after else ""
        untoned = "" if "tone_mix" in whole["parts"] else " Tone is not recorded in both, so it is in the last part."
        return accuracies(whole) + switch + untoned

    return Figure(
        "transfer",
        "When it meets a new cohort",
        "A classifier learns on one cohort and is applied, unchanged, to another. The top line is the change in its "
        "accuracy, and the lines under it add up to that change; left of the upright tick is a loss.",
        reader.sql("transfer"),
        _table(reader, wholes, BETWEEN_COHORTS, accuracies),
        _panels(reader, drawn, BETWEEN_COHORTS, about, "Change in accuracy"),
        notes=not_drawn(wholes, drawn)
        + reader.why_absent(
            "transfer",
            wholes,
            NOT_IN_PAPER if reader.is_paper else "this needs another cohort to learn from",
            besides=[whole["trained_on"] for whole in wholes],
        ),
    )


def decomposition(reader: Reader) -> Figure:
    wholes = _wholes(reader.rows("decomposition"))
    drawn = reader.leading(wholes)
    return Figure(
        "decomposition",
        "Is a difference between tones due to their diseases?",
        "The top line is plain accuracy on darker skin less that on lighter skin, and the lines under it add up to "
        "it. Only the same disease faring differently points to tone; the other two come from who has which disease.",
        reader.sql("decomposition"),
        _table(reader, wholes, BETWEEN_TONES, reader.sides),
        _panels(reader, drawn, BETWEEN_TONES, reader.sides, "Accuracy on darker skin less that on lighter"),
        notes=not_drawn(wholes, drawn)
        + (
            [f"Not shown, since {NOT_IN_PAPER}."]
            if reader.is_paper
            else reader.why_absent("tone", wholes, "no two tone groups are large enough")
        ),
    )
