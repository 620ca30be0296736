import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import polars as pl
import pytest
import safetensors.torch
import torch

from dermhouse import DermhouseError, Warehouse
from tests.embed.conftest import draw
from tests.making import add, cohort, dermhouse

BASELINE = "cancer-baseline"
SEEN = "SELECT DISTINCT cohort, image_id FROM _links JOIN _seen ON _seen.link = sha256(_links.link)"


@pytest.fixture
def source(warehouse, photos):
    warehouse.ingest(photos[1], cohort="source", images=photos[0])
    return warehouse


@pytest.fixture
def recipe(backbone):
    return {"backbone": str(backbone), "epochs": 2, "image_size": 32}


def scorable(rows):
    """A patient for each image and two classes, so that a seventh of the rows is enough to score."""
    return rows.with_columns(patient_id="image_id", condition=pl.Series(["melanoma", "nevus"] * 84))


def weights_of(warehouse):
    [name] = warehouse.sql("SELECT weights FROM encoders WHERE encoder = ?", [BASELINE])["weights"]
    return safetensors.torch.load_file(warehouse.path / name)


def during_training(warehouse, monkeypatch, act):
    """Call `act` once, in the second epoch, when there is a checkpoint."""
    waiting = [act]

    @contextmanager
    def progress(description):
        yield lambda done, total: done > total / 2 and waiting and waiting.pop()()

    monkeypatch.setattr(warehouse, "_progress", progress)


def test_no_strict_score_uses_a_group_that_it_saw(warehouse, photos, recipe, encoder, tmp_path):
    """The clinic has copies of 40 source pictures, further pictures of those patients, and patients of its own."""
    folder, rows = photos
    fresh = rows.with_columns(image_id="new-" + pl.col("image_id"), patient_id="new-" + pl.col("patient_id"))
    shutil.copytree(folder, tmp_path / "photos")
    for seed, name in enumerate(fresh["image_id"]):
        draw(1000 + seed, (48, 48)).save(tmp_path / "photos" / f"{name}.png")
    for name in rows["image_id"][:80:2]:
        shutil.copy(folder / f"{name}.png", tmp_path / "photos" / f"new-{name}.png")
    warehouse.ingest(scorable(rows), cohort="source", images=folder)
    warehouse.ingest(fresh, cohort="clinic", images=tmp_path / "photos")
    run = warehouse.train_baseline(**recipe)
    assert (run.n_train, run.n_validation, run.n_held_out) == (120, 24, 24)
    warehouse.embed([BASELINE, encoder], precision="fp32")
    warehouse.analyze()

    seen = set(warehouse.sql(SEEN).filter(cohort="source")["image_id"])
    assert len(seen) == 144
    tainted = fresh[:80:2].filter(pl.col("image_id").str.strip_prefix("new-").is_in(seen))["patient_id"]
    clean = set(fresh.filter(~pl.col("patient_id").is_in(tainted.implode()))["image_id"])
    expected = {"source": set(rows["image_id"]) - seen, "clinic": clean}
    assert 168 - 80 < len(clean) < 168 - 50

    def used(population, relation, column="image_id"):
        query = f"SELECT {column} FROM {relation} WHERE encoder = ? AND population = ? AND target = 'condition'"
        return set(warehouse.sql(query, [BASELINE, population])[column])

    for population, images in expected.items():
        assert used(population, "predictions") == used(population, "neighbors") == images
        assert used(population, "neighbors", "neighbor_id") <= images
    compared = "SELECT population, n_images FROM encoder_comparison WHERE target = 'condition'"
    assert dict(warehouse.sql(compared).rows()) == {name: len(images) for name, images in expected.items()}

    warehouse.remove(cohort="source")
    warehouse.analyze(encoders=BASELINE)
    assert used("clinic", "predictions") == clean
    assert warehouse.adapt(tmp_path / "model", cohort="clinic", encoder=BASELINE).n_images == len(clean)
    shutil.rmtree(warehouse.path)
    assert warehouse.predict(tmp_path / "model", folder / "photo-000.png").rows.height == 3


