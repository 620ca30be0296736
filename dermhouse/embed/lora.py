"""Adapting a frozen encoder with LoRA, starting from its linear probe."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from dermhouse.embed.devices import find_devices
from dermhouse.embed.loading import load_encoder, quietly
from dermhouse.embed.loop import Classifier, Examples, Indices, Progress, Trainer
from dermhouse.embed.registry import EncoderSpec, require_extra
from dermhouse.errors import DermhouseError

RANK, BATCH_SIZE, LEARNING_RATE, SEED = 8, 16, 1e-4, 42

type Head = tuple[NDArray[np.floating], NDArray[np.floating]]  # softmax on raw vectors: weights (width × classes), bias


class Adapted(NamedTuple):
    """All that training changes."""

    adapters: dict[str, NDArray[np.float32]]
    head: Head


def train(
    spec: EncoderSpec,
    paths: Sequence[str],
    labels: Indices,
    *,
    head: Head,
    epochs: int,
    device: str = "auto",
    progress: Progress | None = None,
) -> Adapted:
    """Train adapters and the `head`. Adapters start at zero, so with no epochs the result is the head as it was."""
    trainer = _trainer(spec, paths, labels, head, epochs, device, progress)
    for epoch in range(epochs):
        trainer.run_epoch(epoch)
    model = trainer.model.cpu()
    adapters = {name: tensor.detach().numpy() for name, tensor in _adapters_of(model).items()}
    return Adapted(adapters, (model.head.weight.detach().numpy().T, model.head.bias.detach().numpy()))


def probabilities(
    spec: EncoderSpec, adapted: Adapted, paths: Sequence[str], *, device: str = "auto"
) -> NDArray[np.float64]:
    """Each image's probability of each class."""
    trainer = _trainer(spec, paths, np.zeros(len(paths), np.intp), adapted.head, 0, device, None)
    adapters = _adapters_of(trainer.model)
    if {name: tuple(tensor.shape) for name, tensor in adapters.items()} != {
        name: values.shape for name, values in adapted.adapters.items()
    }:
        raise DermhouseError(
            f"The adapters do not fit the layers of {spec.name} as the installed libraries build them. "
            "Use the releases that they were trained with, or adapt again."
        )
    with torch.no_grad():
        for name, tensor in adapters.items():
            tensor.copy_(torch.tensor(adapted.adapters[name]))
    return trainer.probabilities(np.arange(len(paths)), "fp32")


def _trainer(
    spec: EncoderSpec,
    paths: Sequence[str],
    labels: Indices,
    head: Head,
    epochs: int,
    device: str,
    progress: Progress | None,
) -> Trainer:
    """On a copy of the encoder of its own, with fresh adapters."""
    require_extra("peft")
    target = find_devices(device)[0]
    encoder = load_encoder(spec)
    weights, bias = head
    if weights.shape != (encoder.width, len(bias)) or labels.max() >= len(bias):
        raise ValueError(f"the head must be {encoder.width} × classes, with a column for every class")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(SEED)
        _add_adapters(encoder.model, spec.name)
        model = Classifier(encoder, len(bias))
    model.head.load_state_dict({"weight": torch.tensor(weights.T.copy()), "bias": torch.tensor(bias.copy())})
    return Trainer(
        model.eval(),  # throughout: new BatchNorm statistics would move the vectors from under the probe
        Examples(paths, labels, encoder.preprocessing),
        np.arange(len(paths)),
        epochs=epochs,
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        seed=SEED,
        device=target,
        progress=progress,
    )


def _adapters_of(model: Classifier) -> dict[str, nn.Parameter]:
    return {name: tensor for name, tensor in model.encoder.model.named_parameters() if "lora_" in name}


def _add_adapters(model: nn.Module, name: str) -> None:
    """Adapt the linear layers, attention's among them, or the convolutions if the model is mostly those."""
    import peft

    layers = dict(model.named_modules())
    linear = [path for path, layer in layers.items() if type(layer) in (nn.Linear, nn.MultiheadAttention)]
    convolutions = [path for path, layer in layers.items() if isinstance(layer, nn.Conv2d) and layer.groups == 1]
    if not linear and not convolutions:
        raise DermhouseError(f"{name} has no linear or convolutional layer for LoRA to adapt. Use the probe.")
    config = peft.LoraConfig(r=RANK, lora_alpha=RANK, target_modules=max(linear, convolutions, key=len))
    with quietly():
        peft.inject_adapter_in_model(config, model)
