import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from dermhouse.embed.loading import load_encoder
from dermhouse.embed.recipe import Recipe
from dermhouse.embed.registry import EncoderSpec
from dermhouse.embed.training import CHECKPOINT, fine_tune
from dermhouse.errors import DermhouseError
from tests.embed import models

VALIDATION = np.arange(48) < 12


class Stop(Exception):
    pass


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    torch.manual_seed(0)
    models.write_timm(folder := tmp_path_factory.mktemp("backbone"))
    return Recipe(backbone=str(folder), epochs=4, image_size=32, batch_size=6, learning_rate=3e-3)


@pytest.fixture(scope="module")
def undisturbed(tinted, recipe, tmp_path_factory):
    return fine_tune(*tinted, VALIDATION, recipe=recipe, folder=tmp_path_factory.mktemp("run"), device="cpu")


def train(paths, labels, folder, recipe, validation=VALIDATION, stop_past=np.inf):
    """The result (None if stopped), and the count of images at each report of progress."""
    seen = []

    def progress(done, total):
        seen.append(done)
        if done > stop_past:
            raise Stop

    try:
        return fine_tune(paths, labels, validation, recipe=recipe, folder=folder, device="cpu", progress=progress), seen
    except Stop:
        return None, seen


def test_it_learns_and_keeps_the_best_epoch(undisturbed):
    assert len(undisturbed.history) == 4
    assert undisturbed.history[undisturbed.best_epoch - 1] == max(undisturbed.history) > 0.9


def test_the_weights_are_the_best_epochs_not_the_last(tinted, recipe, tmp_path, monkeypatch):
    scores = iter([0.5, 0.9, 0.9, 0.6])
    monkeypatch.setattr("dermhouse.embed.training._balanced_accuracy", lambda *_: next(scores))
    train(*tinted, tmp_path, recipe, stop_past=2 * 36)
    second = torch.load(tmp_path / CHECKPOINT)["trainer"]["model"]["encoder.model.bn1.weight"]
    trained, _ = train(*tinted, tmp_path, recipe)
    assert trained.best_epoch == 2
    assert torch.equal(safetensors.torch.load_file(trained.weights)["bn1.weight"], second)


def test_killed_and_resumed_ends_as_undisturbed(tinted, recipe, undisturbed, tmp_path):
    code = f"""
import os, signal, pathlib, numpy
from dermhouse.embed.recipe import Recipe
from dermhouse.embed.training import fine_tune
def die_in_second_epoch(done, total):
    if done > 50:
        os.kill(os.getpid(), signal.SIGKILL)
folder = pathlib.Path({str(tmp_path)!r})
fine_tune(*{tinted!r}, numpy.arange(48) < 12, recipe={recipe!r}, folder=folder, device="cpu",
          progress=die_in_second_epoch)
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == -signal.SIGKILL
    assert b"patient" not in (tmp_path / CHECKPOINT).read_bytes()

    resumed, seen = train(*tinted, tmp_path, recipe)
    assert (seen[0], seen[-1]) == (36 + 6, 4 * 36)
    assert resumed.history == undisturbed.history
    weights = [safetensors.torch.load_file(run.weights) for run in (resumed, undisturbed)]
    torch.testing.assert_close(*weights)
    assert list(tmp_path.iterdir()) == [resumed.weights]
    assert train(*tinted, tmp_path, recipe) == (resumed, [])


@pytest.mark.parametrize("change", ["label", "split", "bytes", "recipe", "moved"])
def test_only_the_same_inputs_resume(tinted, recipe, tmp_path, change):
    train(*tinted, tmp_path, recipe, stop_past=36)
    paths, labels = map(list, tinted)
    if change == "label":
        labels[20] = labels[21]
    elif change in ("bytes", "moved"):
        paths[20] = shutil.copy(paths[20 if change == "moved" else 23], tmp_path / "elsewhere.png")
    recipe = replace(recipe, epochs=5) if change == "recipe" else recipe
    validation = np.roll(VALIDATION, 3) if change == "split" else VALIDATION
    _, seen = train(paths, labels, tmp_path, recipe, validation, stop_past=0)
    assert seen == [36 + 6 if change == "moved" else 6]


def test_unreadable_images_are_left_out(tinted, recipe, tmp_path):
    paths = list(tinted[0])
    paths[0], paths[30] = str(tmp_path / "gone.png"), __file__
    trained, seen = train(paths, tinted[1], tmp_path, replace(recipe, epochs=1))
    assert list(trained.unreadable) == [0, 30]
    assert "gone" in trained.unreadable[0]
    assert seen[-1] == 35


def test_a_transformer_trains_at_another_size_and_loads_without_its_backbone(tinted, tmp_path):
    (backbone := tmp_path / "backbone").mkdir()
    models.write_timm(backbone, "test_vit")
    trained, _ = train(*tinted, tmp_path, Recipe(backbone=f"timm:{backbone}", epochs=1, image_size=48))
    shutil.rmtree(backbone)
    assert load_encoder(EncoderSpec("cancer-baseline", trained.weights)).preprocessing.crop == (48, 48)


def test_mistakes(tinted, recipe, tmp_path):
    with pytest.raises(DermhouseError, match="0 to validate on"):
        train(*tinted, tmp_path, recipe, np.zeros(48, bool))
    with pytest.raises(DermhouseError, match="two classes"):
        train(tinted[0], ["nevus"] * 48, tmp_path, recipe)
    with pytest.raises(DermhouseError, match="epochs must be at least 1"):
        Recipe(epochs=0)
    with pytest.raises(DermhouseError, match="not written by"):
        load_encoder(EncoderSpec("cancer-baseline", Path(recipe.backbone) / "model.safetensors"))
