import json
import random

import polars as pl
import pytest

from dermhouse.errors import DermhouseError
from dermhouse.ingest import read_cohort

ALWAYS = {"image_id", "source_row", "extra", "path", "sha256", "file_size", "file_mtime"}


def read(mapping=frozendict(), **columns):
    ids = [f"i{row}" for row in range(len(next(iter(columns.values()))))]
    return read_cohort(pl.DataFrame({"image_id": ids} | columns), name="clinic", mapping=mapping)


@pytest.mark.parametrize(
    ("field", "result", "spellings"),
    [
        (
            "fitzpatrick",
            3,
            ["3", "3.0", "3,0", "III", "iii", "FST 3", "Type III", "fst3", "FST-3", "Fitzpatrick type 3"],
        ),
        ("fitzpatrick", 4, ["IV", "skin type iv"]),
        ("fitzpatrick", None, ["-1", "-1.0", "unknown", "N/A", "NONE_IDENTIFIED", "?", "34", " "]),
        ("tone_group", "III-IV", ["34", "34.0", "III-IV", "iii – iv", "3/4", "FST 3-4", "4", "III_IV"]),
        ("tone_group", "I-II", ["12", "I-II", "II"]),
        ("monk", 10, ["10", "10.0", "MST 10", "monk-10"]),
        ("malignant", True, ["yes", "Y", "TRUE", "1", "1.0", "Malignant"]),
        ("malignant", False, ["no", "N", "false", "0", "benign", "non-malignant"]),
        ("malignant", None, ["-1", "indeterminate", "unknown"]),
        ("sex", "female", ["F", "FEMALE", "woman"]),
        ("age", 1.5, ["1.5", "1,5", "1.5 years", "18 months"]),
        ("modality", "dermoscopic", ["Dermoscopy", "DERMATOSCOPIC"]),
        ("modality", "total body", ["Total  Body"]),
        ("site", "st mary's", ["St Mary's", " ST  MARY'S. "]),
        ("category", "vascular_purpuric", ["Vascular purpuric", "vascular/purpuric"]),
        ("patient_id", "P 1", ["p 1", "P  1 "]),
        ("patient_id", None, ["unknown", "N/A", "-"]),
    ],
)
def test_values_as_people_type_them(field, result, spellings):
    cohort = read(**{field: spellings})
    name = field if field in cohort.rows else f"given_{field}"
    assert cohort.rows[name].to_list() == [result] * len(spellings)
    assert cohort.problems.is_empty()


@pytest.mark.parametrize(
    ("field", "spellings"),
    [
        ("fitzpatrick", ["0", "7", "II-III", "3.5", "1.2", "VII", "IIII", "dark", "2026-03-04", "-3"]),
        ("monk", ["0", "11", "A"]),
        ("age", ["999", "40-49", "-5", "inf"]),
        ("sex", ["1", "2"]),
        ("patient_id", ["1.23457E+18"]),
    ],
)
def test_a_value_that_cannot_be_read_is_named_and_kept(field, spellings):
    cohort = read(**{field: spellings})
    assert cohort.rows[field].count() == 0
    assert [json.loads(extra) for extra in cohort.rows["extra"]] == [{field: text} for text in spellings]
    for row, (text, reason) in enumerate(zip(spellings, cohort.problems["reason"], strict=True), 1):
        assert reason.startswith(f"Row {row}: column '{field}' has '{text}'")


def test_a_type_outside_its_tone_group_is_a_problem():
    cohort = read(fitzpatrick=["2", "2", None, None], tone_group=["I-II", "V-VI", "56", None])
    assert cohort.rows.select("fitzpatrick", "tone_group", "fitzpatrick_origin").rows() == [
        (2, "I-II", "dataset"),
        (None, None, None),
        (None, "V-VI", "dataset"),
        (None, None, None),
    ]
    assert set(cohort.problems["image_id"]) == {"i1"}


def test_only_the_fields_that_the_source_has():
    cohort = read(condition=["BCC"])
    assert set(cohort.rows.columns) == ALWAYS | {"source_label"}
    assert "each image counts as a different person" in cohort.notes[0]
    assert read(source_label=["a"], condition=["b"]).rows.select("source_label", "given_condition").row(0) == ("a", "b")


