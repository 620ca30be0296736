"""The strict protocol's views, against values worked out by other means."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import binomtest, norm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dermhouse import DermhouseError, Warehouse
from dermhouse.analysis import purity
from dermhouse.commands import workers
from tests.making import add, cohort, dermhouse, vectors_for

RESULTS = [
    "predictions",
    "neighbors",
    "probe_scores",
    "purity_scores",
    "adaptation",
    "tone_gap",
    "tone_gap_by_class",
    "subgroup_performance",
    "malignancy_scores",
    "gap_decomposition",
    "transfer",
    "encoder_comparison",
    "generalization_gap",
    "lift_correlation",
]
OF_CLINIC = "encoder = 'good' AND population = 'clinic'"


def build(folder, *, shuffled):
    home = cohort(200, prefix="h", seed=1)
    clinic = cohort(300, seed=2, conditions=["melanoma", "nevus", "nevus", "eczema", "psoriasis"])
    clinic = clinic.with_columns(
        pl.when(pl.col("patient_id") < "c-pat-00004").then(pl.lit("acne")).otherwise("condition").alias("condition"),
        pl.when(pl.col("patient_id") < "c-pat-00290").then("tone_group"),
        smoker=pl.col("patient_id").str.slice(-1) < "3",
    )
    warehouse, order = Warehouse(folder, progress=False), -1 if shuffled else 1
    for name, rows in [("source", home), ("clinic", clinic)][::order]:
        warehouse.ingest(rows.sample(fraction=1, shuffle=shuffled, seed=0), cohort=name)
        for encoder, signal in [("good", 1.0), ("fair", 0.6), ("poor", 0.1)][::order]:
            ids, x = vectors_for(rows, signal=signal, seed=len(name))
            keep = slice(30, None) if encoder == "fair" else slice(None)
            warehouse.import_embeddings((ids[keep][::order], x[keep][::order]), encoder=encoder, cohort=name)
    warehouse.analyze()
    return warehouse


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return build(tmp_path_factory.mktemp("study"), shuffled=False)


def one(warehouse, query):
    [row] = warehouse.sql(query).to_dicts()
    return row


def test_the_order_of_rows_and_cohorts_changes_no_result(study, tmp_path):
    other = build(tmp_path, shuffled=True)
    for view in RESULTS:
        ours, theirs = (each.sql(f"FROM {view} ORDER BY ALL") for each in (study, other))
        assert ours.height, view
        assert_frame_equal(ours, theirs, rel_tol=1e-12, abs_tol=1e-12)


def test_a_folds_predictions_are_scikit_learns_at_the_chosen_c(study):
    rows = study.sql(f"FROM predictions WHERE {OF_CLINIC} AND target = 'condition' ORDER BY image_id")
    x, images = study.vectors("good", "cohort = 'clinic' AND condition <> 'acne'")
    assert images["image_id"].to_list() == rows["image_id"].to_list()
    test, truth = (rows["fold"] == 2).to_numpy(), rows["truth"].to_numpy()
    classifier = LogisticRegression(alpha=1 / rows["c"].to_numpy()[test][0], class_weight="balanced", tol=1e-8)
    expected = make_pipeline(StandardScaler(), classifier).fit(x[~test], truth[~test]).predict_proba(x[test])
    np.testing.assert_allclose(rows["confidence"].to_numpy()[test], expected.max(axis=1), atol=0.02)


def test_scores_follow_from_the_predictions_and_small_classes_are_listed(study):
    rows = study.sql(f"FROM scored_images WHERE {OF_CLINIC} AND target = 'condition'")
    score = one(study, f"FROM probe_scores WHERE {OF_CLINIC} AND target = 'condition'")
    assert score["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(rows["truth"], rows["predicted"]))
    assert score["above_chance"] == pytest.approx((score["balanced_accuracy"] - 1 / 4) / (3 / 4))
    assert (score["n_groups"], score["n_classes"]) == (296, 4)
    assert score["ci_low"] < score["balanced_accuracy"] < score["ci_high"]
    unscored = one(study, f"FROM unscored_classes WHERE {OF_CLINIC} AND target = 'condition'")
    assert (unscored["class"], unscored["n_groups"]) == ("acne", 4)


def test_no_patient_is_in_two_folds_or_their_own_neighbour(study):
    folds = "SELECT count(DISTINCT fold) AS n FROM scored_images GROUP BY encoder, target, patient_id"
    assert study.sql(folds)["n"].max() == 1
    pairs = study.sql(
        """
        SELECT own.patient_id = other.patient_id AS same_patient, own.condition = other.condition AS alike
        FROM neighbors JOIN images AS own USING (cohort, image_id)
        JOIN images AS other ON (other.cohort, other.image_id) = (neighbor_cohort, neighbor_id)
        WHERE encoder = 'good' AND population = 'clinic' AND target = 'condition'
        """
    )
    assert not pairs["same_patient"].any()
    score = one(study, f"FROM purity_scores WHERE {OF_CLINIC} AND target = 'condition'")
    assert score["purity"] == pytest.approx(pairs["alike"].mean())
    assert score["lift_common_width"] == pytest.approx(score["lift"], abs=0.002)  # 16 features need no reduction


def test_malignancy_scores_are_scikit_learns(study):
    rows = study.sql(
        f"SELECT *, probabilities['true'] AS risk FROM scored_images WHERE {OF_CLINIC} AND target = 'malignant'"
    )
    scores = {row["tone_group"]: row for row in study.sql(f"FROM malignancy_scores WHERE {OF_CLINIC}").to_dicts()}
    assert scores.keys() == {"all", "I-II", "III-IV", "V-VI", None}
    for tone, part in {"all": rows, "V-VI": rows.filter(tone_group="V-VI")}.items():
        truth, guess = part["truth"] == "true", part["predicted"] == "true"
        expected = roc_auc_score(truth, part["risk"]), recall_score(truth, guess), recall_score(~truth, ~guess)
        assert [scores[tone][name] for name in ("auroc", "sensitivity", "specificity")] == pytest.approx(expected)


def test_the_tone_gap_is_mantel_haenszels_and_its_tests_are_holms(study):
    cells = study.sql(
        f"""
        SELECT count(*) FILTER (tone_group = 'V-VI') AS d, count(*) FILTER (tone_group = 'I-II') AS l,
            avg(correct::INT) FILTER (tone_group = 'V-VI') - avg(correct::INT) FILTER (tone_group = 'I-II') AS gap
        FROM scored_images WHERE {OF_CLINIC} AND target = 'malignant' GROUP BY condition HAVING d * l > 0
        """
    )
    gap = one(study, f"FROM tone_gap WHERE {OF_CLINIC} AND target = 'malignant'")
    weights = cells["d"] * cells["l"] / (cells["d"] + cells["l"])
    assert gap["dark_minus_light"] == pytest.approx(np.average(cells["gap"], weights=weights))
    assert gap["p_value"] == pytest.approx(
        2 * norm.sf(abs(gap["dark_minus_light"]) * 2.8 / gap["detectable_gap"]), abs=1e-6
    )
    assert (gap["dark"], gap["light"], gap["strata"]) == ("V-VI", "I-II", "condition")
    assert gap["balanced_refit_low"] < gap["balanced_refit_gap"] < gap["balanced_refit_high"]

    classes = study.sql(f"FROM tone_gap_by_class WHERE {OF_CLINIC} AND target = 'condition' ORDER BY p_unadjusted")
    holm = np.maximum.accumulate(np.minimum(classes["p_unadjusted"].to_numpy() * [4, 3, 2, 1], 1))
    assert classes["p_value"].to_list() == pytest.approx(holm)
    assert (
        study.sql(f"SELECT measure FROM tone_gap_by_class WHERE {OF_CLINIC} AND target = 'malignant'")[0, 0]
        == "sensitivity"
    )


def test_any_slice_comes_from_the_macro(study):
    probe = f"{OF_CLINIC} AND target = 'malignant'"
    slices = study.sql(f"FROM slice_scores('scored_images', {{sex: sex, smoker: extra->>'smoker'}}) WHERE {probe}")
    rows = study.sql(f"FROM scored_images WHERE {probe} AND sex = 'male' AND (extra->>'smoker') = 'true'")
    [cell] = slices.filter(sex="male", smoker="true").to_dicts()
    assert slices.height == 4
    assert cell["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(rows["truth"], rows["predicted"]))
    assert (cell["accuracy"], cell["n_groups"]) == (
        pytest.approx(rows["correct"].mean()),
        rows["patient_id"].n_unique(),
    )


@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("right", [0, 4, 5])
def test_more_photographs_of_the_same_five_patients_do_not_narrow_wilsons_interval(study, copies, right):
    cell = one(
        study,
        f"""
        WITH answers AS (
            SELECT 'p' AS protocol, 'e' AS encoder, 'p' AS population, 'condition' AS target, patient AS group_id,
                'a' AS truth, if(patient < {right}, 'a', 'b') AS predicted
            FROM range(5) AS patients(patient), range({copies})
        )
        FROM slice_scores('answers', {{everyone: true}})
        """,
    )
    wilson = binomtest(right, 5).proportion_ci(method="wilson")
    assert [cell["accuracy_low"], cell["accuracy_high"]] == pytest.approx([wilson.low, wilson.high], abs=1e-4)
    assert cell["thin"]
    assert cell["sensitivity"] is None


def test_thin_cells_and_unknown_tone_are_rows(study):
    cells = study.sql(f"FROM subgroup_performance WHERE {OF_CLINIC} AND target = 'category'")
    assert cells["n_images"].sum() == study.sql("SELECT count(*) FROM images WHERE cohort = 'clinic'").item()
    assert cells.filter(pl.col("tone_group").is_null())["thin"].to_list() == [True, True]
    assert cells["thin"].to_list() == (cells["n_groups"] < 20).to_list()


def test_transfer_puts_unseen_diseases_under_unfamiliar_and_its_parts_sum(study):
    rows = study.sql(f"FROM transfer WHERE {OF_CLINIC} AND trained_on = 'source' AND target = 'condition'")
    parts = dict(rows.select("component", "estimate").rows())
    unseen = study.sql(
        "SELECT avg((condition IN ('acne', 'psoriasis'))::INT) FROM images WHERE cohort = 'clinic'"
    ).item()
    at_home = study.sql(
        "SELECT avg(correct::INT) FROM scored_images WHERE (encoder, cohort, target) = ('good', 'source', 'condition')"
    ).item()
    accuracy = rows["accuracy"][0]
    assert parts["total"] == pytest.approx(accuracy - at_home)
    assert parts["unfamiliar"] == pytest.approx(-unseen * accuracy / (1 - unseen))
    assert sum(parts.values()) == pytest.approx(2 * parts["total"])
    assert abs(parts["tone_mix"]) < 0.03
    assert abs(parts["residual"]) < 0.1


def test_few_shot_curves_rise_towards_the_probe(study):
    curve = dict(
        study.sql(f"SELECT shots, balanced_accuracy FROM adaptation WHERE {OF_CLINIC} AND target = 'condition'").rows()
    )
    assert curve.keys() == {None, 1, 5, 10, 20, 50}
    assert curve[1] < curve[10] < curve[None] + 0.03
    assert curve[50] == pytest.approx(curve[None], abs=0.05)


def test_encoders_are_compared_on_the_images_that_both_have(study):
    scores = {
        row["encoder"]: row
        for row in study.sql("FROM probe_scores WHERE population = 'source' AND target = 'condition'").to_dicts()
    }
    pairs = "FROM encoder_comparison WHERE population = 'source' AND target = 'condition' AND "
    same = one(study, pairs + "encoder_a = 'good'")
    assert same["difference"] == pytest.approx(
        scores["good"]["balanced_accuracy"] - scores["poor"]["balanced_accuracy"]
    )
    assert same["ci_low"] > 0
    assert one(study, pairs + "encoder_b = 'good'")["n_images"] == scores["good"]["n_images"] - 30
    assert "On clinic, good has a higher balanced accuracy on condition than " in str(study.finding())


def test_lift_correlation_is_pearsons(study):
    lifts = study.sql("SELECT lift FROM purity_scores WHERE population = 'clinic' AND target = 'condition'")
    probes = study.sql("SELECT balanced_accuracy FROM probe_scores WHERE population = 'clinic' AND target = 'category'")
    row = one(study, "FROM lift_correlation WHERE population = 'clinic'")
    assert (row["r"], row["n_encoders"]) == (pytest.approx(np.corrcoef(lifts[:, 0], probes[:, 0])[0, 1]), 3)


def test_a_named_population_is_analysed_as_a_cohort_of_its_rows_would_be(warehouse, tmp_path):
    rows = cohort(240)
    ids, x = vectors_for(rows)
    add(warehouse, "c", rows)
    dermhouse(warehouse.path, "analyze", "--population", "women", "--where", "sex = 'female' -- only")
    alone = Warehouse(tmp_path / "alone", progress=False)
    alone.ingest(rows.filter(sex="female"), cohort="c")
    alone.import_embeddings((ids, x), encoder="e", cohort="c")
    alone.analyze()
    for view in ("probe_scores", "purity_scores", "tone_gap", "adaptation"):
        ours = warehouse.sql(f"SELECT * EXCLUDE (population) FROM {view} WHERE population = 'women'")
        assert_frame_equal(ours, alone.sql(f"SELECT * EXCLUDE (population) FROM {view}"))
    assert warehouse.analyze(population="women").computed == 0


@pytest.mark.parametrize("where", ["sx = 1", "true; DROP TABLE cohorts", "sex = 'nobody'"])
def test_a_bad_population_is_refused(warehouse, where):
    add(warehouse, "c", cohort(20))
    with pytest.raises(DermhouseError, match="condition"):
        warehouse.analyze(population="p", where=where)
    assert warehouse.sql("SELECT population FROM populations").rows() == [("c",)]


@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_what_cannot_run_says_why_and_the_rest_goes_on(warehouse, protocol):
    add(warehouse, "toneless", cohort(100).drop("tone_group"))
    add(warehouse, "moles", cohort(60, conditions=["nevus"]))
    add(warehouse, "tiny", cohort(4))
    add(
        warehouse,
        "lumped",
        cohort(80).with_columns(
            pl.when(pl.col("patient_id") < "c-pat-00020").then(pl.lit("0")).otherwise("patient_id").alias("patient_id")
        ),
    )
    warehouse.ingest(cohort(30), cohort="unembedded")
    notes = dermhouse(warehouse.path, "analyze", "--protocol", protocol).stderr.splitlines()
    for name, reason in {
        "toneless": "no tone",
        "moles": "only one class",
        "tiny": "too few",
        "unembedded": "no vectors",
        "lumped": "one group holds",
    }.items():
        assert any(line.strip().startswith(name) and reason in line for line in notes), (name, notes)
    assert warehouse.sql("SELECT count(*) FROM probe_scores WHERE population = 'toneless'").item() == 3


def test_past_the_limit_purity_samples_its_queries_and_says_so(warehouse, monkeypatch):
    monkeypatch.setattr(workers, "FAISS_NEEDS_ITS_OWN_PROCESS", False)
    rows = cohort(600)
    add(warehouse, "exact", rows)
    warehouse.analyze()
    monkeypatch.setattr(purity, "EXACT_UP_TO", 1000)
    monkeypatch.setattr(purity, "SAMPLED_QUERIES", 500)
    add(warehouse, "sampled", rows)
    warehouse.analyze()
    exact, sampled = warehouse.sql("FROM purity_scores WHERE target = 'condition'").to_dicts()
    assert (exact["method"], exact["n_images"], sampled["method"]) == ("exact", rows.height, "sampled")
    assert 400 < sampled["n_images"] < 600
    assert sampled["ci_low"] < exact["lift"] < sampled["ci_high"]
