"""One run of `adapt`. Its results are stored as `analyze` stores them, so that the same views give their intervals."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from dermhouse.analysis import classifiers
from dermhouse.analysis.classifiers import CrossValidated, Head
from dermhouse.analysis.comparison import IDS
from dermhouse.analysis.features import Codes, Floats
from dermhouse.analysis.jobs import Result, run_job
from dermhouse.analysis.plan import Job
from dermhouse.analysis.probes import probe
from dermhouse.analysis.protocol import STRICT
from dermhouse.analysis.sample import CannotRun, Sample
from dermhouse.embed.registry import require_extra
from dermhouse.errors import DermhouseError
from dermhouse.warehouse import results
from dermhouse.warehouse.folder import column, frame, offer
from dermhouse.warehouse.writer import Writer
lazy from dermhouse.embed import lora

from .base import Advance, require_known
from .embedding import require_same_weights, spec_of
from .engines import Setup, engine
from .photographs import paths_of
from .samples import Samples

SCORES = """
    WITH scores AS (
        SELECT * EXCLUDE (shots) FROM adaptation
        UNION ALL
        SELECT protocol, encoder, population, target, statistic, estimate, ci_low, ci_high
        FROM _intervals WHERE statistic = 'lora_gain'
    )
    SELECT method, balanced_accuracy, ci_low, ci_high FROM scores
    WHERE (protocol, encoder, population, target) = ($1, $2, $3, $4) AND list_contains($5, method)
    ORDER BY list_position($5, method)
"""
SUBGROUPS = """
    SELECT * EXCLUDE (protocol, encoder, population, target)
    FROM slice_scores('answers', {'tone_group': tone_group, 'category': category})
    ORDER BY category <> 'all', category, tone_group <> 'all', tone_group NULLS LAST
