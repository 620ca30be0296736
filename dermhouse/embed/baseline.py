"""The file that holds a fine-tuned baseline: its weights, and all that it takes to rebuild the model offline."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import timm
from torch import Tensor

from dermhouse.embed.encoder import Encoder
from dermhouse.embed.preprocessing import Preprocessing
from dermhouse.errors import DermhouseError

_KEY = "dermhouse"


def resize_input(backbone: Any, image_size: int) -> None:
    """Let a backbone whose position embeddings fix its input size take another."""
    if hasattr(backbone, "set_input_size"):
        backbone.set_input_size(img_size=(image_size, image_size))


def serialise(weights: dict[str, Tensor], notes: dict[str, Any]) -> bytes:
    """The file's bytes. `notes` must give the `architecture` and the `image_size`."""
    tensors = {name: tensor.contiguous() for name, tensor in weights.items()}
    return safetensors.torch.save(tensors, {_KEY: json.dumps(notes)})


def read_notes(file: Path) -> dict[str, Any]:
    with safetensors.safe_open(file, "pt") as opened:
        metadata = opened.metadata() or {}
    if _KEY not in metadata:
        raise DermhouseError(f"{file} was not written by `dermhouse train-baseline`.")
    return json.loads(metadata[_KEY])


def rebuild(notes: dict[str, Any], weights: dict[str, Tensor]) -> Encoder:
    """The timm backbone with these weights, taking images squashed to size."""
    if not timm.is_model(notes["architecture"]):  # any other name would send timm to the hub
        raise DermhouseError(f"This timm has no architecture {notes['architecture']!r}. Upgrade timm.")
    backbone = timm.create_model(notes["architecture"], num_classes=0)
    resize_input(backbone, notes["image_size"])
    backbone.load_state_dict(weights)
    size = (notes["image_size"], notes["image_size"])
    return Encoder(backbone, Preprocessing(resize=size, crop=size), variant=f"{notes['architecture']} pooled")


def load(file: Path | None) -> Encoder:
    if file is None or not Path(file).is_file():
        where = "" if file is None else f" at {file}"
        raise DermhouseError(f"There is no trained cancer-baseline{where}. Run `dermhouse train-baseline`.")
    return rebuild(read_notes(file), safetensors.torch.load_file(file))