@pytest.mark.parametrize(
    "columns",
    [
        {"diagnosis": ["a"], "label": ["b"]},
        {"Diagnosis": ["a"], "condition": ["b"]},
        {"MRN": ["1"], "Subject": ["2"]},
        {"Skin tone": ["9"]},
    ],
)
def test_a_doubt_is_a_question(columns):
    with pytest.raises(DermhouseError, match=r"\?.*--map"):
        read(**columns)


def test_map_settles_it():
    rows = read({"condition": "LABEL", "age": ""}, diagnosis=["a"], label=["b"], age=["4"]).rows
    assert rows.select("source_label", "extra").row(0) == ("b", '{"diagnosis":"a","age":"4"}')
    for mapping, message in (({"colour": "dx"}, "no field 'colour'"), ({"sex": "gender"}, "no column 'gender'")):
        with pytest.raises(DermhouseError, match=message):
            read(mapping, dx=["a"])


@pytest.mark.parametrize(
    ("columns", "mapping"),
    [
        ({"Site": ["Left arm", "back"]}, {"body_site": "Site"}),
        ({"Site": ["Leeds", "York"]}, {"site": "Site"}),
        ({"Site": ["scalp"], "Hospital": ["York"]}, {"body_site": "Site", "site": "Hospital"}),
        ({"Age (years)": ["4"], "Malignant?": ["y"]}, {"age": "Age (years)", "malignant": "Malignant?"}),
        ({"Age (months)": ["4"], "ID": ["1"]}, {}),
    ],
)
def test_column_names(columns, mapping):
    assert read(**columns).mapping == {"image_id": "image_id"} | mapping


def test_a_row_of_totals_is_no_image():
    cohort = read(image_id=["a", "Total"])
    assert (cohort.rows["image_id"].to_list(), cohort.problems.height) == (["a"], 1)


def test_repeated_and_missing_ids():
    cohort = read(
        image_id=["a", "a", "b", "b", None, "c"], patient=list("112345"), dx=["nv", "nv", "nv", "mel", "nv", "nv"]
    )
    assert cohort.rows.select("image_id", "source_row").rows() == [("a", 1), ("c", 6)]
    assert sorted((reason[:5], image, patient) for image, patient, reason in cohort.problems.drop("field").rows()) == [
        ("Row 2", "a", "1"),
        ("Row 3", "b", "2"),
        ("Row 4", "b", "3"),
        ("Row 5", None, "4"),
    ]


@pytest.mark.parametrize("seed", range(8))
def test_every_row_is_kept_or_reported_whatever_the_order(seed):
    rng = random.Random(seed)
    files = [None, "a.jpg", "p1/b.jpg", "p2/b.jpg", "c.jpg", "c.png", "d.1", "d.2", *(f"{n}.jpg" for n in range(12))]
    rows = [(rng.choice(files), rng.choice(["P1", "p1", "P2"]), rng.choice(["1", "I", "V"])) for _ in range(25)]
    first, second = (
        read_cohort(pl.DataFrame(order, schema=["file", "patient", "fst"], orient="row"), name="clinic")
        for order in (rows, rng.sample(rows, len(rows)))
    )
    assert first.rows["image_id"].is_unique().all()
    assert first.rows.height + first.problems.height == len(rows)
    assert first.rows.drop("source_row").sort("image_id").equals(second.rows.drop("source_row").sort("image_id"))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_an_export_loads_again(write, tmp_path, suffix):
    write("clinic/p1/IMG.jpg"), write("clinic/p2/IMG.jpg")
    sheet = "file,patient,dx,fst,note\np1/IMG.jpg,007,BCC,34,itchy\np2/IMG.jpg,8,nv,dark,\nlost.jpg,9,nv,2,"
    rows = read_cohort(write("clinic/sheet.csv", sheet)).rows
    export = rows.with_columns(cohort=pl.lit("clinic"), group_id=1, condition=pl.lit("mine"), malignant=True)
    getattr(export, f"write_{suffix}")(path := write(f"exports/images.{suffix}"))
    again = read_cohort(path).rows
    same = [name for name in rows.columns if name not in ("file_name", "source_row")]
    assert again.select(same).equals(rows.select(same))
    assert again.select("given_condition", "given_malignant").row(0) == ("mine", True)
