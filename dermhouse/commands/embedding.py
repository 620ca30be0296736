"""Embedding the images that have no vector yet."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

lazy import numpy as np
lazy import polars as pl

from dermhouse.errors import DermhouseError
lazy from dermhouse import ingest
lazy from dermhouse.embed import records, registry
lazy from dermhouse.warehouse import results, vectors
lazy from dermhouse.warehouse.cohorts import known_files, update_files
lazy from dermhouse.warehouse.folder import column
lazy from dermhouse.warehouse.vectors import StoredEncoder
lazy from dermhouse.warehouse.writer import Writer

from .base import COMMIT_SECONDS, Advance, Commands, Names, PathLike, as_list, as_path, require_known
from .ingesting import settle_rows
lazy from .engines import Engine, Setup, engine

SHARD_BYTES = 64 << 20
GONE = "the file is gone; if the folder has moved, ingest again with --images"


@dataclass(frozen=True)
class Embedded:
    new: dict[str, int]
    """Pictures embedded in this run, by encoder."""
    unreadable: list[str] = field(default_factory=list)
    """Each file left out, and why. They are rows of `problems`."""
    seconds: float = 0
    """Time spent embedding, without loading the models."""


class Embedding(Commands):
    def embed(
        self,
        encoders: Names = (),
        *,
        cohorts: Names = (),
        precision: str = "auto",
        device: str = "auto",
        weights: PathLike | None = None,
        cluster: str | None = None,
    ) -> Embedded:
        """Embed what is missing. `weights` is a local folder for the one encoder named, and is remembered."""
        if precision not in ("auto", "fp32"):
            raise DermhouseError(f"There is no precision {precision!r}. Choose auto or fp32.")
        with self._writing() as writer:
            present = column(writer.db, "SELECT cohort FROM cohorts")
            require_known("cohort", cohorts, present)
            stored = vectors.encoders(writer.db)
            specs = _specs(writer, stored, as_list(encoders), weights)
            precisions = {name: _precision(stored.get(name), precision) for name in specs}

            files = ingest.refresh_files(known_files(writer.db))
            if update_files(writer, files):
                settle_rows(writer)
            due, gone = _with_paths(vectors.missing(writer.db, list(specs), as_list(cohorts) or present), files)
            shards = _Shards(writer, gone)
            needed = {
                *due["encoders"].explode().drop_nulls(),
                *(n for n in specs if _may_have_changed(stored.get(n), specs[n])),
            }
            seconds = 0.0
            if needed:
                setup = Setup(tuple(specs[name] for name in sorted(needed)), precisions, device)
                with engine(setup, cluster) as loaded, self._progress("Embedding") as advance:
                    for spec in setup.specs:
                        _register(writer, spec, loaded.encoders[spec.name], stored.get(spec.name))
                    start = time.perf_counter()
                    shards.fill(loaded, due, advance)
                    seconds = time.perf_counter() - start
            if needed or gone.height:
                shards.commit()
        return Embedded({name: shards.counts[name] for name in specs}, shards.reasons, seconds)


def overlaps_of(encoder: str) -> list[tuple[str, str, str]]:
    entry = registry.REGISTRY.get(encoder)
    return [(overlap.dataset, overlap.note, overlap.source) for overlap in (entry.overlaps if entry else ())]


def spec_of(root: Path, encoder: StoredEncoder) -> registry.EncoderSpec:
    """How to load an encoder again. Weights trained here are named relative to the warehouse, which may move."""
    if encoder.kind != "computed":
        raise DermhouseError(
            f"The vectors of {encoder.name} were imported, so it cannot embed images here. Import more of them, "
            "or remove it with `dermhouse remove -e` to embed under this name."
        )
    return registry.EncoderSpec(encoder.name, root / encoder.weights if encoder.weights else None)


def require_same_weights(stored: StoredEncoder | None, info: records.EncoderInfo) -> None:
    if stored and stored.identity and stored.identity != info.identity:
        raise DermhouseError(
            f"The weights or preprocessing of {stored.name} are not those that made its stored vectors"
            f"{f' (revision {stored.revision})' if stored.revision else ''}, and the two must not mix. "
            "Restore them, or remove the encoder with `dermhouse remove -e` and embed again."
        )


def _specs(
    writer: Writer, stored: dict[str, StoredEncoder], names: list[str], weights: PathLike | None
) -> dict[str, registry.EncoderSpec]:
    if weights is not None:
        if len(names) != 1 or names[0] not in registry.REGISTRY:
            raise DermhouseError(f"--weights goes with exactly one -e, which is one of {', '.join(registry.REGISTRY)}.")
        if names[0] in stored:
            spec_of(writer.folder.root, stored[names[0]])
        return {names[0]: registry.EncoderSpec(names[0], as_path(weights).resolve())}
    if not names:
        kinds = {name: each.kind for name, each in stored.items() if each.kind != "model"}
        names = [name for name in kinds if kinds[name] == "computed"] if kinds else [registry.DEFAULT_ENCODER]
    for name in set(names) - stored.keys():
        registry.check_name(name)
    return {name: spec_of(writer.folder.root, stored.get(name, StoredEncoder(name, "computed"))) for name in names}


def _precision(stored: StoredEncoder | None, asked: str) -> str:
    """An encoder keeps the precision that it began with: a difference between cohorts must not come from arithmetic."""
    if stored is None or stored.precision is None:
        return asked
    if asked == "fp32" and stored.precision != "fp32":
        raise DermhouseError(
            f"{stored.name} has vectors made with --precision auto, and fp32 ones must not mix with them. "
            "Remove the encoder with `dermhouse remove -e` and embed again, or use another warehouse."
        )
    return stored.precision


def _may_have_changed(stored: StoredEncoder | None, spec: registry.EncoderSpec) -> bool:
    """A new encoder is loaded even with nothing to embed, so that a wrong name is an error."""
    if stored is None:
        return True
    is_ours = bool(stored.weights) and not Path(stored.weights or "").is_absolute()
    return spec.name in registry.USER_ENCODERS or (
        not is_ours and registry.local_stamp(spec) not in (None, stored.stamp)
    )


def _register(
    writer: Writer, spec: registry.EncoderSpec, info: records.EncoderInfo, stored: StoredEncoder | None
) -> None:
    require_same_weights(stored, info)
    weights = spec.weights
    if weights and weights.is_relative_to(writer.folder.data):
        weights = weights.relative_to(writer.folder.root)
    encoder = StoredEncoder(
        spec.name,
        "computed",
        info.width,
        info.identity,
        info.revision or (stored.revision if stored else None),
        "fp32" if info.exact else "auto",
        str(weights) if weights else None,
        registry.local_stamp(spec),
    )
    vectors.register(writer, encoder, overlaps_of(spec.name))


def _with_paths(missing: pl.DataFrame, files: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The pictures that still have a file, with its path, and those that have none."""
    there = files.sort("path").unique("sha256", keep="first").select("sha256", "path")
    return missing.drop("path").join(there, on="sha256").sort("path"), missing.join(there, on="sha256", how="anti")


