from collections import Counter

import polars as pl
import pytest

from dermhouse.errors import DermhouseError
from dermhouse.ingest import read_vocabulary, resolve_labels
from dermhouse.ingest.spelling import fold
from dermhouse.ingest.values import CATEGORIES
from dermhouse.ingest.vocabulary import VOCABULARY


def meanings(*labels, overrides=None):
    return resolve_labels(labels, overrides).drop("label").rows()


@pytest.mark.parametrize(
    ("labels", "condition", "malignant"),
    [
        (["bcc", "BCC", "basal-cell-carcinoma-nodular", "Basal_Cell  Carcinoma"], "basal cell carcinoma", True),
        (["nv", "NEV", "melanocytic-nevi", "Nevus", "blue-nevus"], "melanocytic nevus", False),
        (["bkl", "SEK", "seborrheic-keratosis", "solar lentigo", "SK/ISK"], "benign keratosis", False),
        (["MEL", "Melanoma, NOS", "lentigo maligna", "nodular-melanoma-(nm)"], "melanoma", True),
        (["AK", "ACK", "Solar or actinic keratosis"], "actinic keratosis", False),
        (["akiec"], "actinic keratosis", None),
        (["lentigo NOS"], "lentigo", False),
        (["café-au-lait macule"], "cafe-au-lait macule", False),
        (["unknown", "n/a", "UNK", "Remove from labeling tool"], None, None),
    ],
)
def test_one_disease_is_one_condition(labels, condition, malignant):
    assert resolve_labels(labels).select("condition", "malignant").rows() == [(condition, malignant)] * len(labels)


def test_the_data_file_is_consistent():
    table = pl.read_csv(VOCABULARY, comment_prefix="#")
    conditions = table["condition"].unique().to_list()
    assert resolve_labels(conditions)["condition"].to_list() == conditions
    assert table.n_unique(["condition", "category"]) == len(conditions)
    assert set(table["category"].drop_nulls()) == set(CATEGORIES)
    assert set(table["malignant"]) == {"yes", "no", None}
    assert set(table.filter(malignant="yes")["category"]) == {"neoplastic"}
    labels = conditions + table["synonyms"].drop_nulls().str.split("|").explode().to_list()
    assert [label for label, count in Counter(map(fold, labels)).items() if count > 1] == []


def test_unknown_labels_share_a_spelling_whatever_their_order():
    labels = ["buruli-ulcer", "Buruli  ulcer", "buruli_ulcer"]
    assert meanings(*labels) == meanings(*labels[::-1]) == [("Buruli ulcer", None, None, None)] * 3


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        (
            ["actinic keratosis,,,yes"],
            {"ACK": ("actinic keratosis", "neoplastic", True), "akiec": ("actinic keratosis", "neoplastic", True)},
        ),
        (
            ["akiec,SCC,,"],
            {
                "akiec": ("squamous cell carcinoma", "neoplastic", True),
                "AK": ("actinic keratosis", "neoplastic", False),
            },
        ),
        (
            ["Basaliom,BCC,,", "basal cell carcinoma,,Skin cancer,"],
            {"basaliom": ("basal cell carcinoma", "skin cancer", True)},
        ),
        (["melanoma,Melanom,,"], {"MEL": ("Melanom", "neoplastic", True), "melanom": ("Melanom", "neoplastic", True)}),
        (["contact dermatitis,eczema,,"], {"CD - Contact dermatitis": ("eczema", "inflammatory", False)}),
        (
            ["lentigo maligna,melanoma in situ,,", "MIS,melanoma in situ,,"],
            dict.fromkeys(["MIS", "lentigo maligna", "Melanoma in situ"], ("melanoma in situ", "neoplastic", True))
            | {"mel": ("melanoma", "neoplastic", True)},
        ),
        (
            ["BU,Buruli ulcer,infectious,no"],
            dict.fromkeys(["bu", "buruli-ulcer"], ("Buruli ulcer", "infectious", False)),
        ),
        (["BU,Buruli ulcer,,", "buruli ulcer,,infectious,"], {"BU": ("buruli ulcer", "infectious", None)}),
        (["see notes,unknown,,"], {"See notes": (None, None, None)}),
    ],
)
def test_overrides(write, edits, expected):
    for order in (edits, edits[::-1]):
        overrides = read_vocabulary(write("ours.csv", "\n".join(["Label,Condition,Category,Malignant", *order])))
        resolved = meanings(*expected, overrides=overrides)
        assert [meaning[:3] for meaning in resolved] == list(expected.values())
        assert resolved[0][3] == "user"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("label\nbcc", "at least one of"),
        ("label,malignant\nbcc,perhaps", "row 2: malignant is 'perhaps'"),
        ("label,malignant\n,yes", "row 2: the label is blank"),
        ("label,malignant\nbcc,yes\nBCC,no", "row 3: .* row 2"),
    ],
)
def test_faulty_overrides(write, table, message):
    with pytest.raises(DermhouseError, match=message):
        read_vocabulary(write("ours.csv", table))
