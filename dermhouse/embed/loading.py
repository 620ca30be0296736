"""From an encoder's name to the loaded model."""

import copy
import importlib
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from dermhouse.embed import hub
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.preprocessing import Preprocessing
from dermhouse.embed.registry import BASELINE, REGISTRY, USER_ENCODERS, EncoderSpec, check_name, require_extra
from dermhouse.errors import DermhouseError


def load_encoder(spec: EncoderSpec) -> Encoder:
    """A fresh copy of the encoder, on the CPU in fp32, shown to give a vector."""
    check_name(spec.name)
    if spec.weights is not None and spec.name not in (*REGISTRY, BASELINE):
        raise DermhouseError(
            f"`--weights` is for {', '.join(REGISTRY)}, not {spec.name}. "
            "For another model in a folder, name it hf:FOLDER, timm:FOLDER or open_clip:FOLDER."
        )
    with explained(spec.name):
        if spec.name in USER_ENCODERS:
            return _build(spec.name)
        if spec.name == BASELINE:
            from dermhouse.embed import baseline

            return baseline.load(spec.weights)
        return _load_published(spec)


def _load_published(spec: EncoderSpec) -> Encoder:
    entry = REGISTRY.get(spec.name)
    library, source = spec.locate()
    if library == "open_clip":
        require_extra("open_clip")
    try:
        # Each library takes seconds to import, so only the one that is needed is.
        reader = importlib.import_module(f"dermhouse.embed.libraries.{library}")
        encoder: Encoder = reader.load(source, entry and entry.preprocessing)
    except hub.OutOfReach as error:
        usage = f"-e {spec.name} --weights DIR" if entry else f"-e {library}:DIR"
        raise DermhouseError(f"{error} To load it, use `{usage}`.") from error
    if entry and encoder.width != entry.width:
        raise DermhouseError(
            f"{source} gives vectors of width {encoder.width}, but {entry.name}'s are {entry.width} wide. "
            f"Use the files of {entry.page}."
        )
    return encoder


def _build(name: str) -> Encoder:
    match USER_ENCODERS[name]():
        case (nn.Module() as module, Preprocessing() as preprocessing):
            layers = " ".join(type(layer).__name__ for layer in module.modules())
            ours = copy.deepcopy(module).cpu()  # the function may hand out the same module every time
            return Encoder(ours, preprocessing, variant=layers, embed=_call_contiguous)
        case other:
            raise DermhouseError(f"{name}'s function returned a {type(other).__name__}, not (module, Preprocessing).")


def _call_contiguous(module: nn.Module, batch: torch.Tensor) -> torch.Tensor:
    return module(batch.contiguous())  # batches come channels-last, on which a module's `view` would fail


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Load quietly, and turn whatever a library raises about a model's files into a message."""
    try:
        with quietly():
            yield
    except DermhouseError:
        raise
    except Exception as error:
        raise DermhouseError(
            f"Could not load {name} ({hub.in_brief(error)}). Check that it is an image model with complete, "
            "undamaged files. dermhouse runs no code that comes with a model."
        ) from error


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the libraries' logs and warnings. What matters in them is checked and raised instead."""
    disabled = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