class _Shards:
    """Gathers vectors as they are made, and commits them often enough that a crash loses little."""

    def __init__(self, writer: Writer, gone: pl.DataFrame) -> None:
        self.writer, self.counts = writer, Counter[str]()
        self.reasons = [f"{path}: {GONE}" for path in gone["path"]]
        self._batches: defaultdict[str, list[records.Embedded]] = defaultdict(list)
        self._failures = [(sha256, GONE, False) for sha256 in gone["sha256"]]
        self._failed = {sha256 for sha256, _, _ in self._failures}

    def fill(self, loaded: Engine, due: pl.DataFrame, advance: Advance) -> None:
        total, done, held, committed_at = int(due["encoders"].list.len().sum()), 0, 0, time.monotonic()
        advance(0, total)
        with closing(loaded.run(_photos(due))) as outputs:
            for output in outputs:
                if isinstance(output, records.Unreadable):
                    self._fail(output)
                    done += len(output.photo.encoders)
                else:
                    self._batches[output.encoder].append(output)
                    done, held = done + len(output.photos), held + output.vectors.nbytes
                advance(done, total)
                if held > SHARD_BYTES or time.monotonic() - committed_at > COMMIT_SECONDS:
                    self.commit()
                    held, committed_at = 0, time.monotonic()

    def commit(self) -> None:
        batches, self._batches = self._batches, defaultdict(list)
        embedded: set[str] = set()
        for encoder, made in batches.items():
            keys = [str(photo.sha256) for batch in made for photo in batch.photos]
            vectors.add_shard(self.writer, encoder, keys, np.concatenate([batch.vectors for batch in made]))
            self.counts[encoder] += len(keys)
            embedded.update(keys)
        failures, self._failures = self._failures, []
        vectors.set_unreadable(
            self.writer, [*embedded - self._failed, *(sha256 for sha256, _, _ in failures)], failures
        )
        results.settle(self.writer)

    def _fail(self, failure: records.Unreadable) -> None:
        self._failures.append((str(failure.photo.sha256), failure.reason, failure.lasting))
        self._failed.add(str(failure.photo.sha256))
        self.reasons.append(f"{failure.photo.path}: {failure.reason}")


def _photos(due: pl.DataFrame) -> Iterator[records.Photo]:
    rows: Iterator[tuple[str, str, Sequence[str]]] = due.select("path", "sha256", "encoders").iter_rows()
    return (records.Photo(path, sha256, tuple(encoders)) for path, sha256, encoders in rows)
