"""A clinic's sheet and photographs, month after month, through ingest and embed."""

import io
import json
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pillow_heif
import polars as pl
import pytest
from PIL import Image

from dermhouse import DermhouseError, register_encoder
from dermhouse.photos import MAX_PIXELS
from tests.making import cohort
from tests.warehouse.clinic import contents, photograph, picture, tiny, value, write
from tests.warehouse.processes import succeeds

MESSY = """\ufeffSkin clinic, March;;;;
;;;;
Image_name;Subject ID;Diagnosis;Skin Type;Notes
Café 1.JPG;007;Basal-Cell Carcinoma;FST 3;left arm
;;;;
two.heic;1234567890123456789;basal_cell_carcinoma;III-IV;
cut.jpg;008;eczema;purple;
empty.jpg;009;eczema;-1;
page.jpg;010;eczema;5.0;
vast.png;011;eczema;Type II;
twin;012;eczema;unknown;
absent.jpg;013;eczema;1;
""".replace("\n", "\r\n")


def test_a_messy_sheet_and_folder(warehouse, tmp_path):
    photos = tmp_path / "photos"
    jpeg, vast = picture("one", "JPEG"), io.BytesIO()
    Image.new("1", (MAX_PIXELS // 10_000 + 1, 10_000)).save(vast, "PNG")
    pillow_heif.register_heif_opener()
    files = {
        "Café 1.JPG": jpeg,
        "._Café 1.JPG": b"\x00\x05\x16\x07",
        "two.heic": picture("two", "HEIF"),
        "cut.jpg": jpeg[:-30],
        "empty.jpg": b"",
        "page.jpg": b"<!DOCTYPE html><html></html>",
        "vast.png": vast.getvalue(),
        "a/twin.png": picture("a"),
        "b/twin.png": picture("b"),
    }
    for name, content in files.items():
        write(photos / name, content)

    ingested = succeeds(warehouse, "ingest", write(tmp_path / "march.csv", MESSY), "--images", photos)
    embedded = succeeds(warehouse, "embed", "-e", "tiny")

    assert "patient_id ← Subject ID" in ingested.out
    assert "4 problems" in ingested.err
    assert "embedded 2 images" in embedded.out
    assert "4 problems" in embedded.err
    query = "SELECT image_id, patient_id, condition, fitzpatrick, tone_group FROM embedded_images ORDER BY ALL"
    assert warehouse.sql(query).rows() == [
        ("Café 1", "007", "basal cell carcinoma", 3, "III-IV"),
        ("two", "1234567890123456789", "basal cell carcinoma", None, "III-IV"),
    ]
    expected = [
        ("absent", "no image file"),
        ("cut", "truncated"),
        ("cut", "Row 7: column 'Skin Type' has 'purple'"),
        ("empty", "empty"),
        ("page", "web page"),
        ("twin", "several different files"),
        ("twin", "several different files"),
        ("vast", "megapixels"),
    ]
    problems = warehouse.sql("SELECT image_id, reason FROM problems ORDER BY image_id, stage").rows()
    assert [image_id for image_id, _ in problems] == [image_id for image_id, _ in expected]
    assert all(words in reason for (_, reason), (_, words) in zip(problems, expected, strict=True))
    assert warehouse.status().encoders[0].n_missing == 0

    write(photos / "cut.jpg", picture("cut", "JPEG"))
    assert warehouse.embed().new == {"tiny": 1}
    assert value(warehouse, "SELECT count(*) FROM problems WHERE stage = 'embed'") == 3


@pytest.fixture
def march(warehouse, tmp_path, rows):
    """The first 12 rows, embedded."""
    sheet = photograph(tmp_path / "march", rows.head(12))
    warehouse.ingest(sheet)
    assert warehouse.embed("tiny").new == {"tiny": 12}
    return sheet


@pytest.mark.parametrize("folder", ["march", "april"])
@pytest.mark.parametrize("cumulative", [False, True])
def test_month_two(warehouse, tmp_path, rows, march, folder, cumulative):
    earlier = contents(warehouse, ["embeddings"])["embeddings"]
    sheet = photograph(tmp_path / folder, rows[12:20])
    if cumulative:
        write(sheet, rows.head(20).write_csv())
    ingested = warehouse.ingest(sheet)
    assert (ingested.added, ingested.updated, ingested.n_images, ingested.n_files) == (8, 0, 20, 20)
    assert warehouse.embed().new == {"tiny": 8}
    assert set(earlier) < set(contents(warehouse, ["embeddings"])["embeddings"])
    assert warehouse.sql("FROM problems").is_empty()


def test_a_moved_folder_is_found_again_and_nothing_is_embedded(warehouse, tmp_path, march):
    before = contents(warehouse, ["embeddings"])
    moved = march.parent.rename(tmp_path / "archive")
    assert warehouse.embed().new == {"tiny": 0}
    warehouse.ingest(write(tmp_path / "sheets/clinic.csv", (moved / "clinic.csv").read_text()), images=moved)
    assert warehouse.embed().new == {"tiny": 0}
    assert contents(warehouse, ["embeddings"]) == before
    assert value(warehouse, "SELECT count(*) FROM images WHERE starts_with(path, ?)", [str(moved)]) == 12


def test_a_changed_file_is_embedded_again(warehouse, rows, march):
    before, _ = warehouse.vectors("tiny")
    write(march.parent / f"{rows['image_id'][3]}.png", picture("retaken"))
    assert warehouse.embed().new == {"tiny": 1}
    after, _ = warehouse.vectors("tiny")
    assert np.flatnonzero((before != after).any(axis=1)).tolist() == [3]


@pytest.mark.parametrize("folder", ["march", "april"])
def test_a_reused_camera_name_does_not_overwrite_last_months_row(warehouse, tmp_path, rows, march, folder):
    before, name = contents(warehouse), rows["image_id"][0]
    write(tmp_path / folder / f"{name}.png", picture("someone else"))
    sheet = write(tmp_path / folder / "clinic.csv", f"file,patient,diagnosis\n{name}.png,newcomer,tinea\n")
    with pytest.raises(DermhouseError, match=f"Row 2: the id {name} .* give the new one its own id"):
        warehouse.ingest(sheet)
    assert contents(warehouse) == before


def test_columns_left_out_keep_their_values_and_their_problems(warehouse, tmp_path):
    sheet = tmp_path / "clinic.csv"
    warehouse.ingest(write(sheet, "id,patient,dx,fst,room,note\na,p1,eczema,purple,4,x\nb,p2,tinea,3,5,y\n"))
    warehouse.ingest(write(sheet, "id,patient,dx,fst\nc,p3,tinea,1\n"))
    warehouse.ingest(write(sheet, "id,dx,note\na,psoriasis,\nb,tinea,z\n"))
    held = warehouse.sql("SELECT patient_id, source_label, fitzpatrick, extra FROM images ORDER BY image_id").rows()
    assert [(*row, json.loads(extra)) for *row, extra in held] == [
        ("p1", "psoriasis", None, {"fst": "purple", "room": "4"}),
        ("p2", "tinea", 3, {"room": "5", "note": "z"}),
        ("p3", "tinea", 1, {}),
    ]
    assert "'purple'" in value(warehouse, "SELECT reason FROM problems")
    warehouse.ingest(write(sheet, "id,skin type\na,V\n"))
    assert warehouse.sql("FROM problems").is_empty()


def test_only_replace_deletes_rows(warehouse, rows, march):
    write(march, rows.head(5).write_csv())
    assert warehouse.ingest(march).n_images == 12
    assert "7 deleted" in succeeds(warehouse, "ingest", march, "--replace").out
    assert warehouse.vectors("tiny")[1]["image_id"].to_list() == rows["image_id"][:5].to_list()


def test_a_second_embed_loads_no_torch(warehouse, march):
    command = [sys.executable, "-m", "dermhouse", "-w", warehouse.path, "embed"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "embedded 0 images" in done.stdout
    assert "polars" in imported
    assert "torch" not in imported


def test_other_weights_under_one_name_are_refused(warehouse, tmp_path, rows, march):
    warehouse.ingest(photograph(tmp_path / "april", rows[12:14]))
    register_encoder("tiny", partial(tiny, seed=1))
    with pytest.raises(DermhouseError, match="must not mix"):
        warehouse.embed()
    assert value(warehouse, "SELECT count(*) FROM embeddings") == 12
    warehouse.remove(encoder="tiny")
    assert warehouse.embed("tiny").new == {"tiny": 14}


def test_100_images_added_to_10_000_cost_only_their_own_work(warehouse, tmp_path):
    """The large cohort has no labels, so that its size costs no analysis."""
    large, small = cohort(5200, prefix="large").head(10_100), cohort(48)
    unlabelled = {"condition": ""}
    warehouse.ingest(photograph(tmp_path / "small", small), cohort="small")
    warehouse.ingest(photograph(tmp_path / "large", large.head(10_000)), cohort="large", mapping=unlabelled)
    assert warehouse.embed("tiny").new == {"tiny": 10_000 + small.height}
    warehouse.analyze()
    files = set(warehouse.path.glob("data/*"))

    ingested = warehouse.ingest(photograph(tmp_path / "large", large[10_000:]), cohort="large", mapping=unlabelled)
    assert (ingested.added, ingested.updated) == (100, 0)
    assert warehouse.embed().new == {"tiny": 100}
    assert warehouse.analyze().computed == 0
    [shard] = set(warehouse.path.glob("data/*")) - files
    assert pl.read_parquet(shard).height == 100
    assert value(warehouse, "SELECT count(*) FROM probe_scores WHERE population = 'small'") == 3
