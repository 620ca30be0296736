"""The training loop that fine-tuning and LoRA share."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageEnhance
from torch import Tensor, nn

from dermhouse.embed.devices import autocast, has_bf16
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.preprocessing import Pixels, Preprocessing
from dermhouse.embed.workers import map_ahead, read_file
from dermhouse.errors import DermhouseError
from dermhouse.machine import usable_cores
from dermhouse.photos import open_photo

type Indices = NDArray[np.intp]
type Progress = Callable[[int, int], None]

WEIGHT_DECAY = 1e-4
ROTATION, JITTER = 15, 0.1


@dataclass(frozen=True)
class Examples:
    """Labelled files, which are decoded anew each time: a cohort's pixels do not fit in memory."""

    paths: Sequence[str]
    codes: Indices
    preprocessing: Preprocessing

    def pixels(self, index: int) -> Pixels:
        try:
            photo = open_photo(read_file(self.paths[index]), at_least=self.preprocessing.decode_at_least)
            return self.preprocessing.fit(photo)
        except DermhouseError as error:
            raise DermhouseError(f"Cannot use {self.paths[index]}: {error}.") from error


def augment(pixels: Pixels, random: np.random.Generator) -> Pixels:
    """The paper's augmentation: a mirror image half of the time, a rotation, and jittered brightness and contrast."""
    image = Image.fromarray(pixels[:, ::-1] if random.random() < 0.5 else pixels)
    image = image.rotate(random.uniform(-ROTATION, ROTATION))
    for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast):
        image = enhancer(image).enhance(random.uniform(1 - JITTER, 1 + JITTER))
    return np.asarray(image)


class Classifier(nn.Module):
    """An encoder under a linear head."""

    def __init__(self, encoder: Encoder, classes: int) -> None:
        super().__init__()
        self.encoder, self.head = encoder, nn.Linear(encoder.width, classes)

    def forward(self, pixels: Tensor, precision: str) -> Tensor:
        with autocast(pixels.device, precision):
            vectors = self.encoder(pixels)
        return self.head(vectors)  # in fp32: a probe's logits are small differences of large sums


class Trainer:
    """Trains a classifier's unfrozen parameters: class-balanced cross-entropy, AdamW and a cosine schedule.

    All that is random in an epoch follows from the seed, the epoch and an image's index, so an epoch comes out
    the same whenever, and on however many threads, it is run.
    """

    def __init__(
        self,
        model: Classifier,
        examples: Examples,
        train: Indices,
        *,
        epochs: int,
        batch_size: int,
        learning_rate: float,
        seed: int,
        device: torch.device,
        progress: Progress | None,
    ) -> None:
        self.model, self._examples, self._train = model.to(device), examples, train
        self._epochs, self._batch_size, self._learning_rate = epochs, batch_size, learning_rate
        self._seed, self._device, self._progress = seed, device, progress
        self.precision = "bf16" if has_bf16(device) else "fp16" if device.type == "cuda" else "fp32"
        trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self._optimiser = torch.optim.AdamW(trainable, learning_rate, weight_decay=WEIGHT_DECAY)
        self._scaler = torch.GradScaler("cuda", enabled=self.precision == "fp16")
        counts = np.bincount(examples.codes[train], minlength=model.head.out_features)
        self._class_weights = torch.tensor(1 / counts.clip(min=1), dtype=torch.float32, device=device)

    def run_epoch(self, epoch: int) -> None:
        """One pass over the training images. `epoch` counts from 0. The model's train or eval mode is the caller's."""
        random = np.random.default_rng([self._seed, epoch])
        self._optimiser.param_groups[0]["lr"] = self._learning_rate * (1 + math.cos(math.pi * epoch / self._epochs)) / 2

        def augmented(index: int) -> Pixels:
            return augment(self._examples.pixels(index), np.random.default_rng([self._seed, epoch, 1 + index]))

        done = epoch * len(self._train)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(int(random.integers(2**63)))  # for dropout
            for indices, pixels in self._batches(random.permutation(self._train), augmented):
                self._step(pixels, torch.from_numpy(self._examples.codes[indices]).to(self._device))
                done += len(indices)
                if self._progress is not None:
                    self._progress(done, self._epochs * len(self._train))

    @torch.no_grad()
    def probabilities(self, indices: Indices, precision: str) -> NDArray[np.float64]:
        """Each image's probability of each class."""
        self.model.eval()
        logits = [self.model(pixels, precision).cpu() for _, pixels in self._batches(indices, self._examples.pixels)]
        probabilities = torch.cat(logits).double().softmax(dim=1).numpy()
        if not np.isfinite(probabilities).all():
            raise DermhouseError("Training diverged: the model's outputs are not finite. Lower the learning rate.")
        return probabilities

    def state_dict(self) -> dict[str, Any]:
        return {name: part.state_dict() for name, part in self._parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            if state[name]:  # a run that began without fp16 has no scaler
                part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "optimiser": self._optimiser, "scaler": self._scaler}

    def _step(self, pixels: Tensor, codes: Tensor) -> None:
        self._optimiser.zero_grad()
        loss = nn.functional.cross_entropy(self.model(pixels, self.precision), codes, self._class_weights)
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimiser)
        self._scaler.update()

    def _batches(self, indices: Indices, load: Callable[[int], Pixels]) -> Iterator[tuple[Indices, Tensor]]:
        # Nearly equal sizes, since a last batch of one image has no statistics for BatchNorm.
        batches = np.array_split(indices, math.ceil(len(indices) / self._batch_size))
        stacks = map_ahead(lambda batch: np.stack([load(index) for index in batch]), batches, threads=usable_cores())
        with closing(stacks):
            for batch, stack in zip(batches, stacks, strict=True):
                yield batch, torch.from_numpy(stack).to(self._device)
