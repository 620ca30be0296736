"""Adapting a frozen encoder with LoRA, starting from its linear probe."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from dermhouse.embed.devices import find_devices
from dermhouse.embed.loading import load_encoder, quietly
from dermhouse.embed.loop import Classifier, Examples, Indices, Progress, Trainer
from dermhouse.embed.registry import EncoderSpec, require_extra
from dermhouse.errors import DermhouseError

RANK, BATCH_SIZE, LEARNING_RATE = 8, 16, 1e-4


def lora_probabilities(
    spec: EncoderSpec,
    paths: Sequence[str],
    labels: Indices,
    train: Indices,
    test: Indices,
    *,
    head: tuple[NDArray[np.floating], NDArray[np.floating]],
    epochs: int,
    device: str = "auto",
    seed: int = 42,
    progress: Progress | None = None,
) -> NDArray[np.float64]:
    """Each `test` image's probability of each class, after training adapters and the head on `train`.

    `head` is a softmax probe on raw vectors: weights (width × classes) and bias. Adapters start at zero, so with no
    epochs the result is the probe's. Each call loads its own copy of the encoder.
    """
    require_extra("peft")
    target = find_devices(device)[0]
    encoder = load_encoder(spec)
    weights, bias = head
    if weights.shape != (encoder.width, len(bias)) or labels[train].max() >= len(bias):
        raise ValueError(f"the head must be {encoder.width} × classes, with a column for every class")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        _add_adapters(encoder.model, spec.name)
        model = Classifier(encoder, len(bias))
    model.head.load_state_dict({"weight": torch.tensor(weights.T.copy()), "bias": torch.tensor(bias.copy())})
    trainer = Trainer(
        model.eval(),  # throughout: new BatchNorm statistics would move the vectors from under the probe
        Examples(paths, labels.astype(np.intp), encoder.preprocessing),
        train,
        epochs=epochs,
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        seed=seed,
        device=target,
        progress=progress,
    )
    for epoch in range(epochs):
        trainer.run_epoch(epoch)
    return trainer.probabilities(test, "fp32")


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
