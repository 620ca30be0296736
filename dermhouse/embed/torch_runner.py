"""Inference with PyTorch: on CUDA, on Apple's MPS, and on the CPU for a model that OpenVINO cannot take."""

import copy
import itertools
import threading
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from numpy.typing import NDArray

from dermhouse.embed.devices import autocast
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.preprocessing import Pixels
from dermhouse.errors import DermhouseError

# A GPU runs one batch at a time, whichever the encoder, so that its memory need hold only one.
_TURNS: dict[torch.device, threading.Lock] = {}


class TorchRunner:
    """Runs batches from any number of threads, on each device in rotation."""

    runtime = "pytorch"

    def __init__(self, encoder: Encoder, *, devices: Sequence[torch.device], precision: str) -> None:
        self.precision = precision
        if precision == "fp32" and devices[0].type == "cuda":  # where convolutions default to a 10-bit mantissa
            torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        self._replicas = itertools.cycle([_Replica(encoder, device, precision) for device in devices])

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        return next(self._replicas)(torch.from_numpy(pixels))


class _Replica:
    def __init__(self, encoder: Encoder, device: torch.device, precision: str) -> None:
        self._encoder = copy.deepcopy(encoder).to(device)
        self._device, self._precision = device, precision
        self._turn = nullcontext() if device.type == "cpu" else _TURNS.setdefault(device, threading.Lock())
        self._transfers = torch.cuda.Stream(device) if device.type == "cuda" else None
        self._most: int | None = None  # the batch size, once memory has run out

    @torch.inference_mode()
    def __call__(self, pixels: torch.Tensor) -> NDArray[np.float32]:
        while True:
            size = min(self._most or len(pixels), len(pixels))
            try:
                return np.concatenate([self._forward(part) for part in pixels.split(size)])
            except RuntimeError as error:
                if "out of memory" not in str(error):  # MPS has no exception of its own for it
                    raise
                if size == 1:
                    raise DermhouseError(
                        f"{self._device} has no memory for even one image. Free some, or use `--device cpu`."
                    ) from error
                self._most = size // 2

    def _forward(self, pixels: torch.Tensor) -> NDArray[np.float32]:
        if self._transfers is not None:  # before taking a turn, so that the copy overlaps another thread's batch
            with torch.cuda.stream(self._transfers):
                pixels = pixels.pin_memory().to(self._device, non_blocking=True)
            self._transfers.synchronize()
        with self._turn, autocast(self._device, self._precision):
            return self._encoder(pixels.to(self._device)).cpu().numpy()
