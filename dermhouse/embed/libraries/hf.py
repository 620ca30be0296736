"""Encoders from transformers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor, nn

from dermhouse.embed import hub
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.preprocessing import Preprocessing
from dermhouse.errors import DermhouseError

_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


def load(source: str | Path, preprocessing: Preprocessing | None) -> Encoder:
    wanted = [["config.json"], *([] if preprocessing else [["preprocessor_config.json"]]), _WEIGHTS]
    folder, revision = hub.folder_with(source, wanted)
    model, missing = _read_model(folder)
    # The class token of a model that has one, since a classifier's checkpoint leaves its pooler untrained.
    # CLIP's pooler is no layer of its own, but the class token normalised.
    has_token = any(name.endswith("cls_token") for name, _ in model.named_parameters())
    for name, tensor in model.state_dict().items():
        if name.endswith(("mask_token", "num_batches_tracked")) or (has_token and name.startswith("pooler.")):
            tensor.zero_()  # unused, and random when missing, which would change the identity with every load
            missing.discard(name)
    if missing:
        raise DermhouseError(
            f"{source} lacks {len(missing)} of the model's weights, such as {min(missing)}, which would be random. "
            "Use a complete checkpoint."
        )
    embed = _class_token if has_token else _pooler_output
    variant = f"{model.config.model_type} {getattr(model.config, 'hidden_act', '')} {embed.__name__.strip('_')}"
    if preprocessing is not None:
        return Encoder(model, preprocessing, variant=variant, embed=embed, revision=revision)
    processor = transformers.AutoImageProcessor.from_pretrained(folder, **_LOCAL)
    encoder = Encoder(model, _preprocessing_of(processor), variant=variant, embed=embed, revision=revision)
    encoder.check_preprocessing(lambda image: processor(image, return_tensors="pt").pixel_values[0])
    return encoder


def _read_model(folder: Path) -> tuple[Any, set[str]]:
    """The image model, or the image tower of an image-text model, and the names of the weights that it lacks."""
    with _without_progress_bar():
        model, report = transformers.AutoModel.from_pretrained(
            folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **_LOCAL
        )
    missing = set(report["missing_keys"])
    if not hasattr(model, "vision_model"):
        return model, missing
    tower = "vision_model."
    return model.vision_model, {name.removeprefix(tower) for name in missing if name.startswith(tower)}


@contextmanager
def _without_progress_bar() -> Iterator[None]:
    shown = transformers.logging.is_progress_bar_enabled()
    transformers.logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:  # the same switch governs the bars of later downloads
            transformers.logging.enable_progress_bar()


def _class_token(model: nn.Module, batch: Tensor) -> Tensor:
    return model(pixel_values=batch).last_hidden_state[:, 0]


def _pooler_output(model: nn.Module, batch: Tensor) -> Tensor:
    return model(pixel_values=batch).pooler_output.flatten(1)


def _preprocessing_of(processor: Any) -> Preprocessing:
    size = processor.size
    shorter = size.get("shortest_edge")
    resize = shorter or (size["height"], size["width"])
    crop = (shorter, shorter) if shorter else resize
    if shorter and getattr(processor, "crop_pct", None):  # ConvNeXt's processor, which ResNets use too
        resize = int(shorter / processor.crop_pct) if shorter < 384 else crop
    elif getattr(processor, "do_center_crop", False):
        crop = (processor.crop_size["height"], processor.crop_size["width"])
    return Preprocessing(
        resize=resize,
        crop=crop,
        interpolation=Image.Resampling(processor.resample).name.lower(),
        mean=tuple(processor.image_mean) if processor.do_normalize else (0.0, 0.0, 0.0),
        std=tuple(processor.image_std) if processor.do_normalize else (1.0, 1.0, 1.0),
        like_transformers=True,
    )
