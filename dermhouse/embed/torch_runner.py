"""Inference with PyTorch: on CUDA, on Apple's MPS, and on the CPU for a model that OpenVINO cannot take."""

import copy
import itertools
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np
import torch
from numpy.typing import NDArray

from dermhouse.embed.cuda_graph import CudaGraph
from dermhouse.embed.devices import autocast
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.preprocessing import Pixels
from dermhouse.errors import DermhouseError

# A GPU runs one batch at a time, whichever the encoder, so that its memory need hold only one.
_TURNS: dict[torch.device, threading.Lock] = {}


class TorchRunner:
    """Runs batches from any number of threads, on each device in rotation. If `recorded`, as CUDA graphs."""

    def __init__(
        self, encoder: Encoder, *, devices: Sequence[torch.device], precision: str, batch_size: int, recorded: bool
    ) -> None:
        self.runtime, self.precision = "cuda-graph" if recorded else "pytorch", precision
        if precision == "fp32" and devices[0].type == "cuda":  # where convolutions default to a 10-bit mantissa
            torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False
        replicas = [_Replica(encoder, device, precision, batch_size, recorded=recorded) for device in devices]
        self._replicas = itertools.cycle(replicas)

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        return next(self._replicas)(torch.from_numpy(pixels))


class _Replica:
    def __init__(self, encoder: Encoder, device: torch.device, precision: str, size: int, *, recorded: bool) -> None:
        self._encoder = copy.deepcopy(encoder).to(device)
        self._device, self._precision, self._size = device, precision, size
        self._turn = nullcontext() if device.type == "cpu" else _TURNS.setdefault(device, threading.Lock())
        self._forward: Callable[[torch.Tensor], NDArray[np.float32]] = self._layer_by_layer
        if recorded:
            self._forward = self._within_memory(lambda size: CudaGraph(self._encoder, device, precision, size))

    def __call__(self, pixels: torch.Tensor) -> NDArray[np.float32]:
        return self._within_memory(lambda size: np.concatenate([self._forward(part) for part in pixels.split(size)]))

    @torch.no_grad()
    def _within_memory[R](self, work: Callable[[int], R]) -> R:
        """`work(batch size)`, with that size halved, for good, each time that memory runs out."""
        while True:
            size = self._size
            try:
                return work(size)
            except RuntimeError as error:
                if "out of memory" not in str(error):  # MPS has no exception of its own for it
                    raise
                if size == 1:
                    raise DermhouseError(
                        f"{self._device} has no memory for even one image. Free some, or use `--device cpu`."
                    ) from error
                self._size = min(self._size, size // 2)

    def _layer_by_layer(self, pixels: torch.Tensor) -> NDArray[np.float32]:
        with self._turn, autocast(self._device, self._precision):
            return self._encoder(pixels.to(self._device)).cpu().numpy()
