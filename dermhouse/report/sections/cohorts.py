"""Who is in each cohort, who is missing, and what was shared or left out."""

from dermhouse.report.charts.grid import Square, grid
from dermhouse.report.finding.rows import Row
from dermhouse.report.parts import Cell, Figure, split, table
from dermhouse.report.reader import Reader
from dermhouse.report.wording import THIN, TONES, count, disease_name, listed, tone_name

THIN_GROUPS = 20
"""As in the views' column `thin`."""
ROLES = {"source": "pooled as source", "shift": "unfamiliar diseases", "tone": "for comparing tones"}


def _missing(row: Row) -> Cell:
    if not any(row[tone] for tone in TONES):
        return Cell("Tone is not recorded")
    none = [tone for tone in TONES if not row[tone]]
    few = [tone for tone in TONES if 0 < row[tone] < THIN_GROUPS]
    gaps = [f"Nobody of {listed(none)}"] * bool(none) + [f"Under {THIN_GROUPS} of {listed(few)}"] * bool(few)
    untoned = f"{count(row['n_without_tone'], 'image')} without a tone" if row["n_without_tone"] else ""
    return Cell(". ".join(gaps) or f"Each tone has {THIN_GROUPS} or more", [untoned])


def _people(row: Row) -> Cell | None:
    facts = []
    if row["age_quartiles"]:
        low, median, high = row["age_quartiles"]
        facts += [f"median age {median:.0f}", f"half are {low:.0f} to {high:.0f}"]
    if row["n_with_sex"]:
        facts += [f"{row['female']:.0%} female"]
    return Cell(facts[0], facts[1:]) if facts else None


def cohorts(reader: Reader) -> Figure:
    def size(row: Row) -> Cell:
        groups = count(row["n_groups"], reader.unit([row["cohort"]]))
        return Cell(groups, [count(row["n_conditions"], "condition")])

    def images(row: Row) -> Cell:
        return Cell(f"{row['n_images']:,}", [f"{row['n_labelled']:,} labelled", f"{row['n_embedded']:,} with a vector"])

    def name(row: Row) -> Cell:
        return Cell(reader.cohort(row["cohort"]), [ROLES.get(row["role"], ""), ", ".join(row["modalities"] or [])])

    def tones(row: Row) -> str | None:
        return " / ".join(f"{row[tone]:,}" for tone in TONES) if any(row[tone] for tone in TONES) else None

    named = [
        f"The population {reader.population(name)} is {reader.size(row)} chosen from {listed(row['cohorts'])}."
        for name, row in reader.populations.items()
        if row["role"] == "named"
    ]
    return Figure(
        "cohorts",
        "The cohorts, and who is missing from them",
        "A result holds only for people like those tested. These counts cover every row, but only images with a label "
        "and a vector or a prediction are scored. Age and sex are by image, where they are recorded.",
        reader.sql("cohorts"),
        table(
            list(reader.cohorts.values()),
            {
                "Cohort": name,
                "Cases": size,
                "Images": images,
                "Cases of tone I-II / III-IV / V-VI": tones,
                "Age and sex": _people,
                "Who is missing": _missing,
            },
        ),
        notes=named if reader.cohorts else ["There is no cohort yet. Run `dermhouse ingest PATH`."],
    )


def makeup(reader: Reader) -> Figure:
    rows = reader.rows("makeup")
    largest = {name: max(row["n_groups"] for row in own) for name, own in split(rows, lambda r: r["cohort"]).items()}

    def square(row: Row) -> Square:
        thin = row["n_groups"] < THIN_GROUPS
        depth = None if thin else row["n_groups"] / largest[row["cohort"]]
        return Square(f"{row['n_groups']:,}{THIN * thin}", [count(row["n_images"], "image")], depth)

    return Figure(
        "makeup",
        "Cases by tone and kind of disease",
        f"Empty cells, and dashed ones with under {THIN_GROUPS} cases ({THIN}), are where these data can say little, "
        "and where new cases would add most. Someone with two kinds of disease counts in both rows.",
        reader.sql("makeup"),
        table(
            rows,
            {
                "Disease": lambda row: disease_name(row["disease"]),
                "Tone": lambda row: tone_name(row["tone_group"]),
                "Cases": lambda row: count(row["n_groups"], reader.unit([row["cohort"]])),
                "Images": lambda row: f"{row['n_images']:,}",
            },
            lambda row: reader.cohort(row["cohort"]),
        ),
        [
            grid(own, square, reader.cohort(name), f"Number of {reader.unit([name])}s, by tone group")
            for name, own in split(rows, lambda row: row["cohort"]).items()
        ],
        notes=[] if rows else ["There is no image yet."],
    )


def leakage(reader: Reader) -> Figure:
    rows = reader.rows("leakage")
    handling = (
        "The paper's protocol lets such copies fall on both sides, which flatters its scores."
        if reader.is_paper
        else "Here each counts once in a population, and is never tested by a probe that learned from it."
    )
    return Figure(
        "leakage",
        "Pictures in more than one cohort",
        f"A picture that is both learned from and tested on makes a classifier look better than it is. {handling}",
        reader.sql("leakage"),
        table(
            rows,
            {
                "Cohort": lambda row: reader.cohort(row["cohort_a"]),
                "Shares with": lambda row: reader.cohort(row["cohort_b"]),
                "Images": lambda row: f"{row['shared_images']:,}",
            },
        ),
        notes=[] if rows else ["No two cohorts have an identical file or ISIC id. An edited copy would go unnoticed."],
    )


def pretraining(reader: Reader) -> Figure:
    rows = reader.rows("pretraining")
    return Figure(
        "pretraining",
        "Cohorts that an encoder may have seen before",
        "An encoder whose makers trained it on a public cohort may score higher there than it would on new patients.",
        reader.sql("pretraining"),
        table(
            rows,
            {
                "Encoder": lambda row: row["encoder"],
                "Cohort": lambda row: reader.cohort(row["cohort"]),
                "What is known": lambda row: Cell(row["note"], [row["source"]]),
            },
        ),
        notes=[] if rows else ["No overlap is on record for these encoders and cohorts, which does not rule one out."],
    )


def left_out(reader: Reader) -> Figure:
    rows = reader.rows("left_out")
    return Figure(
        "left-out",
        "Rows, values and files left out",
        "If what is left out differs from the rest, the scores describe only the rest. One row may have several "
        "problems. The view `problems` names each, which this page does not.",
        reader.sql("left_out"),
        table(
            rows,
            {
                "Cohort": lambda row: reader.cohort(row["cohort"]),
                "Why": lambda row: row["kind"],
                "Times": lambda row: f"{row['n_problems']:,}",
            },
        ),
        notes=[] if rows else ["Nothing was left out on reading the data."],
    )
