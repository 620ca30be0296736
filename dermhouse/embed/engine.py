"""The inference engine: each photograph is read and decoded once, and goes through every encoder that it needs."""

import gc
import logging
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from dermhouse.embed.devices import CPU_BATCH, GPU_BATCH, find_devices, has_bf16
from dermhouse.embed.forms import Forms
from dermhouse.embed.hub import in_brief
from dermhouse.embed.loading import quietly
from dermhouse.embed.preprocessing import Pixels, Preprocessing, reference_photo
from dermhouse.embed.records import Description, Embedded, EncoderInfo, Photo, Unreadable
from dermhouse.embed.registry import EncoderSpec, check_name
from dermhouse.embed.torch_runner import TorchRunner
from dermhouse.embed.workers import map_ahead, read_file
from dermhouse.errors import DermhouseError
from dermhouse.machine import usable_cores
from dermhouse.photos import open_photo_sizes

# How near a runner must come to plain PyTorch on the reference photo before it is trusted with real ones.
_LEAST_COSINE = {"fp32": 0.9999, "bf16": 0.99, "fp16": 0.99}

_log = logging.getLogger(__name__)


class Runner(Protocol):
    """An encoder made ready for one kind of device. Many threads may call it at once."""

    runtime: str
    precision: str

    def __call__(self, pixels: Pixels) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class _Pipeline:
    preprocessing: Preprocessing
    exact: bool
    runner: Runner

    @property
    def decode_at_least(self) -> int | None:
        return None if self.exact else self.preprocessing.decode_at_least


