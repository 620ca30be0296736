"""Applying a saved classifier to new photographs. It needs no warehouse."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike as OsPath
from pathlib import Path

lazy import numpy as np
lazy import polars as pl

from dermhouse.errors import DermhouseError
lazy from dermhouse.analysis.features import Floats
lazy from dermhouse.embed import lora, registry
lazy from dermhouse.ingest.files import images_among, walk

from .base import Commands, PathLike, as_list, as_path
lazy from . import model_file
lazy from .engines import Setup, engine
lazy from .photographs import embed_new

# A dataclass resolves the lazy imports in its annotations, which would slow every command. An alias puts that off.
type Rows = pl.DataFrame


@dataclass(frozen=True)
class Predicted:
    rows: Rows
    """image, rank, predicted, probability and unfamiliar."""
    unreadable: list[str]
    """Each file left out, and why."""
    synthetic: bool
    """Whether the model was fitted on drawn images."""


class Predicting(Commands):
    def predict(
        self,
        model: PathLike,
        images: PathLike | Iterable[PathLike],
        *,
        top: int = 3,
        weights: PathLike | None = None,
        device: str = "auto",
    ) -> Predicted:
        """The likeliest classes of photographs, or of those in folders. For research: this is no medical device.

        `weights` is a local folder with the encoder's files, if they are not where `adapt` found them.
        """
        if top < 1:
            raise DermhouseError(f"--top must be at least 1, not {top}.")
        saved = model_file.load(as_path(model))
        paths = _photographs([images] if isinstance(images, str | OsPath) else images)
        with _encoder_of(saved, weights) as spec:
            with engine(Setup((spec,), {spec.name: saved.encoder.precision or "auto"}, device)) as loaded:
                if loaded.encoders[spec.name].identity != saved.encoder.identity:
                    revision = f" (revision {saved.encoder.revision})" if saved.encoder.revision else ""
                    raise DermhouseError(
                        f"The weights or preprocessing of {spec.name} are not those that {model} was fitted "
                        f"with{revision}, so its answers would be wrong. Give those with --weights DIR, or adapt again."
                    )
                with self._progress("Embedding") as advance:
                    new = embed_new(loaded, paths, advance)
            if not new.paths:
                raise DermhouseError(f"No photograph could be read. {new.unreadable[0]}.")
            if saved.adapters:
                balanced: Floats = lora.probabilities(
                    spec, lora.Adapted(saved.adapters, saved.head), new.paths, device=device
                )
            else:
                balanced = saved.head.probabilities(new.vectors)
        probabilities = saved.calibrator(balanced)
        order = np.argsort(-probabilities, axis=1, kind="stable")[:, :top]
        photo, place = np.indices(order.shape).reshape(2, -1)
        rows = {
            "image": pl.Series(new.paths).gather(photo),
            "rank": place + 1,
            "predicted": pl.Series(saved.classes).gather(order.ravel()),
            "probability": probabilities[photo, order.ravel()],
            "unfamiliar": saved.familiarity.flags(new.vectors)[photo],
        }
        return Predicted(pl.DataFrame(rows), new.unreadable, saved.synthetic)


def _photographs(given: Iterable[PathLike]) -> list[str]:
    paths: list[str] = []
    for path in map(as_path, given):
        # As in `walk`: a name that is not valid Unicode cannot be in a table, and is reported as unreadable.
        paths += sorted(images_among(walk(path))) if path.is_dir() else [str(path).encode(errors="replace").decode()]
    if not paths:
        raise DermhouseError("No photograph was found. Name image files, or folders that hold some.")
    return as_list(paths)


@contextmanager
def _encoder_of(model: model_file.Model, weights: PathLike | None) -> Iterator[registry.EncoderSpec]:
    name, library = model.encoder.name, model.encoder.name.partition(":")[0]
    if model.encoder.kind != "computed":
        raise DermhouseError(
            f"The model was fitted on imported vectors of {name}, which cannot embed a photograph here. "
            "Adapt again with an encoder that `dermhouse embed` ran."
        )
    if weights is not None and name in registry.REGISTRY:
        yield registry.EncoderSpec(name, as_path(weights))
    elif weights is not None and library in registry.LIBRARIES:
        yield registry.EncoderSpec(f"{library}:{as_path(weights).resolve()}")
    elif weights is not None:
        raise DermhouseError(f"{name} is not loaded from a folder. Leave --weights out.")
    elif model.trained_weights:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "weights.safetensors").write_bytes(model.trained_weights)
            yield registry.EncoderSpec(name, Path(folder, "weights.safetensors"))
    else:
        spec = registry.EncoderSpec(name, Path(model.encoder.weights) if model.encoder.weights else None)
        if isinstance(source := spec.locate()[1], Path) and not source.is_dir():
            raise DermhouseError(f"The weights of {name} are not at {source}. Name their folder with --weights DIR.")
        yield spec
