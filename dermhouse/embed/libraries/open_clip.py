"""Encoders from open_clip."""

from pathlib import Path
from typing import Any

import open_clip
from torch import Tensor

from dermhouse.embed import hub
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.preprocessing import Preprocessing
from dermhouse.errors import DermhouseError

_WEIGHTS = ("open_clip_model.safetensors", "open_clip_pytorch_model.bin")


def load(source: str | Path, preprocessing: Preprocessing | None) -> Encoder:
    architecture, _, tag = str(source).replace(":", "/").partition("/")
    if isinstance(source, str) and architecture in open_clip.list_models():
        arguments, revision = _built_in(architecture, tag)
    else:
        folder, revision = hub.folder_with(source, [["open_clip_config.json"], _WEIGHTS])
        arguments = {"model_name": f"local-dir:{folder}"}
    model, transform = open_clip.create_model_from_pretrained(**arguments, weights_only=True)
    for name in (dict(model.named_children()) | dict(model.named_parameters(recurse=False))).keys() - {"visual"}:
        delattr(model, name)  # the text tower
    activation = "quick_gelu" if any("QuickGELU" in type(each).__name__ for each in model.modules()) else "gelu"
    encoder = Encoder(
        model,
        preprocessing or _preprocessing_of(model.visual.preprocess_cfg),
        variant=f"encode_image {activation} {getattr(model.visual, 'pool_type', '')}",
        embed=_encode_image,
        revision=revision,
    )
    if preprocessing is None:
        encoder.check_preprocessing(transform)
    return encoder


def _built_in(architecture: str, tag: str) -> tuple[dict[str, Any], str | None]:
    """open_clip's arguments for one of the models that it lists, and the hub's commit."""
    config = open_clip.get_pretrained_cfg(architecture, tag)
    if not config:
        tags = ", ".join(open_clip.list_pretrained_tags_by_model(architecture)) or "none"
        raise DermhouseError(f"Name the weights too, as open_clip:{architecture}/TAG. Its tags are: {tags}.")
    # open_clip only warns when the architecture's activation is not the one that the weights were trained with.
    arguments = {"model_name": architecture, "pretrained": tag, "force_quick_gelu": config.get("quick_gelu", False)}
    repo, _, file = config.get("hf_hub", "").rpartition("/")
    if file or not repo:  # the few that are not in the hub's usual layout, which only open_clip can fetch
        return arguments, None
    folder, revision = hub.folder_with(repo, [_WEIGHTS])
    published = {f"image_{key}": config.get(key) for key in ("mean", "std", "interpolation", "resize_mode")}
    return arguments | published | {"pretrained": str(hub.first_in(folder, _WEIGHTS))}, revision


def _encode_image(model: Any, batch: Tensor) -> Tensor:
    return model.encode_image(batch)


def _preprocessing_of(config: dict[str, Any]) -> Preprocessing:
    size = config["size"]
    height, width = (size, size) if isinstance(size, int) else size
    return Preprocessing(
        resize=(height, width) if config["resize_mode"] == "squash" else max(height, width),
        crop=(height, width),
        interpolation="bilinear" if config["interpolation"] == "bilinear" else "bicubic",
        mean=tuple(config["mean"]),
        std=tuple(config["std"]),
    )
