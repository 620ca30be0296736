"""Encoders from timm."""

import difflib
import math
from pathlib import Path
from typing import Any

import timm
from timm.data.config import resolve_model_data_config
from timm.data.transforms_factory import create_transform

from dermhouse.embed import hub
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.preprocessing import Preprocessing
from dermhouse.embed.registry import did_you_mean
from dermhouse.errors import DermhouseError

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


def load(source: str | Path, preprocessing: Preprocessing | None) -> Encoder:
    model, revision = pretrained_backbone(source)
    config = resolve_model_data_config(model)
    pooling = getattr(model, "global_pool", "")
    variant = f"{model.pretrained_cfg['architecture']} {getattr(pooling, 'pool_type', pooling)}"
    encoder = Encoder(model, preprocessing or _preprocessing_of(config), variant=variant, revision=revision)
    if preprocessing is None:
        encoder.check_preprocessing(create_transform(**config))
    return encoder


def pretrained_backbone(source: str | Path) -> tuple[Any, str | None]:
    """The model without its classifier, and the hub's commit."""
    model: Any
    if isinstance(source, Path) or "/" in source:
        folder, revision = hub.folder_with(source, [["config.json"], _WEIGHTS])
        model = timm.create_model(f"local-dir:{folder}", pretrained=True)
    else:
        config, overlay, revision = _config_of(source), {}, None
        if config.hf_hub_id and not config.hf_hub_filename:  # the few others are in formats that only timm can fetch
            folder, revision = hub.folder_with(config.hf_hub_id, [_WEIGHTS])
            overlay = {"file": str(hub.first_in(folder, _WEIGHTS)), "custom_load": False}
        model = timm.create_model(source, pretrained=True, pretrained_cfg_overlay=overlay)
    model.reset_classifier(0)  # only now: asked for no classifier, timm would overlook any missing weight
    return model, revision


def _config_of(name: str) -> Any:
    known = timm.list_pretrained()
    if name in known or name in (each.partition(".")[0] for each in known):
        return timm.models.get_pretrained_cfg(name)
    raise DermhouseError(
        f"timm has no pretrained model {name!r}. {did_you_mean(difflib.get_close_matches(name, known))}"
        "They are listed at https://huggingface.co/timm."
    )


def _preprocessing_of(config: dict[str, Any]) -> Preprocessing:
    _, height, width = config["input_size"]
    scaled = (math.floor(height / config["crop_pct"]), math.floor(width / config["crop_pct"]))
    return Preprocessing(
        resize=scaled if config["crop_mode"] == "squash" else max(scaled),
        crop=(height, width),
        interpolation=config["interpolation"],
        mean=tuple(config["mean"]),
        std=tuple(config["std"]),
    )
