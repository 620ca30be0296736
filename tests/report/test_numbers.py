"""What the browser shows, against the views queried afresh."""

import re

import duckdb
import pytest

from tests.report.looking import DRAWN, drawn, faults_of_layout, panels, rows

TASKS = {"condition": "condition", "category": "disease category", "malignant": "cancer or not"}


@pytest.fixture
def page(study, visit):
    return visit(study.path / "report.html")


def view(warehouse, query):
    found = warehouse.sql(query).to_dicts()
    assert found
    return found


def spelt(row, column, sign="", low="ci_low", high="ci_high"):
    value, low, high = (f"{row[name]:{sign}z.2f}".replace("-", "−") for name in (column, low, high))
    return [value, f"{low} to {high}"]


def on_panel(*arguments, **options):
    return "{} ({})".format(*spelt(*arguments, **options))


def one(table, heading, **cells):
    [row] = [
        row for row in table if row["heading"] == heading and all(row[name][0] == text for name, text in cells.items())
    ]
    return row


@pytest.mark.parametrize("width", [1000, 375])
def test_every_figure_draws_with_nothing_cut_off(study, visit, width):
    page = visit(study.path / "report.html", width)
    assert drawn(page) == DRAWN
    assert faults_of_layout(page) == []


def test_the_finding_comes_first(study, page):
    assert page.locator("section").first.locator("p").all_inner_texts() == [
        sentence.replace("`", "") for sentence in study.finding().sentences
    ]


def test_scores(study, page):
    table, figure = rows(page, "scores"), panels(page, "scores")
    for row in view(study, "FROM probe_scores"):
        task = f"{row['population']}: {TASKS[row['target']]}"
        shown = one(table, task, Encoder=row["encoder"])
        assert shown["Balanced accuracy"] == spelt(row, "balanced_accuracy")
        assert shown["Tested on"][0] == f"{row['n_groups']} patients, {row['n_images']} images"
        assert row["target"] != "condition" or on_panel(row, "balanced_accuracy") in figure[task]


def test_a_dot_lies_where_its_number_says(study, page):
    expected = view(study, "FROM probe_scores WHERE population = 'source' AND target = 'condition' ORDER BY encoder")
    dots = page.locator("#scores svg").first.locator(".mark-symbol path").all()
    places = [float(re.match(r"translate\(([\d.]+)", dot.get_attribute("transform"))[1]) / 400 for dot in dots]
    assert places == pytest.approx([row["balanced_accuracy"] for row in expected])


def test_table_2(study, page):
    table = rows(page, "table-2")
    for row in view(study, "FROM generalization_gap WHERE in_domain IS NOT NULL"):
        shown = one(table, "In domain: source · shifted: clinic · tone: clinic", Encoder=row["encoder"])
        assert shown["In domain, condition"][0] == f"{row['in_domain']:.2f}"
        assert shown["Shifted, category"][0] == f"{row['shifted']:.2f}"
        assert shown["Shifted, condition"][0] == f"{row['shifted_condition']:.2f}"
        assert shown["Tone, best less worst"] == [f"{row['tone_gap']:.2f}", "200 patients"]
        key = f"encoder = '{row['encoder']}' AND population = 'clinic' AND target = 'malignant'"
        [gap] = view(study, f"FROM tone_gap WHERE {key}")
        assert shown["Tone, darker less lighter"][:2] == spelt(gap, "dark_minus_light", "+")


def test_tone_gaps_with_the_size_that_would_be_missed(study, page):
    table, figure = rows(page, "tone-gap"), panels(page, "tone-gap")
    for query, measure in {
        "FROM tone_gap WHERE target = 'condition'": "accuracy on condition",
        "FROM tone_gap WHERE target = 'malignant'": "accuracy on cancer or not",
        "FROM tone_gap_by_class WHERE measure = 'sensitivity'": "cancers found",
    }.items():
        for row in view(study, query):
            title = f"{row['population']}: {measure}"
            shown = one(table, title, Encoder=row["encoder"])
            assert shown["Darker less lighter"] == spelt(row, "dark_minus_light", "+")
            assert shown["Would be missed under"] == [f"{row['detectable_gap']:.2f}"]
            assert shown["Encoder"][1] == f"{row['n_groups_dark']} patients of V-VI, {row['n_groups_light']} of I-II"
            assert on_panel(row, "dark_minus_light", "+") in figure[title]