def test_the_same_run_is_not_repeated_and_another_replaces_it(warehouse, photos, recipe, tmp_path):
    warehouse.ingest(scorable(photos[1]), cohort="source", images=photos[0])
    first = warehouse.train_baseline(**recipe)
    warehouse.embed(BASELINE, precision="fp32")
    warehouse.analyze()

    moved = Warehouse(warehouse.path.rename(tmp_path / "moved"), progress=False)
    held = "SELECT (SELECT count(*) FROM embeddings), (SELECT count(*) FROM purities), (SELECT identity FROM encoders)"
    before = moved.sql(held).row(0)
    assert all(before)
    again = moved.train_baseline(**recipe)
    assert (first.new, again.new, again.history) == (True, False, first.history)
    assert moved.sql(held).row(0) == before

    assert moved.train_baseline(**recipe | {"epochs": 1, "image_size": 40}).new
    n_vectors, n_results, identity = moved.sql(held).row(0)
    assert (n_vectors, n_results) == (0, 0)
    assert identity != before[2]
    assert moved.check().faults == []


def test_killed_and_resumed_ends_as_undisturbed(source, recipe, tmp_path):
    undisturbed = Warehouse(shutil.copytree(source.path, tmp_path / "undisturbed"), progress=False)
    expected = undisturbed.train_baseline(**recipe | {"epochs": 12})
    arguments = ["train-baseline", "--backbone", recipe["backbone"], "--epochs", "12", "--image-size", "32"]
    with subprocess.Popen([sys.executable, "-m", "dermhouse", "-w", source.path, *arguments]) as process:
        while not list(source.path.glob(".training/*.pt")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert source.status().encoders == []

    assert ", ".join(f"{score:.3f}" for score in expected.history) in dermhouse(source.path, *arguments).stdout
    torch.testing.assert_close(weights_of(source), weights_of(undisturbed))
    assert not (source.path / ".training").exists()


def test_others_may_write_meanwhile_but_not_train(source, recipe, monkeypatch):
    def act():
        other = Warehouse(source.path, progress=False)
        add(other, "clinic", cohort())
        other.remove(patient="c-pat-00000")
        with pytest.raises(DermhouseError, match="Another `dermhouse train-baseline` is running"):
            other.train_baseline(**recipe)

    during_training(source, monkeypatch, act)
    run = source.train_baseline(**recipe)
    assert source.sql(SEEN).height == run.n_train + run.n_validation == 144  # no patient is split
    assert [each.encoder for each in source.status().encoders] == [BASELINE, "e"]


def test_a_patient_removed_meanwhile_leaves_no_weights(source, recipe, monkeypatch):
    def act():
        for patient in range(13):  # more than are held out
            Warehouse(source.path).remove(patient=f"person-{patient:02}")

    during_training(source, monkeypatch, act)
    with pytest.raises(DermhouseError, match="removed or replaced meanwhile"):
        source.train_baseline(**recipe)
    assert source.status().encoders == []
    assert [path for path in source.path.rglob("*") if path.suffix in (".pt", ".safetensors")] == []


def test_files_that_cannot_be_used_are_named(warehouse, photos, recipe, tmp_path):
    folder = shutil.copytree(photos[0], tmp_path / "photos")
    for index in range(0, 28, 2):
        (folder / f"photo-{index:03}.png").write_text(f"broken {index}")
    warehouse.ingest(photos[1], cohort="source", images=folder)
    draw(999).save(folder / "photo-100.png")
    run = warehouse.train_baseline(**recipe | {"epochs": 1})
    assert any("not a JPEG" in reason for reason in run.left_out)
    assert "source photo-100: it has no file, or not the one ingested" in run.left_out
    assert run.n_train + run.n_validation + run.n_held_out + len(run.left_out) == 168


def test_mistakes(warehouse, photos, recipe):
    def refused(message, **options):
        with pytest.raises(DermhouseError, match=message):
            warehouse.train_baseline(**recipe | options)

    add(warehouse, "clinic", cohort(), encoder=BASELINE)
    refused("were imported")
    warehouse.remove(encoder=BASELINE)
    refused("No source cohort")
    warehouse.ingest(photos[1], cohort="source")
    refused("No source image has its file")
    warehouse.ingest(photos[1], cohort="source", images=photos[0])
    refused("the source has neither", protocol="paper")
    refused("Did you mean resnet18", backbone="resnet18.a1_in1")
    refused("epochs must be at least 1", epochs=0)
