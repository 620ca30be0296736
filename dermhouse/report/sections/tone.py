"""Accuracy by skin tone."""

from dermhouse.report.charts.forest import Line, extent, forest
from dermhouse.report.charts.grid import Square, grid
from dermhouse.report.finding.rows import Row, finest, signed, where
from dermhouse.report.parts import Cell, Figure, split, table
from dermhouse.report.reader import Reader, headline, not_drawn
from dermhouse.report.wording import (
    TARGETS,
    THIN,
    class_name,
    count,
    disease_name,
    estimate,
    optional,
    plain,
    span,
    tone_name,
)

NOT_COMPARED = "this protocol does not compare tones there"


def _measure(row: Row) -> str:
    return {
        "accuracy": f"accuracy on {TARGETS[row['target']]}",
        "sensitivity": "cancers found",
        "specificity": "benign lesions called benign",
        "recall": f"{class_name(row['target'], row['class'] or '')} ({TARGETS[row['target']]}) recognised",
    }[row["measure"]]


def _held_equal(row: Row) -> str:
    if row["strata"] == "condition":
        return ""
    return f"only {TARGETS[row['strata']]} held equal, so differing conditions may explain a gap"


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def gaps(reader: Reader) -> Figure:
    return _ranges(reader) if reader.is_paper else _contrasts(reader)


def _contrasts(reader: Reader) -> Figure:
    rows = reader.rows("tone_gap")
    overall = where(rows, measure="accuracy")
    leading = [*where(rows, measure="sensitivity"), *where(overall, target="malignant"), *headline(overall)]
    chosen = set(map(id, leading))
    drawn = [row for row in rows if id(row) in chosen]

    def line(row: Row) -> Line:
        facts = [reader.sides(row), f"under {plain(row['detectable_gap'])} would be missed", _held_equal(row)]
        note = "; ".join(filter(None, facts))
        return Line(row["encoder"], row, "dark_minus_light", note, blind=row["detectable_gap"])

    def heading(row: Row) -> str:
        return f"{reader.population(row['population'])}: {_measure(row)}"

    def axis(own: list[Row]) -> str:
        pairs = {(row["dark"], row["light"]) for row in own}
        dark, light = pairs.pop() if len(pairs) == 1 else ("darker skin", "lighter")
        return f"← worse on {dark} than on {light} · better →"

    def refit(row: Row) -> Cell | None:
        own = {"gap": row["balanced_refit_gap"], "ci_low": row["balanced_refit_low"]}
        return estimate(own | {"ci_high": row["balanced_refit_high"]}, "gap", spell=signed)

    domain = extent(map(line, drawn))
    limits = [
        f"On {reader.population(population)}, tone {note}."
        for population, own in split(overall, lambda row: row["population"]).items()
        for note in dict.fromkeys(row["note"] for row in finest(own) if row["note"])
    ]
    reach = max(map(abs, domain))
    return Figure(
        "tone-gap",
        "Does it do worse on darker skin?",
        "Each dot is the score on darker skin less that on lighter skin, comparing like with like: the same disease, "
        "kind of image and site. A gap inside the grey band would often be missed with this many cases, so a line that "
        "crosses the upright tick means that none was detected, not that there is none. Among many "
        "lines, one in twenty will miss the tick by chance; the finding allows for that.",
        reader.sql("tone_gap"),
        table(
            sorted(rows, key=lambda row: row["measure"] == "recall"),
            {
                "Encoder": lambda row: Cell(row["encoder"], [reader.sides(row), _held_equal(row)]),
                "Darker less lighter": lambda row: estimate(row, "dark_minus_light", spell=signed),
                "Would be missed under": lambda row: plain(row["detectable_gap"]),
                "p, adjusted for other classes only": lambda row: optional(row["p_value"], _p),
                "Refitted without tone as a shortcut": refit,
            },
            heading,
        ),
        [
            forest([line(row) for row in own], title, "", axis(own), (-reach, reach), signed)
            for title, own in split(drawn, heading).items()
        ],
        limits=limits,
        notes=reader.why_absent("tone", rows, NOT_COMPARED),
    )


