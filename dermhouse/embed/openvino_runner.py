"""Inference on the CPU, with OpenVINO."""

import io
import queue
import tempfile
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from dermhouse.embed.devices import CPU_BATCH
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.openvino_library import CORE, openvino
from dermhouse.embed.preprocessing import Pixels
from dermhouse.embed.pruning import drop_unused_tokens


def convert(encoder: Encoder) -> openvino.Model:
    """The encoder as a graph from bytes to vectors, normalisation included, for exactly `CPU_BATCH` images."""
    shape = (CPU_BATCH, *encoder.preprocessing.crop, 3)
    with redirect_stderr(io.StringIO()):  # a failed export prints its unfinished graph
        program = torch.export.export(encoder, (torch.zeros(shape, dtype=torch.uint8),))
    graph = openvino.convert_model(program, input=[(shape, openvino.Type.u8)])
    drop_unused_tokens(graph)
    return graph


def serialise(graph: openvino.Model) -> tuple[bytes, bytes]:
    """Its layers and weights in the portable form, which serves every CPU and precision."""
    with tempfile.TemporaryDirectory() as folder:
        layers, weights = Path(folder, "graph.xml"), Path(folder, "graph.bin")
        openvino.serialize(graph, layers, weights)
        return layers.read_bytes(), weights.read_bytes()


def read(layers: bytes, weights: bytes) -> openvino.Model:
    return CORE.read_model(layers, weights)


class OpenVinoRunner:
    """Runs batches of up to `CPU_BATCH`, from as many threads at once as it has streams.

    Each stream has one core to itself, so no layer waits for a slower core, and a small batch stays in its cache.
    """

    runtime = "openvino"

    def __init__(self, graph: openvino.Model, *, streams: int, allow_bf16: bool) -> None:
        native = "BF16" in CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        self.precision = "bf16" if allow_bf16 and native else "fp32"
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if self.precision == "bf16" else "f32",  # ARM would default to fp16
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": streams,
            "ENABLE_HYPER_THREADING": True,
            "ENABLE_CPU_PINNING": False,  # every model, and every process, would pin to the same first cores
        }
        compiled = CORE.compile_model(graph, "CPU", settings)
        self._requests: queue.SimpleQueue[openvino.InferRequest] = queue.SimpleQueue()
        for _ in range(streams):
            self._requests.put(compiled.create_infer_request())

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]:
        request = self._requests.get()
        try:
            # The shape is fixed, so a short batch leaves earlier images in the other rows. Rows do not interact.
            request.get_input_tensor().data[: len(pixels)] = pixels
            request.start_async()  # on a free stream, where infer() would tie each calling thread to one
            request.wait()
            return request.get_output_tensor().data[: len(pixels)].copy()
        finally:
            self._requests.put(request)
