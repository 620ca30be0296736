"""An encoder's forward pass, recorded once as a CUDA graph and replayed for each batch.

Run layer by layer, a pass takes the GIL hundreds of times, and the GPU idles while the decoding threads have it.
"""

import threading

import numpy as np
import torch
from numpy.typing import NDArray

from dermhouse.embed.devices import autocast
from dermhouse.embed.encoder import Encoder


class CudaGraph:
    """Runs batches of up to `size`, from any number of threads. It takes all the GPU memory that it needs at once."""

    def __init__(self, encoder: Encoder, device: torch.device, precision: str, size: int) -> None:
        self._copying, self._computing = torch.cuda.Stream(device), torch.cuda.Stream(device)
        self._graph, self._taken, self._turn = torch.cuda.CUDAGraph(), torch.cuda.Event(), threading.Lock()
        torch.cuda.synchronize(device)  # the weights arrive on another stream
        with torch.cuda.device(device), torch.cuda.stream(self._computing), autocast(device, precision):
            self._pixels = torch.zeros((size, *encoder.preprocessing.crop, 3), dtype=torch.uint8, device=device)
            self._next = torch.empty_like(self._pixels)
            encoder(self._pixels)  # libraries set themselves up on first use, which cannot be recorded
            with torch.cuda.graph(self._graph, stream=self._computing, capture_error_mode="thread_local"):
                self._vectors = encoder(self._pixels)

    def __call__(self, pixels: torch.Tensor) -> NDArray[np.float32]:
        pixels, vectors = pixels.pin_memory(), torch.empty(self._vectors.shape, pin_memory=True)
        done = torch.cuda.Event(blocking=True)  # to wait asleep, and leave the core to a decoder
        with self._turn:  # only to queue the work, so that this batch is copied while the last one is computed
            with torch.cuda.stream(self._copying):
                self._taken.wait()
                # The shape is fixed, so a short batch leaves earlier images in the other rows. Rows do not interact.
                self._next[: len(pixels)].copy_(pixels, non_blocking=True)
            with torch.cuda.stream(self._computing):
                self._computing.wait_stream(self._copying)
                self._pixels.copy_(self._next)
                self._taken.record()
                self._graph.replay()
                vectors.copy_(self._vectors, non_blocking=True)
                done.record()
        done.synchronize()
        return vectors[: len(pixels)].numpy().copy()
