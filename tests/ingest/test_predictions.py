import polars as pl
import pytest

from dermhouse.errors import DermhouseError
from dermhouse.ingest import read_predictions
from dermhouse.ingest.predictions import PROBABILITIES

CHANCES = [{"mel": 0.75, "nv": 0.25, "df": 0.0}, {"mel": 0.25, "nv": 0.5, "df": 0.25}]
ENTRIES = pl.Series([[{"key": key, "value": value} for key, value in row.items()] for row in CHANCES])


def read(target, **columns):
    rows = read_predictions(pl.DataFrame({"image_id": ["007", "b"]} | columns), target=target)
    assert rows.schema == {
        "image_id": pl.String,
        "predicted": pl.String,
        "confidence": pl.Float64,
        "probabilities": PROBABILITIES,
    }
    chances = [row and {entry["key"]: entry["value"] for entry in row} for row in rows["probabilities"].to_list()]
    return rows["predicted"].to_list(), rows["confidence"].to_list(), chances


@pytest.mark.parametrize(
    "columns",
    [
        {f"{prefix}{label}": [row[label] for row in CHANCES] for label in CHANCES[0]} | {"age": [40, 50]}
        for prefix in ("p_", "prob_", "")
    ]
    + [
        {"probabilities": CHANCES},
        {"probabilities": ENTRIES},
        {"probabilities": pl.Series(CHANCES, dtype=pl.Map(pl.String, pl.Float64))},
        {"probabilities": [str(row).replace("'", '"') for row in CHANCES]},
    ],
)
def test_probabilities_in_any_layout(columns):
    assert read("condition", predicted=["MEL", "nv"], **columns) == (["MEL", "nv"], [0.75, 0.5], CHANCES)


@pytest.mark.parametrize(
    "columns",
    [
        {"score": ["0,75", "0,125"]},
        {"p_malignant": [0.75, 0.125]},
        {"benign": [0.25, 0.875], "malignant": [0.75, 0.125]},
        {"probability": [0.75, 0.125], "malignant": [0, 1]},
    ],
)
def test_malignancy(columns):
    chances = [{"true": 0.75, "false": 0.25}, {"true": 0.125, "false": 0.875}]
    assert read("malignant", predicted=["Malignant", "0"], **columns) == (["true", "false"], [0.75, 0.875], chances)


def test_answers_alone():
    assert read("malignant", predicted=[True, False], malignant=[1, 0]) == (["true", "false"], [None] * 2, [None] * 2)
    assert read("condition", predicted=["a", "b"], score=[0.5, 1.0]) == (["a", "b"], [0.5, 1], [None] * 2)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"image_id": ["a", "a"]}, "row 1, 2: column 'image_id' has 'a'"),
        ({"predicted": ["yes", None]}, "row 2: column 'predicted' has nothing"),
        ({"predicted": ["yes", "mel"]}, "row 2: column 'predicted' has 'mel'"),
        ({"score": [0.5, 87.0]}, "row 2: column 'score' has '87'"),
        ({"p_malignant": [float("nan"), 0.5]}, "row 1: column 'p_malignant' has nothing"),
        ({"probabilities": ['{"true": 2}', "[1]"]}, "row 1, 2"),
        ({"p_mel": [0.5, 0.5]}, "give only p_malignant"),
        ({"probability": [0.7, 0.9]}, "Call it confidence"),
    ],
)
def test_faults_are_named(columns, message):
    with pytest.raises(DermhouseError, match=message):
        read("malignant", **{"predicted": ["yes", "no"]} | columns)
