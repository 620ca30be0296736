"""Warehouses with little in them, with much, and with awkward names."""

import polars as pl

from dermhouse.analysis.plan import plan
from tests.making import add, cohort, vectors_for
from tests.report.looking import DRAWN, copy_of, drawn, faults_of_layout, panels, rows


def unexplained(page):
    """Figures with neither numbers nor a reason."""
    return page.locator("article:not(:has(table, .note))").all_inner_texts()


def test_only_metadata(warehouse, visit):
    people = cohort().filter(pl.col("tone_group") != "V-VI")
    warehouse.ingest(people.with_columns(age=pl.lit("secret-value")), cohort="clinic")
    path = warehouse.report().path
    page = visit(path)
    assert drawn(page) == {"makeup"}
    assert unexplained(page) == []
    assert "no vectors or predictions yet" in page.inner_text("#scores")
    [shown] = rows(page, "cohorts")
    assert shown["Cases"][0] == "100 patients"
    assert shown["Who is missing"] == ["Nobody of V-VI"]
    [problem] = rows(page, "left-out")
    assert problem["Why"] == ["A value could not be read, and counts as unknown"]
    assert problem["Times"] == [str(warehouse.sql("FROM problems").height)]
    assert "secret-value" not in path.read_text()


def test_only_imported_predictions_of_unnamed_patients(warehouse, visit):
    people = cohort(200).drop("patient_id")
    warehouse.ingest(people, cohort="clinic")
    answers = people.select("image_id", predicted=pl.col("condition").shift(1).fill_null("nevus"))
    warehouse.import_predictions(answers, model="app", cohort="clinic")
    page = visit(warehouse.report().path)
    assert drawn(page) == {"scores", "tone-gap", "decomposition", "subgroups", "confusions", "makeup"}
    assert unexplained(page) == []
    assert "needs an encoder's vectors" in page.inner_text("#few-shot")
    assert rows(page, "scores")[0]["Tested on"] == [
        f"{people.height} cases, {people.height} images",
        "deployed classifier",
    ]


def test_only_the_paper_protocol(warehouse, visit):
    add(warehouse, "clinic", cohort(200))
    warehouse.analyze(protocol="paper")
    reported = warehouse.report()
    page = visit(reported.path)
    assert reported.protocol == "paper"
    assert drawn(page) == DRAWN - {"transfer", "decomposition"}
    assert unexplained(page) == []
    [gap] = warehouse.sql("FROM tone_gap").to_dicts()
    interval = f"{gap['ci_low']:.2f} to {gap['ci_high']:.2f}"
    assert f"{gap['gap']:.2f} ({interval})" in panels(page, "tone-gap")["clinic: cancer or not"]
    [shown] = rows(page, "table-2")
    assert shown["Tone, best less worst"][1] == interval
    assert "Tone, darker less lighter" not in shown
    assert "'strict'" not in "".join(page.locator("pre").all_text_contents())

    page = visit(warehouse.report(protocol="strict").path)
    assert "analyze --protocol strict" in page.inner_text("#scores")
    assert "have not been run" in page.inner_text("#finding")


def test_stale_results_are_not_shown(study, visit, tmp_path):
    warehouse = copy_of(study, tmp_path)
    warehouse.ingest(cohort(200, seed=1).with_columns(pl.col("condition").reverse()), cohort="clinic")
    page = visit(warehouse.report().path)
    assert set(panels(page, "scores")) == {"source: condition"}
    assert "transfer" not in drawn(page)
    assert "Not shown for clinic. The data have changed" in page.inner_text("#scores")


def test_names_show_as_text(warehouse, visit, tmp_path):
    name, encoder = "</script><h1>cohort", "<img src=x onerror=alert(1)>"
    population, condition = '</svg>{{ 1 }}\' & "them"', "</text><b>rash</b>"
    people = cohort(130, conditions=[condition, "other"]).with_columns(category=pl.col("condition") + "<i>")
    add(warehouse, name, people, encoder)
    warehouse.analyze(population=population, where="true")
    warehouse.analyze()
    reported = warehouse.report(figures=tmp_path / "figures")
    page = visit(reported.path)
    assert page.locator("script, img, i, main b, main h1").count() == 0
    scores = panels(page, "scores")
    assert set(scores) == {f"{name}: condition", f"{population}: condition"}
    assert encoder in scores[f"{name}: condition"]
    assert condition in page.text_content("#confusions svg")
    assert {name, encoder} <= set(panels(page, "maps")["By cohort"])
    assert rows(page, "cohorts")[0]["Cohort"][0] == name
    assert encoder in visit(tmp_path / "figures" / "scores.svg").locator("text").all_text_contents()


def test_ten_encoders_and_ten_cohorts(warehouse, visit, monkeypatch):
    def worth_drawing(*arguments):
        """Transfers from the other nine homes would take minutes, and no figure shows them."""
        return [
            job
            for job in plan(*arguments)
            if job.target == "condition" and (not job.other or "number 0" in job.other or job.other.endswith("-3"))
        ]

    monkeypatch.setattr("dermhouse.commands.analyzing.plan", worth_drawing)
    encoders = [f"hf:a-laboratory-with-a-long-name/dermatology-encoder-{n}" for n in range(10)]
    for n in range(10):
        people = cohort(100, seed=n, prefix=f"c{n}", conditions=["rash a", "rash b"]).unique("patient_id", keep="first")
        warehouse.ingest(people, cohort=f"University hospital number {n}, outpatients")
        for seed, encoder in enumerate(encoders):
            vectors = vectors_for(people, width=4, seed=10 * n + seed)
            warehouse.import_embeddings(vectors, encoder=encoder, cohort=f"University hospital number {n}, outpatients")
    warehouse.analyze()
    path = warehouse.report().path
    page = visit(path)
    assert path.stat().st_size < 5_000_000
    assert drawn(page) == DRAWN - {"cancers"}
    assert faults_of_layout(page) == []
    assert len(rows(page, "scores")) == 100
    assert page.locator("#subgroups svg").count() == 10
    query = "SELECT condition, tone_group, accuracy FROM condition_performance WHERE population = ? AND encoder = ?"
    first = f"University hospital number 0, outpatients: condition · {encoders[0]}"
    assert {
        (row["Disease"][0], row["Tone"][0], row["Accuracy"][0])
        for row in rows(page, "subgroups")
        if row["heading"] == first
    } == {
        (condition, f"Tone {tone}", f"{accuracy:.2f}")
        for condition, tone, accuracy in warehouse.sql(query, first.split(": condition · ")).rows()
    }
    assert "highest-scoring encoders are drawn" in page.inner_text("#subgroups")