class Embedder:
    """Loads every encoder at once, so that a mistake shows before any long work, and embeds photos with them.

    `precision` is `auto` or `fp32`, for all encoders or by name. `threads` defaults to the usable cores.
    """

    def __init__(
        self,
        specs: Sequence[EncoderSpec],
        *,
        device: str = "auto",
        precision: Mapping[str, str] | str = "auto",
        threads: int | None = None,
    ) -> None:
        asked = {spec.name: precision if isinstance(precision, str) else precision.get(spec.name) for spec in specs}
        for name, value in asked.items():
            check_name(name)
            if value not in (None, "auto", "fp32"):
                raise DermhouseError(f"The precision {value!r} is unknown. Use auto or fp32.")
        if threads is not None and threads < 1:
            raise DermhouseError(f"threads must be at least 1, not {threads}.")
        self._devices = find_devices(device)
        self._threads = threads or usable_cores()
        self.device: str = str(self._devices[0]) if len(self._devices) == 1 else "cuda"
        self._batch_size = CPU_BATCH if self.device == "cpu" else GPU_BATCH
        self._pipelines: dict[str, _Pipeline] = {}
        self.encoders: dict[str, EncoderInfo] = {}
        for spec in specs:
            self._add(spec, exact=asked[spec.name] == "fp32")
            gc.collect()  # an exported graph holds PyTorch's copy of the weights in reference cycles

    def run(self, photos: Iterable[Photo]) -> Generator[Embedded | Unreadable, None, None]:
        """Each photo's vectors, or why it has none. Photos are taken as they are needed, a few batches ahead."""
        with closing(map_ahead(self._embed, self._batches(photos), threads=self._threads)) as batches:
            for results in batches:
                yield from results

    def _add(self, spec: EncoderSpec, *, exact: bool) -> None:
        forms = Forms(spec, on_cpu=self.device == "cpu")
        runner, about = self._first_faithful_runner(forms, exact=exact), forms.description
        if runner.runtime == "openvino":
            forms.keep_graph()
        self._pipelines[spec.name] = _Pipeline(about.preprocessing, exact, runner)
        self.encoders[spec.name] = EncoderInfo(
            len(about.reference_vector), about.identity, about.revision, runner.precision, exact, runner.runtime
        )

    def _first_faithful_runner(self, forms: Forms, *, exact: bool) -> Runner:
        """The fastest runner that takes this encoder and agrees with its plain forward pass."""
        name, failure = forms.spec.name, ""
        for runtime, precision in self._candidates(exact=exact):
            try:
                with quietly():
                    runner = self._runner(forms, runtime, precision)
                    cosine = self._agreement(runner, forms.description)
            except DermhouseError:
                raise
            except Exception as error:  # export and conversion fail in as many ways as there are models
                failure = in_brief(error)
                continue
            if cosine >= _LEAST_COSINE[runner.precision]:
                if failure:
                    _log.warning("%s runs on %s in %s, which is slower (%s).", name, runtime, precision, failure)
                return runner
            failure = f"in {runner.precision} on {runtime}, one image's vectors had a cosine of only {cosine:.4f}"
        raise DermhouseError(f"{name} does not give repeatable vectors on {self.device} ({failure}).")

    def _agreement(self, runner: Runner, about: Description) -> float:
        """The least cosine with the plain forward pass. Each stream or GPU has its own graph, so all get a batch."""
        batch = np.stack([about.preprocessing.fit(reference_photo())] * CPU_BATCH)
        batches = [batch] * max(self._threads, len(self._devices))
        vectors = np.concatenate(list(map_ahead(runner, batches, threads=self._threads)))
        return float(torch.cosine_similarity(torch.tensor(vectors), torch.tensor([about.reference_vector])).min())

    def _candidates(self, *, exact: bool) -> list[tuple[str, str]]:
        if self.device == "cpu":
            candidates = [("openvino", "bf16"), ("openvino", "fp32"), ("pytorch", "fp32")]
        else:  # fp16 is as fast as bf16 and eight times finer, but some models overflow it
            halves = ["fp16", "bf16"] if all(map(has_bf16, self._devices)) else ["fp16"]
            candidates = [("pytorch", precision) for precision in (*halves, "fp32")]
        return [(runtime, precision) for runtime, precision in candidates if precision == "fp32" or not exact]

    def _runner(self, forms: Forms, runtime: str, precision: str) -> Runner:
        if runtime == "pytorch":
            return TorchRunner(forms.encoder, devices=self._devices, precision=precision)
        from dermhouse.embed.openvino_runner import OpenVinoRunner

        return OpenVinoRunner(forms.graph, streams=self._threads, allow_bf16=precision == "bf16")

    def _batches(self, photos: Iterable[Photo]) -> Iterator[list[Photo]]:
        """Batches of photos that need the same encoders, so that each encoder's batch is full."""
        waiting: defaultdict[tuple[str, ...], list[Photo]] = defaultdict(list)
        for photo in photos:
            waiting[photo.encoders].append(photo)
            if len(waiting[photo.encoders]) == self._batch_size:
                yield waiting.pop(photo.encoders)
        yield from waiting.values()

    def _embed(self, batch: list[Photo]) -> list[Embedded | Unreadable]:
        prepared = [(photo, self._prepare(photo)) for photo in batch]
        results: list[Embedded | Unreadable] = [each for _, each in prepared if isinstance(each, Unreadable)]
        readable = [(photo, each) for photo, each in prepared if not isinstance(each, Unreadable)]
        for name in batch[0].encoders if readable else ():
            vectors = self._pipelines[name].runner(np.stack([pixels[name] for _, pixels in readable]))
            results += _keep_finite(name, [photo for photo, _ in readable], vectors)
        return results

    def _prepare(self, photo: Photo) -> dict[str, Pixels] | Unreadable:
        """The pixels that each of the photo's encoders takes."""
        pipelines = {name: self._pipelines[name] for name in photo.encoders}
        try:
            data = read_file(photo.path, photo.sha256)
        except DermhouseError as error:
            return Unreadable(photo, str(error), lasting=False)
        try:
            images = open_photo_sizes(data, {each.decode_at_least for each in pipelines.values()})
            return {
                name: each.preprocessing.fit(images[each.decode_at_least], exact=each.exact)
                for name, each in pipelines.items()
            }
        except DermhouseError as error:
            return Unreadable(photo, str(error), lasting=not isinstance(error.__cause__, ImportError))


def _keep_finite(name: str, photos: list[Photo], vectors: NDArray[np.float32]) -> Iterator[Embedded | Unreadable]:
    finite = np.isfinite(vectors).all(axis=1)
    if finite.any():
        yield Embedded(name, [photos[row] for row in np.flatnonzero(finite)], vectors[finite])
    for row in np.flatnonzero(~finite):
        reason = f"{name} gave a vector that is not finite; try `--precision fp32`"
        yield Unreadable(replace(photos[row], encoders=(name,)), reason, lasting=False)
