"""Fine-tuning the cancer baseline, in a way that survives being killed."""

import hashlib
import io
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dermhouse.embed import baseline
from dermhouse.embed.devices import find_devices
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.libraries.timm import pretrained_backbone
from dermhouse.embed.loading import explained
from dermhouse.embed.loop import Classifier, Examples, Indices, Progress, Trainer
from dermhouse.embed.recipe import Recipe, Trained
from dermhouse.embed.registry import EncoderSpec
from dermhouse.embed.workers import map_ahead, read_file
from dermhouse.errors import DermhouseError
from dermhouse.machine import replacing, usable_cores
from dermhouse.photos import open_photo

CHECKPOINT, WEIGHTS = "checkpoint.pt", "weights.safetensors"


def fine_tune(
    paths: Sequence[str],
    labels: Sequence[str],
    validation: NDArray[np.bool_],
    *,
    recipe: Recipe,
    folder: Path,
    earlier: Path | None = None,
    device: str = "auto",
    progress: Progress | None = None,
) -> Trained:
    """Train on the images outside the mask `validation`, and keep the epoch that scores best on those inside.

    A run is known by its images' bytes, their order, labels and split, the recipe and the starting weights. The same
    run continues from its checkpoint in `folder`; any other starts afresh. If the `earlier` weights are this run's,
    they are the result. `progress` gets images done and in all.
    """
    if not len(paths) == len(labels) == len(validation):
        raise ValueError("paths, labels and validation must have one entry for each image")
    target = find_devices(device)[0]
    encoder, notes = _starting_point(recipe)
    digests, unreadable = _survey(paths, encoder)
    train, held_out = _split(np.asarray(validation, dtype=bool), unreadable)
    classes, codes = np.unique(np.asarray(labels), return_inverse=True)
    if len(set(codes[train])) < 2:
        raise DermhouseError("Training needs readable images of at least two classes. Check the cohorts' labels.")
    facts = [asdict(recipe), encoder.identity(), digests, codes.tolist(), held_out.tolist()]
    notes["run"] = hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    finished = [file for file in (earlier, folder / WEIGHTS) if file and file.exists()]
    weights = next((file for file in finished if baseline.read_notes(file)["run"] == notes["run"]), None)
    if weights is None:
        weights = folder / WEIGHTS
        examples = Examples(paths, codes, encoder.preprocessing)
        trainer = Trainer(
            _classifier(encoder, len(classes), recipe.seed),
            examples,
            train,
            epochs=recipe.epochs,
            batch_size=recipe.batch_size,
            learning_rate=recipe.learning_rate,
            seed=recipe.seed,
            device=target,
            progress=progress,
        )
        state = _run_epochs(trainer, examples, held_out, recipe.epochs, notes["run"], folder / CHECKPOINT)
        _write(weights, baseline.serialise(state["best"], notes | {"history": state["history"]}))
        (folder / CHECKPOINT).unlink()
    history = baseline.read_notes(weights)["history"]
    return Trained(weights, history, 1 + int(np.argmax(history)), unreadable)


def _starting_point(recipe: Recipe) -> tuple[Encoder, dict[str, Any]]:
    """The pretrained backbone, built just as the trained one will be, so that a misfit shows before training."""
    _, source = EncoderSpec("timm:" + recipe.backbone.removeprefix("timm:")).locate()
    with explained(f"the backbone {recipe.backbone} at {recipe.image_size} pixels"):
        backbone, _ = pretrained_backbone(source)
        baseline.resize_input(backbone, recipe.image_size)
        notes = {"architecture": backbone.pretrained_cfg["architecture"], "image_size": recipe.image_size}
        return baseline.rebuild(notes, backbone.state_dict()), notes


def _survey(paths: Sequence[str], encoder: Encoder) -> tuple[list[str], dict[int, str]]:
    """Each file's digest, and for those that cannot be read, and so have none, the reason."""

    def examine(path: str) -> tuple[str, str]:
        try:
            data = read_file(path)
            open_photo(data, at_least=encoder.preprocessing.decode_at_least)
        except DermhouseError as error:
            return "", str(error)
        return hashlib.sha256(data).hexdigest(), ""

    found = list(map_ahead(examine, paths, threads=usable_cores()))
    return [digest for digest, _ in found], {index: reason for index, (_, reason) in enumerate(found) if reason}


def _split(validation: NDArray[np.bool_], unreadable: dict[int, str]) -> tuple[Indices, Indices]:
    readable = np.ones_like(validation)
    readable[list(unreadable)] = False
    train, held_out = np.flatnonzero(readable & ~validation), np.flatnonzero(readable & validation)
    if not len(train) or not len(held_out):
        raise DermhouseError(
            f"There are {len(train)} readable images to train on and {len(held_out)} to validate on "
            f"({len(unreadable)} cannot be read), and training needs both. Check that the cohorts have their images."
        )
    return train, held_out


def _classifier(encoder: Encoder, classes: int, seed: int) -> Classifier:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = Classifier(encoder, classes)
    return model.requires_grad_().to(memory_format=torch.channels_last)


def _run_epochs(
    trainer: Trainer, examples: Examples, held_out: Indices, epochs: int, run: str, checkpoint: Path
) -> dict[str, Any]:
    """The last checkpoint, with the `history` of scores and the `best` epoch's backbone."""
    state = torch.load(checkpoint, map_location="cpu", weights_only=True) if checkpoint.exists() else {}
    if state.get("run") == run:
        trainer.load_state_dict(state["trainer"])
    else:
        state = {"run": run, "history": []}
    for epoch in range(len(state["history"]), epochs):
        trainer.model.train()
        trainer.run_epoch(epoch)
        predicted = trainer.probabilities(held_out, trainer.precision).argmax(axis=1)
        score = _balanced_accuracy(examples.codes[held_out], predicted)
        if score > max(state["history"], default=-1):
            backbone = trainer.model.encoder.model.state_dict()
            state["best"] = {name: tensor.to("cpu", copy=True) for name, tensor in backbone.items()}
        state |= {"history": [*state["history"], score], "trainer": trainer.state_dict()}
        torch.save(state, buffer := io.BytesIO())  # straight to a full disk, it would hide the OSError
        _write(checkpoint, buffer.getbuffer())
    return state


def _balanced_accuracy(truth: Indices, predicted: Indices) -> float:
    return float(np.mean([np.mean(predicted[truth == code] == code) for code in np.unique(truth)]))


def _write(path: Path, data: bytes | memoryview) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(data)
