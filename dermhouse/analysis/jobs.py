"""Running planned jobs on their samples, in any thread or process."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from .adaptation import few_shot, raw
from .comparison import comparison
from .plan import Job
from .probes import probe
from .protocol import PAPER, protocol_named
from .purity import purity
from .resampling import replicate_table
from .sample import CannotRun, Outcome, Sample
from .splits import paper_parts
from .tone import tone
from .transfer import transfer

type Analysis = Callable[..., Outcome]

ANALYSES: dict[str, Analysis] = {f.__name__: f for f in (probe, purity, raw, few_shot, tone, transfer, comparison)}


class Result(NamedTuple):
    job: Job
    facts: dict[str, pa.Table]
    """Empty if the analysis could not run."""
    note: str | None


def run_jobs(jobs: Sequence[Job], samples: Sequence[Sample]) -> list[Result]:
    """Jobs that take the same samples."""
    return [run_job(job, samples, ANALYSES[job.analysis]) for job in jobs]


def run_job(job: Job, samples: Sequence[Sample], analysis: Analysis) -> Result:
    try:
        outcome = analysis(protocol_named(job.protocol), *(usable(sample, job) for sample in samples))
    except CannotRun as why:
        return Result(job, {}, str(why))
    if _is_split(samples[0], job) and job.analysis == "probe":
        rows = samples[0].rows.filter(pl.col("condition").is_not_null())
        outcome.facts["source_split"] = rows.select("cohort", "image_id", paper_parts(rows)).to_arrow()
    if outcome.estimates:
        outcome.facts["replicates"] = replicate_table(outcome.estimates).append_column(
            "other", pa.repeat(job.other, len(outcome.estimates))
        )
    return Result(job, {name: table for name, table in outcome.facts.items() if table.num_rows}, outcome.note)


def usable(sample: Sample, job: Job) -> Sample:
    """The rows that have the job's label and a vector, and that the protocol scores."""
    rows = sample.rows
    if _is_split(sample, job):
        rows = rows.filter(paper_parts(rows) == "test")
    rows = rows.filter(pl.col(job.target).is_not_null(), pl.col("slot").is_not_null())
    if rows.is_empty():
        raise CannotRun(f"no scored image has a {job.target}")
    return replace(sample, rows=rows, target=job.target)


def _is_split(sample: Sample, job: Job) -> bool:
    return job.protocol == PAPER.name and sample.role == "source"
