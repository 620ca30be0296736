"""The warehouse's populations, as the samples that analyses take."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dermhouse.analysis.plan import MODEL_PREFIX, Job
from dermhouse.analysis.sample import CannotRun, Sample
from dermhouse.warehouse import populations, vectors
from dermhouse.warehouse.folder import column
from dermhouse.warehouse.results import Dependency, Inputs, job_id
from dermhouse.warehouse.writer import Writer

CACHE_BYTES = 1 << 30


class Samples:
    def __init__(self, writer: Writer, protocol: str) -> None:
        self.writer, self.inputs = writer, Inputs(writer, protocol)
        self.encoders, self.roles = vectors.encoders(writer.db), populations.roles(writer.db)
        self._loaded: OrderedDict[tuple[str, str], tuple[NDArray[np.float32], dict[Hashable, Any]]] = OrderedDict()

    def of(self, job: Job) -> list[Sample]:
        """One for each of the job's inputs, with its probe's predictions if the job builds on them."""
        probes = {(probe.encoder, probe.population): probe for probe in job.probes}
        samples = []
        for encoder, population in job.inputs:
            sample = self.sample(encoder, population, job.target)
            if probe := probes.get((encoder, population)):
                sample = self._with_predictions(sample, probe, abroad=population != job.population)
            samples.append(sample)
        return samples

    def sample(self, encoder: str, population: str, target: str) -> Sample:
        is_model = encoder.startswith(MODEL_PREFIX)
        rows = self.inputs.rows(encoder, population, target if is_model else None)
        if not (keys := rows["key"].drop_nulls()).len():
            raise CannotRun(self._why_empty(encoder, population))
        if is_model:
            return Sample(rows, None, target, self.roles[population])
        if (encoder, population) not in self._loaded:
            while sum(x.nbytes for x, _ in self._loaded.values()) > CACHE_BYTES:
                self._loaded.popitem(last=False)
            x = vectors.gather(self.writer.db, self.writer.folder, self.encoders[encoder], keys)
            self._loaded[encoder, population] = x, {}
        self._loaded.move_to_end((encoder, population))
        x, shared = self._loaded[encoder, population]
        return Sample(rows, x, target, self.roles[population], shared)

    def dependencies(self, job: Job) -> list[tuple[Job, Dependency, str | None]]:
        read = [(job.protocol, *pair, job.target, facet) for pair in job.inputs for facet in job.facets]
        return [(job, dependency, self.inputs.digests.get(dependency)) for dependency in read]

    def cost(self, job: Job) -> int:
        return self.inputs.size(job.encoder, job.population) * (self.encoders[job.encoder].width or 1)

    def _with_predictions(self, sample: Sample, probe: Job, *, abroad: bool) -> Sample:
        predictions = self.inputs.predictions(probe)
        if predictions.is_empty():
            [why] = column(self.writer.db, "SELECT note FROM analyses WHERE job = ?", [job_id(probe)])
            raise CannotRun(f"no probe on {probe.population} ({why})" if abroad else why)
        rows = sample.rows.drop("predicted", strict=False)
        return replace(sample, rows=rows.join(predictions, on=["cohort", "image_id"], maintain_order="left"))

    def _why_empty(self, encoder: str, population: str) -> str:
        if not self.inputs.n_members(population):
            return f"no image is in {population}"
        if encoder.startswith(MODEL_PREFIX):
            return f"{encoder} has no answers for {population}"
        if column(self.writer.db, "FROM _seen WHERE encoder = ? LIMIT 1", [encoder]):
            return f"{encoder} has no vectors for {population}, other than of groups that it was trained on"
        return f"{encoder} has no vectors for {population}"