"""


class Score(NamedTuple):
    method: str
    """full, few_shot or lora; or lora_gain, which is lora less full on the same resamples."""
    estimate: float
    ci_low: float
    ci_high: float


class Fitting:
    def __init__(self, writer: Writer, cohort: str, encoder: str, target: str) -> None:
        self.writer, self.samples = writer, Samples(writer, STRICT.name)
        db = writer.db
        require_known("encoder", encoder, [n for n, each in self.samples.encoders.items() if each.kind != "model"])
        sources = column(db, "SELECT cohort FROM cohorts WHERE role = 'source'")
        require_known("cohort", cohort, {*self.samples.roles, *sources})
        self.job = Job(STRICT.name, encoder, "source" if cohort in sources else cohort, target, "probe")
        self.encoder = self.samples.encoders[encoder]
        self.is_trained_here = bool(column(db, "FROM _seen WHERE encoder = ? LIMIT 1", [encoder]))
        [self.sample] = self.samples.of(self.job)
        self.is_whole = cohort == self.job.population or sources == [cohort]
        if not self.is_whole:
            query = """
                SELECT cohort, image_id FROM _rows WHERE cohort = $1
                UNION SELECT kept_cohort, kept_id FROM copies WHERE population = 'source' AND cohort = $1
            """
            own = self.sample.rows.join(frame(db, query, [cohort]), on=IDS, how="semi", maintain_order="left")
            self.sample = replace(self.sample, rows=own)
        self.synthetic = (
            self.sample.rows["cohort"].is_in(column(db, "SELECT cohort FROM cohorts WHERE synthetic")).any()
        )
        self.methods = ["full"]
        self.notes: list[str] = []

    def probe(self, shots: int | None = None) -> CrossValidated:
        with threadpool_limits(1):  # as in `analyze`, whose sums these then are
            result = self._store(run_job(self.job, [self.sample], probe))
            predictions = result.facts["predictions"]
            answers = pl.DataFrame(predictions.select([*IDS, "fold", "c", "predicted"]))
            tested = replace(self.sample, rows=self.sample.rows.join(answers, on=IDS, maintain_order="right"))
            self.notes += self._left_out(tested)
            if shots is None:
                probabilities = predictions["probabilities"].combine_chunks().items.to_numpy()
                return classifiers.full(tested, probabilities.reshape(len(tested), -1))
            self.notes.append("The calibration used every label of the cohort, not only the shots.")
            return self._record("few_shot", classifiers.from_shots(STRICT, tested, shots))

    def lora(self, epochs: int, device: str, advance: Advance) -> tuple[CrossValidated, dict[str, NDArray[np.float32]]]:
        """Trains once for each fold, and once on them all for the adapters that are kept."""
        if not self.is_whole:
            raise DermhouseError(
                "LoRA's score is kept by population, and this cohort is pooled into `source`. Use -c source, or "
                "define a population with `dermhouse analyze --population NAME --where SQL`."
            )
        spec = spec_of(self.writer.folder.root, self.encoder)
        require_extra("peft")
        probed = self.probe()
        tested, found = probed.tested, paths_of(self.writer.db, probed.tested.rows["key"])
        if lost := found.null_count():
            raise DermhouseError(
                f"LoRA trains on the photographs, and {lost:,} are gone or have changed, such as that of "
                f"{tested.rows.filter(found.is_null())['image_id'][0]}. Ingest with --images, then embed."
            )
        with engine(Setup((spec,), {spec.name: "fp32"}, device)) as loaded:
            require_same_weights(self.encoder, loaded.encoders[spec.name])
        del loaded
        paths, turns, n_turns = found.to_list(), count(), tested.rows["fold"].n_unique() + 1

        def train(head: Head, rows: Codes) -> lora.Adapted:
            turn = next(turns)

            def progress(done: int, total: int) -> None:
                advance(turn * epochs + done * epochs // total, n_turns * epochs)

            labels, start = tested.labels[rows].astype(np.intp), (head.weights, head.bias)
            own = [paths[row] for row in rows]
            return lora.train(spec, own, labels, head=start, epochs=epochs, device=device, progress=progress)

        def adapt(head: Head, rows: Codes, test: Codes) -> Floats:
            return lora.probabilities(spec, train(head, rows), [paths[row] for row in test], device=device)

        fit = self._record("lora", classifiers.with_lora(STRICT, probed, adapt))
        self.methods.append("lora_gain")
        kept = train(fit.head, np.arange(len(tested)))
        return replace(fit, head=Head(*kept.head)), kept.adapters

    def scores(self) -> list[Score]:
        self.writer.repoint()
        return [Score(*row) for row in self.writer.db.execute(SCORES, [*self.job[:4], self.methods]).fetchall()]

    def subgroups(self, answered: Sample) -> pl.DataFrame:
        keys = {name: pl.lit(value) for name, value in zip(results.KEY_COLUMNS, self.job, strict=False)}
        rows = answered.rows.select("group_id", "predicted", "tone_group", "category", truth=self.job.target, **keys)
        for key in ("tone_group", "category"):
            total = rows.with_columns(pl.lit("all").alias(key))
            rows = pl.concat([rows, total]) if rows[key].n_unique() > 1 else total
        offer(self.writer.db, "answers", rows)
        subgroups = frame(self.writer.db, SUBGROUPS)
        self.writer.db.unregister("answers")
        return subgroups if self.job.target == "malignant" else subgroups.drop("^(sensitivity|specificity).*$")

    def _record(self, analysis: str, fit: CrossValidated) -> CrossValidated:
        self._store(run_job(self.job._replace(analysis=analysis), [fit.tested], lambda *_: fit.outcome))
        self.methods.append(analysis)
        return fit

    def _store(self, result: Result) -> Result:
        if not result.facts:
            raise CannotRun(result.note)
        results.store(self.writer, [result], self.samples.dependencies(result.job), settings=repr(STRICT))
        return result

    def _left_out(self, tested: Sample) -> Iterator[str]:
        target, name = self.job.target, self.encoder.name
        labelled = self.sample.rows.filter(pl.col(target).is_not_null())
        if n := labelled["slot"].null_count():
            why = (
                f"{name} was trained on their groups, or has no vector"
                if self.is_trained_here
                else "they have no vector"
            )
            yield f"{n:,} labelled images were left out: {why}."
        rare = labelled.filter(pl.col("slot").is_not_null(), ~pl.col(target).is_in(tested.classes))[target]
        if len(rare):
            smallest = STRICT.smallest_class("probe", target, None)
            yield (
                f"The model can never answer {', '.join(rare.unique().sort())}: a class needs {smallest} groups. "
                f"Its scores and probabilities leave out those {len(rare):,} images of {len(rare) + len(tested):,}."
            )
        query = """
            SELECT pretraining_overlap FROM probe_scores
            WHERE (protocol, encoder, population, target) = (?, ?, ?, ?) AND pretraining_overlap IS NOT NULL
        """
        self.writer.repoint()
        for datasets in column(self.writer.db, query, self.job[:4]):
            yield f"{name} is known or reported to have been pretrained on {datasets}, so its scores may be too high."
        if self.encoder.kind == "imported":
            yield f"The vectors of {name} were imported, so `predict` cannot apply this model to photographs."
