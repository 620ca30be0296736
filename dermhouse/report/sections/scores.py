"""How well classifiers do when fitted and tested on the same population."""

from dermhouse.report.charts.forest import Line, forest
from dermhouse.report.finding.rows import Row, signed
from dermhouse.report.parts import Cell, Figure, split, table
from dermhouse.report.reader import Reader, headline
from dermhouse.report.wording import class_name, count, estimate, optional

NO_PROBE = "this protocol fits no probe there"
MOST_CLASSES = 12


def _overlap(score: Row) -> str:
    return f"may have been pretrained on {score['pretraining_overlap']}" if score["pretraining_overlap"] else ""


def _training(score: Row) -> str:
    return "deployed classifier" if score["n_train"] is None else f"fitted on {count(score['n_train'], 'image')}"


def probes(reader: Reader) -> Figure:
    rows = reader.rows("scores")

    def line(row: Row) -> Line:
        facts = [reader.size(row), count(row["n_classes"], "class", "classes"), _overlap(row)]
        return Line(row["encoder"], row, "balanced_accuracy", "; ".join(filter(None, facts)), 1 / row["n_classes"])

    return Figure(
        "scores",
        "When it learns from each cohort's own labels",
        "Further right is better, and the upright tick is what guessing would score. Compare encoders within a panel "
        "only: cohorts differ in how many diseases and images they have, which moves the score whatever the encoder.",
        reader.sql("scores"),
        table(
            rows,
            {
                "Encoder": lambda row: row["encoder"],
                "Balanced accuracy": lambda row: estimate(row, "balanced_accuracy", _overlap(row)),
                "Classes": lambda row: str(row["n_classes"]),
                "Tested on": lambda row: Cell(reader.size(row), [_training(row)]),
            },
            reader.task,
        ),
        [
            forest([line(row) for row in own], task, "", "Balanced accuracy", (0, 1))
            for task, own in split(headline(rows), reader.task).items()
        ],
        notes=reader.why_absent("probe", rows, NO_PROBE),
    )


def table_2(reader: Reader) -> Figure:
    rows = reader.rows("table_2")

    def score(probe: Row | None, population: str) -> Cell | None:
        if probe is None:
            return None
        sizes = reader.groups(population, probe["n_groups"]), count(probe["n_classes"], "class", "classes")
        return estimate(probe, "balanced_accuracy", *sizes, _training(probe), _overlap(probe))

    # The view's one interval is of the range under the paper's protocol, and of the signed gap under the strict.
    def tone_range(row: Row) -> Cell | None:
        if row["tone_gap"] is None:
            return None
        size = reader.groups(row["tone_population"], row["n_groups"])
        return estimate(row, "tone_gap", size) if reader.is_paper else Cell(optional(row["tone_gap"]) or "", [size])

    def signed_gap(row: Row) -> Cell | None:
        if reader.is_paper or row["dark_minus_light"] is None:
            return None
        return estimate(
            row, "dark_minus_light", reader.sides(row | {"population": row["tone_population"]}), spell=signed
        )

    def heading(row: Row) -> str:
        parts = {"In domain": "source" if "source" in reader.populations else None}
        parts |= {"shifted": row["shift_population"], "tone": row["tone_population"]}
        text = " · ".join(f"{part}: {reader.population(name)}" for part, name in parts.items() if name)
        return text[:1].upper() + text[1:]

    return Figure(
        "table-2",
        "Familiar diseases, unfamiliar diseases and tone (the paper's Table 2)",
        "Each score is the balanced accuracy of a classifier fitted afresh on that cohort, so a lower one may only "
        "mean more classes or fewer images to learn from. The tone columns are for telling cancer from benign; best "
        "group less worst is above 0 even when tone makes no difference.",
        reader.sql("table_2"),
        table(
            rows,
            {
                "Encoder": lambda row: row["encoder"],
                "In domain, condition": lambda row: score(row["in_domain"], "source"),
                "Shifted, category": lambda row: score(row["by_category"], row["shift_population"]),
                "Shifted, condition": lambda row: score(row["by_condition"], row["shift_population"]),
                "Tone, best less worst": tone_range,
                "Tone, darker less lighter": signed_gap,
            },
            heading,
        ),
        notes=[] if rows else reader.why_absent("probe", rows, "it has none of this table's probes"),
    )


def comparisons(reader: Reader) -> Figure:
    rows = headline([row | {"encoder": (row["encoder_a"], row["encoder_b"])} for row in reader.rows("comparisons")])
    otherwise = "the paper's protocol has no such test" if reader.is_paper else "this needs two encoders"
    return Figure(
        "comparisons",
        "Is one encoder better than another?",
        "Each pair is scored on the same images, and a positive difference favours the first. An interval that "
        "includes 0 shows no winner; among many pairs, one in twenty will exclude 0 by chance.",
        reader.sql("comparisons"),
        table(
            rows,
            {
                "Task": reader.task,
                "First": lambda row: row["encoder_a"],
                "Second": lambda row: row["encoder_b"],
                "Difference in balanced accuracy": lambda row: estimate(row, "difference", spell=signed),
                "Tested on": lambda row: reader.size(row) if row["n_groups"] else count(row["n_images"], "image"),
            },
        ),
        notes=reader.why_absent("comparison", rows, otherwise),
    )


def unscored(reader: Reader) -> Figure:
    alike = split(reader.rows("unscored"), lambda row: (reader.task(row), *row["classes"], row["n_images"]))
    rows = [own[0] | {"encoders": [row["encoder"] for row in own]} for own in alike.values()]

    def classes(row: Row) -> Cell:
        names = [class_name(row["target"], name) for name in row["classes"]]
        more = f", and {len(names) - MOST_CLASSES} more" if len(names) > MOST_CLASSES else ""
        return Cell(count(len(names), "class", "classes"), [", ".join(names[:MOST_CLASSES]) + more])

    return Figure(
        "unscored",
        "Diseases too rare to score",
        "The balanced accuracies above say nothing about these classes, which have too few cases.",
        reader.sql("unscored"),
        table(
            rows,
            {
                "Task": lambda row: Cell(reader.task(row), [", ".join(row["encoders"])]),
                "Left out": classes,
                "Images": lambda row: f"{row['n_images']:,}",
            },
        ),
        notes=[] if rows else ["No current score leaves a class out."],
    )
