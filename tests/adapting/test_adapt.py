import pickle
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

from dermhouse import DermhouseError
from dermhouse.analysis.calibration import Calibration, cross_calibrated
from dermhouse.commands import model_file
from tests.making import add, cohort, dermhouse, vectors_for

SKEWED = ["psoriasis"] * 8 + ["melanoma", "eczema"]


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.safetensors"


@pytest.mark.parametrize(("target", "shots"), [("condition", None), ("malignant", None), ("condition", 5)])
def test_the_score_is_that_of_analyze(warehouse, model, target, shots):
    add(warehouse, "clinic", cohort())
    adapted = warehouse.adapt(model, cohort="clinic", encoder="e", target=target, shots=shots)
    assert warehouse.sql("FROM analyses").is_empty()
    warehouse.analyze()
    query = """
        SELECT method, balanced_accuracy, ci_low, ci_high FROM adaptation
        WHERE target = ? AND shots IS NOT DISTINCT FROM ?
    """
    assert adapted.scores[-1] == warehouse.sql(query, [target, shots]).row(0)


@pytest.mark.parametrize(("target", "shots"), [("condition", None), ("malignant", None), ("condition", 20)])
def test_what_it_reports_holds_for_new_patients(warehouse, model, target, shots):
    """One class is eight times as common as the others, which a class-balanced probe alone would not know."""
    add(warehouse, "clinic", cohort(900, conditions=SKEWED), signal=0.6)
    adapted = warehouse.adapt(model, cohort="clinic", encoder="e", target=target, shots=shots)
    new = cohort(5000, seed=1, conditions=SKEWED)
    x, saved = vectors_for(new, signal=0.6, seed=1)[1], model_file.load(model)
    truth = new["condition"] if target == "condition" else (new["condition"] == "melanoma").cast(pl.String)
    labels = np.searchsorted(saved.classes, truth.to_list())
    balanced = saved.head.probabilities(x)
    calibrated = saved.calibrator(balanced)

    assert calibrated.mean(axis=0) == pytest.approx(np.bincount(labels) / len(labels), abs=0.03)
    assert Calibration.of(calibrated, labels).error < 0.035
    assert balanced.mean(axis=0).max() < 0.7
    assert Calibration.of(calibrated, labels).brier == pytest.approx(adapted.calibration.brier, abs=0.03)
    overall = adapted.subgroups.row(0, named=True)
    assert (overall["tone_group"], overall["category"], overall["n_groups"]) == ("all", "all", 900)
    assert np.mean(calibrated.argmax(axis=1) == labels) == pytest.approx(overall["accuracy"], abs=0.03)
    assert 0.003 < saved.familiarity.flags(x).mean() < 0.025
    assert saved.familiarity.flags(3 * x).mean() > 0.95


def test_no_fold_is_calibrated_by_its_own_labels():
    rng = np.random.default_rng(0)
    probabilities, labels, folds = (
        softmax(rng.normal(size=(200, 3)), axis=1),
        rng.integers(3, size=200),
        np.arange(200) % 5,
    )
    before = cross_calibrated(probabilities, labels, folds)
    after = cross_calibrated(probabilities, np.where(folds == 0, 0, labels), folds)
    assert np.array_equal(before[folds == 0], after[folds == 0])
    assert not np.allclose(before[folds == 1], after[folds == 1], atol=0.01)


def test_calibration_error_of_exact_and_of_overconfident_probabilities():
    rng = np.random.default_rng(0)
    exact = softmax(2 * rng.normal(size=(400, 3)), axis=1)
    measured = [Calibration.of(exact, rng.multinomial(1, exact).argmax(axis=1)) for _ in range(200)]
    assert np.mean([each.error for each in measured]) == pytest.approx(measured[0].error_by_chance, rel=0.06)
    assert Calibration.of(np.tile([1.0, 0], (100, 1)), np.arange(100) % 2) == (0.5, 0, 1)


def test_the_command_prints_subgroups_and_what_it_left_out(warehouse, model):
    rare = cohort(4, prefix="r", conditions=["psoriasis"])
    add(warehouse, "clinic", pl.concat([cohort(), rare]))
    done = dermhouse(warehouse.path, "adapt", "-c", "clinic", "-e", "e", "-o", model)
    cells = [line.split()[:2] for line in done.stdout.splitlines()]
    assert all(
        cell in cells for cell in (["all", "all"], ["V-VI", "all"], ["all", "infectious"], ["I-II", "neoplastic"])
    )
    assert "Calibration error" in done.stdout
    assert "can never answer psoriasis" in done.stderr
    assert done.stderr.count("no medical device") == 1
    assert not any(word in model.read_bytes() for word in (b"-pat-", b"-img-"))
    with pytest.raises(DermhouseError, match="imported vectors"):
        warehouse.predict(model, __file__)


def test_one_cohort_of_a_pooled_source_is_fitted_alone(warehouse, model):
    add(warehouse, "a", cohort(60, prefix="a"))
    add(warehouse, "b", cohort(80, prefix="b"))
    warehouse.analyze(source=["a", "b"])
    before = warehouse.sql("FROM adaptation")
    sizes = [warehouse.adapt(model, cohort=name, encoder="e").n_groups for name in ("a", "b", "source")]
    assert sizes == [60, 80, 140]
    assert warehouse.sql("FROM adaptation").equals(before)
    with pytest.raises(DermhouseError, match="Use -c source"):
        warehouse.adapt(model, cohort="a", encoder="e", method="lora")


def test_mistakes(warehouse, model):
    add(warehouse, "clinic", cohort())
    add(warehouse, "tiny", cohort(8, prefix="t"))
    for message, options in {
        "Did you mean clinic": {"cohort": "clinc"},
        "no encoder": {"encoder": "f"},
        "too few groups": {"cohort": "tiny"},
        "no class has 500 groups": {"shots": 500},
        "--shots must be at least 1": {"shots": 0},
        "--epochs goes with --method lora": {"epochs": 2},
        "--shots goes with --method probe": {"shots": 2, "method": "lora"},
        "were imported": {"method": "lora"},
        "a folder that exists": {"path": model / "model"},
        "the warehouse": {"path": warehouse.path / "warehouse.duckdb"},
    }.items():
        with pytest.raises(DermhouseError, match=message):
            warehouse.adapt(**{"path": model, "cohort": "clinic", "encoder": "e"} | options)
    assert not model.exists()
    warehouse.adapt(model, cohort="clinic", encoder="e")
    for content in (model.read_bytes()[:-9], pickle.dumps({}), b""):
        model.write_bytes(content)
        with pytest.raises(DermhouseError, match="not a model"):
            warehouse.predict(model, __file__)


def test_these_commands_cost_the_others_no_imports():
    code = "import sys, dermhouse.cli, dermhouse.commands; print(*{'torch', 'polars', 'numpy'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
