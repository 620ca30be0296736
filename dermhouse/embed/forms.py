"""An encoder in the forms that runners take, each made only when it is needed."""

from functools import cached_property
from typing import Any

from dermhouse.embed import graph_cache
from dermhouse.embed.encoder import Encoder
from dermhouse.embed.loading import load_encoder
from dermhouse.embed.registry import EncoderSpec


class Forms:
    def __init__(self, spec: EncoderSpec, *, on_cpu: bool) -> None:
        self.spec = spec
        self._kept = graph_cache.find(spec) if on_cpu else None
        self._to_keep: graph_cache.Kept | None = None
        self.description = self._kept.description if self._kept else self.encoder.describe()

    @cached_property
    def encoder(self) -> Encoder:
        return load_encoder(self.spec)

    @cached_property
    def graph(self) -> Any:
        """OpenVINO's, which a GPU host need not have."""
        from dermhouse.embed import openvino_runner

        kept = self._kept
        if kept is None:
            graph = openvino_runner.convert(self.encoder)
            if not (graph_cache.is_from_hub(self.spec) and self.description.revision):
                return graph
            # Saving changes the last bit of some sums, so the first run too takes the graph as later ones will.
            kept = self._to_keep = graph_cache.Kept(self.description, *openvino_runner.serialise(graph))
        return openvino_runner.read(kept.layers, kept.weights)

    def keep_graph(self) -> None:
        """For later runs, once it has proved faithful."""
        if self._to_keep:
            graph_cache.keep(self.spec, self._to_keep)
