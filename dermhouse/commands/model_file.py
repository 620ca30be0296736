"""The file that `adapt` writes and `predict` reads: safetensors, with no code, no ids and no image's vector."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from dermhouse.analysis.calibration import Calibrator
from dermhouse.analysis.classifiers import Head
from dermhouse.analysis.familiarity import Familiarity
from dermhouse.errors import DermhouseError
from dermhouse.machine import replacing
from dermhouse.warehouse.vectors import StoredEncoder

FORMAT = 1
KEY = "dermhouse_model"


@dataclass(frozen=True)
class Model:
    encoder: StoredEncoder
    target: str
    classes: list[str]
    synthetic: bool
    head: Head
    calibrator: Calibrator
    familiarity: Familiarity
    adapters: dict[str, NDArray[Any]] = field(default_factory=dict)
    """LoRA's, if the head reads the adapted encoder."""
    trained_weights: bytes = b""
    """The file of an encoder that was trained in the warehouse, and so is to be had nowhere else."""


def save(model: Model, path: Path) -> None:
    """A failure leaves any earlier file as it was."""
    parts = {
        "head": model.head._asdict(),
        "calibrator": asdict(model.calibrator),
        "familiarity": asdict(model.familiarity),
        "adapters": model.adapters,
        "encoder": {"file": np.frombuffer(model.trained_weights, np.uint8)} if model.trained_weights else {},
    }
    tensors = {f"{part}.{name}": np.array(values, order="C") for part in parts for name, values in parts[part].items()}
    notes = {
        "format": FORMAT,
        "encoder": asdict(model.encoder),
        "target": model.target,
        "classes": model.classes,
        "synthetic": model.synthetic,
    }
    try:
        with replacing(path) as draft:
            draft.write_bytes(safetensors.numpy.save(tensors, {KEY: json.dumps(notes)}))
    except OSError as error:
        raise DermhouseError(f"Cannot write {path} ({error.strerror}). Check free space and permissions.") from error


def load(path: Path) -> Model:
    if not path.is_file():
        raise DermhouseError(f"There is no file {path}. Name the file that `dermhouse adapt -o` wrote.")
    try:
        with safetensors.safe_open(path, "np") as file:
            notes = json.loads(file.metadata()[KEY])
        if notes["format"] > FORMAT:
            raise DermhouseError(f"{path} was written by a newer dermhouse. Upgrade dermhouse.")
        return _model(notes, safetensors.numpy.load_file(path))
    except (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise DermhouseError(
            f"{path} is not a model that `dermhouse adapt` wrote, or it is damaged. Copy it again, or adapt again."
        ) from error


def _model(notes: dict[str, Any], tensors: dict[str, NDArray[Any]]) -> Model:
    def part(prefix: str) -> dict[str, Any]:
        return {name.removeprefix(prefix): values for name, values in tensors.items() if name.startswith(prefix)}

    model = Model(
        StoredEncoder(**notes["encoder"]),
        notes["target"],
        notes["classes"],
        notes["synthetic"],
        Head(**part("head.")),
        Calibrator(**part("calibrator.")),
        Familiarity(**part("familiarity.")),
        part("adapters."),
        bytes(tensors.get("encoder.file", b"")),
    )
    if model.head.weights.shape != (model.encoder.width, len(model.classes)):
        raise ValueError("the head does not fit the encoder and the classes")
    return model