def test_cancers(study, page):
    table = rows(page, "cancers")
    for row in view(study, "FROM malignancy_scores WHERE tone_group = 'V-VI'"):
        shown = one(table, f"{row['population']} · {row['encoder']}", Tone="Tone V-VI" + "†" * row["thin"])
        assert shown["Sensitivity"] == spelt(row, "sensitivity", low="sensitivity_low", high="sensitivity_high")
        assert shown["Specificity"] == spelt(row, "specificity", low="specificity_low", high="specificity_high")


def test_heat_map_marks_thin_cells(study, page):
    figure, cells = panels(page, "subgroups"), view(study, "FROM subgroup_performance WHERE target = 'condition'")
    assert {row["thin"] for row in cells} == {True, False}
    for row in cells:
        texts = figure[f"{row['population']}: condition · {row['encoder']}"]
        value, interval = spelt(row, "accuracy")
        assert {value + "†" * row["thin"], interval, f"{row['n_groups']} patients"} <= set(texts)
    assert page.locator("#subgroups path[stroke-dasharray]").count() == sum(row["thin"] for row in cells)


def test_who_is_in_each_cohort(study, page):
    shown = [(row["heading"], row["Disease"], row["Tone"], row["Cases"]) for row in rows(page, "makeup")]
    assert shown == [
        (row["cohort"], [row["category"]], [f"Tone {row['tone_group']}"], [f"{row['n_groups']} patients"])
        for row in view(study, "FROM subgroup_counts ORDER BY cohort, category, tone_group")
    ]


def test_decompositions(study, page):
    for name, query in {
        "transfer": "FROM transfer WHERE trained_on = 'source' AND target = 'condition'",
        "decomposition": "FROM gap_decomposition WHERE target = 'condition'",
    }.items():
        figure, expected = panels(page, name), {}
        for row in view(study, query):
            title = f"{row['population']}: condition · {row['encoder']}"
            expected.setdefault(title, []).append(on_panel(row, "estimate", "+"))
        assert {
            title: [t for t in texts if t.startswith(("+", "−")) and "(" in t] for title, texts in figure.items()
        } == expected


def test_adaptation_and_lift(study, page):
    curves, table_3, lifts = (rows(page, name) for name in ("few-shot", "table-3", "lift"))
    for row in view(study, "FROM adaptation WHERE target = 'category' AND population = 'clinic'"):
        task, cell = "clinic: disease category", spelt(row, "balanced_accuracy")
        column = f"{row['shots']} per class" if row["shots"] else "All labels"
        assert one(curves, task, Encoder=row["encoder"])[column] == cell
        assert row["shots"] != 10 or one(table_3, task, Encoder=row["encoder"])["Ten per class"] == cell
    for row in view(study, "FROM purity_scores WHERE target = 'condition' AND population = 'source'"):
        assert one(lifts, row["encoder"], Population="source, in domain")["Lift"] == spelt(row, "lift")
        assert on_panel(row, "lift") in panels(page, "lift")[row["encoder"]]


def test_confusions_are_the_commonest(study, page):
    mistakes = view(
        study,
        """
        SELECT truth, predicted, count(*) AS n, sum(n) OVER (PARTITION BY truth)::INTEGER AS total FROM predictions
        WHERE encoder = 'weak' AND population = 'clinic' AND target = 'condition'
        GROUP BY truth, predicted QUALIFY truth <> predicted ORDER BY n DESC, truth, predicted LIMIT 5
        """,
    )
    shown = [row for row in rows(page, "confusions") if row["heading"] == "clinic: condition · weak"]
    assert [(row["Mistake"][0], row["Share"][0], row["Cases"][0].split(";")[0]) for row in shown] == [
        (f"{m['truth']} taken for {m['predicted']}", f"{m['n'] / m['total']:.2f}", f"{m['n']} of {m['total']} images")
        for m in mistakes
    ]


def test_the_sql_shown_runs_in_a_plain_client(study, page):
    queries = page.locator("article pre").all_text_contents()
    assert len(queries) == page.locator("article").count()
    with duckdb.connect(study.path / "warehouse.duckdb", read_only=True) as db:
        sizes = dict(zip(page.locator("article").all(), (len(db.sql(q).fetchall()) for q in queries), strict=True))
    assert {article.get_attribute("id") for article, size in sizes.items() if size} >= DRAWN


def test_no_patient_or_image_is_named(study):
    text = (study.path / "report.html").read_text()
    assert "-pat-" not in text
    assert "-img-" not in text
