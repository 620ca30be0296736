import json

import numpy as np
import polars as pl
import pytest
from PIL import Image

from dermhouse import DermhouseError
from tests.making import add, cohort, dermhouse


def test_it_is_the_cosine_among_labelled_images_of_other_groups(warehouse):
    rows = cohort()
    add(warehouse, "a", rows)
    warehouse.ingest(
        rows.with_columns(condition=pl.when(pl.int_range(pl.len()) % 2 == 0).then("condition")),
        cohort="a",
        replace=True,
    )
    x, images = warehouse.vectors("e")
    cosines = x @ x[0] / np.linalg.norm(x, axis=1) / np.linalg.norm(x[0])
    expected = images.with_columns(similarity=cosines).sort("similarity", descending=True)
    expected = expected.filter(
        pl.col("condition").is_not_null(), pl.col("group_id") != images["group_id"][0], sex="male"
    )

    arguments = ["similar", images["image_id"][0], "-e", "e", "-k", 7, "--where", "sex = 'male'", "--format", "json"]
    found = pl.DataFrame(json.loads(dermhouse(warehouse.path, *arguments).stdout))
    assert found["rank"].to_list() == list(range(1, 8))
    assert found["image_id"].to_list() == expected["image_id"].to_list()[:7]
    assert found["similarity"].to_list() == pytest.approx(expected["similarity"].to_list()[:7], abs=1e-5)


def test_a_new_file_finds_its_likeness_once_and_a_stored_file_is_its_id(clinic, encoder, photos, tmp_path):
    clinic.ingest(photos[1], cohort="copies", images=photos[0])
    stored = photos[0] / "photo-010.png"
    Image.open(stored).save(tmp_path / "new.bmp")
    found = clinic.similar(tmp_path / "new.bmp", encoder=encoder)
    assert found["image_id"][0] == "photo-010"
    assert found["similarity"][0] == pytest.approx(1, abs=1e-5)
    assert found["image_id"].n_unique() == 10
    assert clinic.similar(stored, encoder=encoder).equals(clinic.similar("photo-010", encoder=encoder))
    assert set(clinic.similar("photo-010", encoder=encoder, cohort="copies")["cohort"]) == {"copies"}
    with pytest.raises(DermhouseError, match="not a JPEG"):
        clinic.similar(__file__, encoder=encoder)


def test_an_id_that_two_cohorts_use_and_other_mistakes(warehouse):
    add(warehouse, "a", cohort())
    add(warehouse, "b", cohort(), seed=1)
    warehouse.ingest(cohort(prefix="bare"), cohort="bare")
    assert warehouse.similar("c-img-00000", encoder="e", cohort="b").equals(
        warehouse.similar("b:c-img-00000", encoder="e", where="cohort = 'b'")
    )
    for message, options in {
        "Say which: a:c-img-00000 or b:c-img-00000": {"image": "c-img-00000"},
        "neither a file nor the id": {"image": "x" * 400},
        "has no vector": {"image": "bare-img-00000"},
        "were imported": {"image": __file__},
        "colour": {"where": "colour = 'red'"},
        "at least 1": {"k": 0},
        "no cohort": {"cohort": "z"},
    }.items():
        with pytest.raises(DermhouseError, match=message):
            warehouse.similar(**{"image": "a:c-img-00000", "encoder": "e"} | options)
