"""A result belongs to what it came from, and leaves the views when that changes."""

import os
import time

import polars as pl
import pytest

from tests.making import add, cohort, vectors_for
from tests.warehouse.clinic import contents, relabelled, value
from tests.warehouse.processes import succeeds


def results_by_view(warehouse, population):
    """The number of rows on a population, in every view of results."""
    query = """
        SELECT table_name FROM duckdb_columns() JOIN duckdb_views() ON table_name = view_name
        WHERE column_name = 'protocol' AND NOT starts_with(table_name, '_')
    """
    with warehouse.connect() as db:
        counts = {}
        for (view,) in db.execute(query).fetchall():
            named = [name for name in db.table(view).columns if name in ("population", "trained_on")]
            condition = " OR ".join(f"{name} = '{population}'" for name in named) or "true"
            if view == "generalization_gap":  # a row draws on two populations, and stays while one has a result
                condition = f"""
                    shift_population = '{population}' AND coalesce(shifted, shifted_condition) IS NOT NULL
                    OR tone_population = '{population}' AND coalesce(tone_gap, dark_minus_light) IS NOT NULL
                """
            counts[view] = len(db.table(view).filter(condition))
    return {view: n for view, n in counts.items() if n}


def test_a_corrected_label_leaves_no_result_in_any_view(warehouse):
    clinic, other = cohort(100), cohort(48, prefix="o", seed=1)
    for name, rows in {"c": clinic, "other": other}.items():
        add(warehouse, name, rows)
    warehouse.import_embeddings(vectors_for(clinic, seed=1), encoder="f", cohort="c")
    warehouse.analyze()
    shown = results_by_view(warehouse, "c")
    assert {"predictions", "neighbors", "probe_scores", "tone_gap", "transfer", "encoder_comparison"} <= shown.keys()
    others_files = """
        SELECT list(name ORDER BY name) FROM _files JOIN analyses ON owner = job
        WHERE population = 'other' AND analysis <> 'transfer'
    """
    files, vectors = value(warehouse, others_files).to_list(), contents(warehouse, ["embeddings"])

    benign = clinic["condition"].to_list().index("eczema")
    warehouse.ingest(clinic[benign].select("image_id", condition=pl.lit("melanoma")), cohort="c")

    assert results_by_view(warehouse, "c") == {}
    assert "stale" in succeeds(warehouse, "status").out
    assert contents(warehouse, ["embeddings"]) == vectors
    assert warehouse.analyze().computed > 0
    assert results_by_view(warehouse, "c").keys() == shown.keys()
    assert value(warehouse, others_files).to_list() == files
    assert "up to date" in succeeds(warehouse, "status").out


@pytest.mark.parametrize(
    ("change", "stale"),
    [
        ({"sex": "other"}, set()),
        ({"site": "elsewhere"}, {"tone"}),
        ({"patient_id": "c-pat-00020"}, {"probe", "purity", "few_shot", "tone"}),
    ],
)
def test_only_the_analyses_that_read_a_column_go_stale(analysed, rows, change, stale):
    analysed.ingest(pl.DataFrame({"image_id": rows["image_id"][0], **change}), cohort="c")
    assert set(analysed.sql("SELECT analysis FROM analyses WHERE status = 'stale'")["analysis"]) == stale


def test_other_vectors_retire_results_and_the_same_ones_do_not(analysed, rows):
    analysed.import_embeddings(vectors_for(rows), encoder="e", cohort="c")
    assert analysed.analyze().computed == 0
    analysed.import_embeddings(vectors_for(rows.head(1), seed=1), encoder="e", cohort="c")
    assert results_by_view(analysed, "c") == {}
    assert value(analysed, "SELECT count(*) FROM embeddings") == rows.height


def test_a_named_population_follows_the_analysts_table(analysed):
    analysed.sql("CREATE TABLE chosen AS SELECT image_id FROM images")
    analysed.analyze(population="mine", where="image_id IN (FROM chosen)")
    assert results_by_view(analysed, "mine")
    analysed.sql("DROP TABLE chosen")
    assert results_by_view(analysed, "mine") == {}
    assert results_by_view(analysed, "c")


def test_score_history_keeps_last_months_numbers(analysed, rows):
    scores = "SELECT balanced_accuracy, ci_low, ci_high FROM {} WHERE target = 'condition'"
    first = analysed.sql(scores.format("probe_scores")).rows()
    analysed.ingest(relabelled(rows), cohort="c")
    assert analysed.sql(scores.format("score_history")).rows() == first
    analysed.analyze()
    analysed.analyze()
    second = analysed.sql(scores.format("probe_scores")).rows()
    assert second != first
    assert analysed.sql(scores.format("score_history") + " ORDER BY run").rows() == first + second


def test_superseded_files_stay_for_a_day_from_when_they_were_superseded(analysed, rows):
    def age_by_a_day():
        for path in analysed.path.glob("data/*"):
            os.utime(path, (time.time() - 25 * 3600,) * 2)

    (analysed.path / "data/mine.parquet").write_text("an analyst's")
    age_by_a_day()
    files = set(analysed.path.glob("data/*"))
    analysed.ingest(relabelled(rows), cohort="c")
    analysed.ingest(relabelled(rows), cohort="c")
    assert set(analysed.path.glob("data/*")) == files
    age_by_a_day()
    analysed.ingest(relabelled(rows), cohort="c")
    used = {analysed.path / name for name in analysed.sql("FROM _files")["name"]}
    assert set(analysed.path.glob("data/*")) == used | {analysed.path / "data/mine.parquet"} < files