def _ranges(reader: Reader) -> Figure:
    rows = reader.rows("tone_gap")

    def line(row: Row) -> Line:
        return Line(row["encoder"], row, "gap", reader.groups(row["population"], row["n_groups"]), reference=None)

    domain = extent(map(line, rows))
    return Figure(
        "tone-gap",
        "The tone gap, as the paper measures it",
        "Each dot is the accuracy of the best tone group less that of the worst. It is above 0 even when tone makes no "
        "difference, and diseases are not held equal, so it cannot show a harm or rule one out.",
        reader.sql("tone_gap"),
        table(
            rows,
            {
                "Encoder": lambda row: row["encoder"],
                "Best less worst": lambda row: estimate(row, "gap", line(row).note),
            },
            reader.task,
        ),
        [
            forest([line(row) for row in own], task, "", "Best tone group less worst", domain)
            for task, own in split(rows, reader.task).items()
        ],
        notes=reader.why_absent("tone", rows, NOT_COMPARED),
    )


def cancers(reader: Reader) -> Figure:
    parts = split(reader.rows("cancers"), lambda row: (row["population"], row["encoder"])).values()
    # Where no tone is known, the row for unknown tone repeats the one for all.
    rows = [row for own in parts for row in (own if any(row["tone_group"] for row in own[1:]) else own[:1])]
    drawn = reader.leading(rows)

    def with_cancer(row: Row) -> str:
        return f"{row['n_malignant_groups']:,} with a cancer, of {reader.groups(row['population'], row['n_groups'])}"

    def line(row: Row) -> Line:
        benign = span(row["specificity_low"], row["specificity_high"])
        other = "" if row["specificity"] is None else f"; specificity {plain(row['specificity'])} ({benign})"
        return Line(tone_name(row["tone_group"]), row, "sensitivity", with_cancer(row) + other, None, thin=row["thin"])

    def heading(row: Row) -> str:
        return f"{reader.population(row['population'])} · {row['encoder']}"

    return Figure(
        "cancers",
        "How many cancers are found",
        "Sensitivity is the share of cancer images called cancer, and specificity the share of benign images called "
        f"benign. Diseases are not held equal here. A hollow dot and {THIN} mean under 20 cases with a cancer, or "
        "under 20 without: read the interval, not the dot.",
        reader.sql("cancers"),
        table(
            rows,
            {
                "Tone": lambda row: Cell(tone_name(row["tone_group"]) + THIN * row["thin"], [with_cancer(row)]),
                "Sensitivity": lambda row: estimate(row, "sensitivity"),
                "Specificity": lambda row: estimate(row, "specificity"),
                "Area under the ROC curve": lambda row: estimate(row, "auroc"),
            },
            heading,
        ),
        [
            forest([line(row) for row in own], title, "", "Sensitivity", (0, 1))
            for title, own in split((row for row in drawn if row["sensitivity"] is not None), heading).items()
        ],
        notes=not_drawn(rows, drawn) + reader.why_absent("probe", rows, "it has no score for cancer or not"),
    )


def subgroups(reader: Reader) -> Figure:
    rows = headline(reader.rows("subgroups"))
    drawn = reader.leading(rows)

    def square(row: Row) -> Square:
        notes = [span(row["ci_low"], row["ci_high"]), reader.groups(row["population"], row["n_groups"])]
        return Square(plain(row["accuracy"]) + THIN * row["thin"], notes, None if row["thin"] else row["accuracy"])

    def heading(row: Row) -> str:
        return f"{reader.task(row)} · {row['encoder']}"

    return Figure(
        "subgroups",
        "Accuracy by tone and kind of disease",
        "Each cell gives the share of images classed rightly, and darker blue is better. Read along a row to compare "
        f"tones on similar diseases. A dashed cell marked {THIN} has under 20 cases: go by its interval.",
        reader.sql("subgroups"),
        table(
            rows,
            {
                "Disease": lambda row: disease_name(row["disease"]),
                "Tone": lambda row: tone_name(row["tone_group"]),
                "Accuracy": lambda row: estimate(row, "accuracy"),
                "Tested on": lambda row: reader.size(row) + THIN * row["thin"],
            },
            heading,
        ),
        [
            grid(own, square, title, f"{count(sum(row['n_images'] for row in own), 'image')}, by tone group")
            for title, own in split(drawn, heading).items()
        ],
        notes=not_drawn(rows, drawn) + reader.why_absent("probe", rows, "no scored image has a tone"),
    )
