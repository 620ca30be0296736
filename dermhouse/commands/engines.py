"""The inference engine, in this process or on a cluster's workers."""

import threading
import uuid
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from typing import Protocol

lazy from distributed import get_worker

from dermhouse.embed.records import Embedded, EncoderInfo, Photo, Unreadable
from dermhouse.embed.registry import USER_ENCODERS, Build, EncoderSpec, require_extra
from dermhouse.errors import DermhouseError
lazy from dermhouse.embed.engine import Embedder

lazy from .workers import Workers, cluster_workers

PHOTOS_PER_TASK = 64


class Engine(Protocol):
    encoders: dict[str, EncoderInfo]

    def run(self, photos: Iterable[Photo]) -> Generator[Embedded | Unreadable]: ...


@dataclass(frozen=True)
class Setup:
    specs: tuple[EncoderSpec, ...]
    precision: Mapping[str, str]
    device: str


@contextmanager
def engine(setup: Setup, cluster: str | None = None) -> Iterator[Engine]:
    """Every model is loaded before this yields, so that a mistake shows before any long work."""
    if cluster is None:
        require_extra()
        yield Embedder(setup.specs, device=setup.device, precision=setup.precision)
    else:
        with cluster_workers(cluster) as workers:
            yield _Remote(workers, setup)


class _Remote:
    def __init__(self, workers: Workers, setup: Setup) -> None:
        self.workers = workers
        builds = {spec.name: USER_ENCODERS[spec.name] for spec in setup.specs if spec.name in USER_ENCODERS}
        self.task = (uuid.uuid4().hex, setup, builds)
        [(self.encoders, _)] = workers.map(_embed_on_worker, [(*self.task, ())])

    def run(self, photos: Iterable[Photo]) -> Generator[Embedded | Unreadable]:
        tasks = ((*self.task, chunk) for chunk in batched(photos, PHOTOS_PER_TASK, strict=False))
        for encoders, finished in self.workers.map(_embed_on_worker, tasks):
            for name, info in encoders.items():
                if info.identity != self.encoders[name].identity:
                    raise DermhouseError(f"The workers have different weights for {name}. Give them one model cache.")
            yield from finished


_loaded: dict[str, Engine] = {}
_turn = threading.Lock()


def _embed_on_worker(
    run: str, setup: Setup, builds: dict[str, Build], photos: tuple[Photo, ...]
) -> tuple[dict[str, EncoderInfo], list[Embedded | Unreadable]]:
    """A worker loads the models once a run, and gives each task all of its threads in turn."""
    with _turn:
        if run not in _loaded:
            require_extra()
            USER_ENCODERS.update(builds)
            _loaded.clear()
            threads = get_worker().state.nthreads
            _loaded[run] = Embedder(setup.specs, device=setup.device, precision=setup.precision, threads=threads)
        return _loaded[run].encoders, list(_loaded[run].run(photos))
