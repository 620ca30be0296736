"""Imported predictions, whose right answers can be set exactly."""

import polars as pl
import pytest

from dermhouse import DermhouseError
from tests.making import dermhouse

OTHER = {"melanoma": "nevus", "basal cell carcinoma": "nevus", "nevus": "melanoma", "seborrheic keratosis": "melanoma"}
CANCERS = ("melanoma", "basal cell carcinoma")


def audit(warehouse, cells, *, target="condition"):
    """Each cell is tone, condition, patients and how many of them get the right answer."""
    rows = pl.DataFrame(
        [(tone, name, name if i < right else OTHER[name]) for tone, name, n, right in cells for i in range(n)],
        schema=["tone_group", "condition", "predicted"],
        orient="row",
    ).with_row_index("image_id")
    if target == "malignant":
        rows = rows.with_columns(pl.col("predicted").is_in(CANCERS))
    warehouse.ingest(rows.drop("predicted"), cohort="clinic")
    rows.select("image_id", "predicted").write_csv(answers := warehouse.path.parent / "answers.csv")
    dermhouse(warehouse.path, "import-predictions", answers, "--model", "vendor", "-c", "clinic", "--target", target)
    return dict(warehouse.sql("SELECT component, estimate FROM gap_decomposition").rows())


def test_a_gap_through_disease_mix_lands_there(warehouse):
    parts = audit(
        warehouse,
        [
            ("I-II", "nevus", 160, 144),
            ("I-II", "melanoma", 40, 20),
            ("V-VI", "nevus", 40, 36),
            ("V-VI", "melanoma", 160, 80),
        ],
    )
    assert parts == pytest.approx({"total": -0.24, "disease_mix": -0.24, "within_disease": 0, "unshared": 0})
    [gap] = warehouse.sql("FROM tone_gap").to_dicts()
    assert (gap["protocol"], gap["encoder"], gap["worst_group"]) == ("strict", "model:vendor", "V-VI")
    assert (gap["gap"], gap["dark_minus_light"]) == pytest.approx((0.24, 0))
    assert f"was not detected; one under {gap['detectable_gap']:.2f}" in str(warehouse.finding())


def test_a_gap_through_tone_lands_within_disease_and_one_sided_diseases_are_unshared(warehouse):
    cells = [
        ("I-II", "nevus", 100, 90),
        ("I-II", "melanoma", 100, 70),
        ("V-VI", "nevus", 100, 70),
        ("V-VI", "melanoma", 100, 50),
    ]
    parts = audit(warehouse, [*cells, ("V-VI", "seborrheic keratosis", 100, 0)])
    assert parts == pytest.approx({"total": -0.4, "disease_mix": 0, "within_disease": -0.2, "unshared": -0.2})
    assert "tone V-VI is associated with lower condition accuracy than I-II" in str(warehouse.finding())


def test_missed_cancers_are_reported_though_accuracy_is_higher(warehouse):
    cells = [
        ("I-II", "melanoma", 300, 210),
        ("I-II", "nevus", 200, 190),
        ("V-VI", "melanoma", 60, 24),
        ("V-VI", "nevus", 440, 418),
    ]
    assert audit(warehouse, cells, target="malignant")["total"] == pytest.approx(0.084)
    assert (
        warehouse.finding().tone[0].startswith("On clinic, model:vendor misses more cancers on tone V-VI than on I-II")
    )
    assert "Overall accuracy hides this: it is 0.08 higher on V-VI" in warehouse.finding().tone[0]
    scores = warehouse.sql("SELECT sensitivity, auroc FROM malignancy_scores WHERE tone_group = 'V-VI'")
    assert scores.rows() == [(pytest.approx(0.4), None)]


def test_without_shared_conditions_the_level_used_is_named(warehouse):
    cells = [
        ("I-II", "basal cell carcinoma", 80, 76),
        ("I-II", "nevus", 20, 18),
        ("V-VI", "melanoma", 80, 40),
        ("V-VI", "nevus", 20, 18),
    ]
    audit(warehouse, cells, target="malignant")
    assert warehouse.sql("SELECT strata FROM tone_gap").item() == "category"
    assert "differing conditions may explain it" in warehouse.finding().tone[0]


def test_too_few_dark_patients_is_said_first_and_the_next_tone_is_contrasted(warehouse):
    sizes = {"I-II": 40, "III-IV": 40, "V-VI": 6}
    audit(warehouse, [(tone, name, n, n) for tone, n in sizes.items() for name in ("nevus", "melanoma")])
    first, second = warehouse.finding().tone
    assert first == "On clinic, tone V-VI has too few groups to assess (12 of the 30 needed)."
    assert "between tones III-IV and I-II was not detected; one under 0.05" in second  # flawless, yet not certain


def test_answers_in_other_spellings_are_right_and_their_probabilities_pool(warehouse):
    ids = [f"i{i}" for i in range(24)]
    warehouse.ingest(pl.DataFrame({"image_id": ids, "condition": ["Basal-Cell-Carcinoma", "NEV"] * 12}), cohort="c")
    answers = pl.DataFrame(
        {
            "image_id": ids,
            "predicted": ["bcc", "nv"] * 12,
            "p_bcc": [0.8, 0.1] * 12,
            "p_nv": [0.1, 0.5] * 12,
            "p_nevus": [0.1, 0.4] * 12,
        }
    )
    warehouse.import_predictions(answers, model="m", cohort="c")
    assert warehouse.sql("SELECT balanced_accuracy FROM probe_scores").item() == 1
    pooled = warehouse.sql("SELECT probabilities[truth] FROM predictions WHERE image_id = 'i1'").item()
    assert pooled == pytest.approx(0.9)

    warehouse.import_predictions(answers[:6].select("image_id", predicted=pl.lit("melanoma")), model="m", cohort="c")
    assert warehouse.sql("SELECT balanced_accuracy FROM probe_scores").item() == 0.75
    with pytest.raises(DermhouseError, match="--target"):
        warehouse.import_predictions(answers.select("image_id", predicted=pl.lit("1")), model="m", cohort="c")
