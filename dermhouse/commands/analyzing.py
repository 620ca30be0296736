"""Running the analyses that are missing or stale."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

lazy from duckdb import DuckDBPyConnection

from dermhouse.analysis.plan import Job, plan
from dermhouse.analysis.protocol import TARGETS, Protocol, protocol_named
from dermhouse.errors import DermhouseError
lazy from dermhouse.analysis.jobs import Result, run_jobs
lazy from dermhouse.analysis.sample import CannotRun, Sample
lazy from dermhouse.report.finding import left_out
lazy from dermhouse.warehouse import populations, results
lazy from dermhouse.warehouse.folder import column
lazy from dermhouse.warehouse.writer import Writer

from .base import COMMIT_SECONDS, Advance, Commands, Names, as_list, require_known, require_plain
lazy from .samples import Samples
lazy from .workers import cluster_workers, local_workers

LARGE_GROUP = 0.1


@dataclass(frozen=True)
class Analyzed:
    protocol: str
    computed: int
    """Analyses tried in this run."""
    current: int
    """Analyses that were up to date."""
    notes: list[str]
    """What could not run and why, and warnings about groups."""


class Analyzing(Commands):
    def analyze(
        self,
        *,
        protocol: str = "strict",
        encoders: Names = (),
        source: Names = (),
        shift: Names = (),
        tone: Names = (),
        population: str | None = None,
        where: str | None = None,
        cluster: str | None = None,
    ) -> Analyzed:
        """Compute what is missing or stale. Roles, and a `population` defined by `where`, are remembered."""
        settings = protocol_named(protocol)
        with self._writing() as writer:
            db, known = writer.db, results.targets(writer.db)
            if not known:
                raise DermhouseError(
                    "There are no vectors to analyse. Run `dermhouse embed` or `import-embeddings` first."
                )
            require_known("encoder", encoders, known)
            if _arrange(writer, {"source": source, "shift": shift, "tone": tone}, population, where):
                results.settle(writer)
            if population:
                require_known("population", population, populations.roles(db))

            chosen = set(as_list(encoders) or known)
            planned, due = planned_and_due(db, settings)
            wanted = {
                job for job in planned if population in (None, job.population) and {e for e, _ in job.inputs} <= chosen
            }
            wanted |= {probe for job in wanted for probe in job.probes}
            jobs = [job for job in due if job in wanted]
            obsolete = [job for job, ran in results.recorded(db, protocol).items() if not ran and job not in planned]
            if jobs or obsolete:
                results.forget(writer, [results.job_id(job) for job in obsolete])
                with self._progress("Analysing") as advance:
                    _Run(writer, settings).finish(jobs, cluster, advance)
                results.record_history(writer, protocol)
                writer.commit()
            notes = [*_large_groups(db), *left_out(db), *_what_could_not_run(db, protocol, wanted)]
        return Analyzed(protocol, len(jobs), len(wanted) - len(jobs), notes)


def planned_and_due(db: DuckDBPyConnection, protocol: Protocol) -> tuple[set[Job], list[Job]]:
    encoders = {name: targets or TARGETS for name, targets in results.targets(db).items()}
    jobs, recorded = plan(protocol, encoders, populations.roles(db)), results.recorded(db, protocol.name)
    return set(jobs), [job for job in jobs if recorded.get(job) != repr(protocol)]


def _arrange(writer: Writer, roles: dict[str, Names], population: str | None, where: str | None) -> bool:
    """Apply the roles and the population that were asked for. True if any were."""
    given = {role: as_list(cohorts) for role, cohorts in roles.items() if as_list(cohorts)}
    everyone = [cohort for cohorts in given.values() for cohort in cohorts]
    require_known("cohort", everyone, column(writer.db, "SELECT cohort FROM cohorts"))
    if twice := sorted({cohort for cohort in everyone if everyone.count(cohort) > 1}):
        raise DermhouseError(f"{twice[0]} can have one role. A cohort with none gets every analysis, so give it none.")
    for role, cohorts in given.items():
        populations.assign_role(writer, role, cohorts)
    if where is not None:
        if population is None:
            raise DermhouseError("--where defines a population. Name it with --population NAME.")
        require_plain("a population", population)
        populations.define(writer, population, where)
    return bool(given) or where is not None


class _Run:
    """Hands jobs to the workers, and stores their results as they come."""

    def __init__(self, writer: Writer, protocol: Protocol) -> None:
        self.writer, self.protocol = writer, protocol
        self.samples = Samples(writer, protocol.name)
        self.finished: list[Result] = []

    def finish(self, jobs: Sequence[Job], cluster: str | None, advance: Advance) -> None:
        stored, committed_at = 0, time.monotonic()
        advance(0, len(jobs))
        run = run_jobs  # imported before the workers start, so that their thread limit finds its libraries loaded
        with cluster_workers(cluster) if cluster else local_workers() as workers:
            for wave in ([job for job in jobs if not job.probes], [job for job in jobs if job.probes]):
                for finished in workers.map(run, self._tasks(wave)):
                    self.finished += finished
                    advance(stored + len(self.finished), len(jobs))
                    if time.monotonic() - committed_at > COMMIT_SECONDS:
                        stored += self._store()
                        if stored == len(jobs):  # the last commit is the caller's, with the run's history
                            break
                        self.writer.commit()
                        committed_at = time.monotonic()
                stored += self._store()
        advance(stored, len(jobs))

    def _tasks(self, jobs: Sequence[Job]) -> Iterator[tuple[list[Job], list[Sample]]]:
        """The largest first, so that no core is left with one at the end. Purity's targets share their search."""
        bundles: defaultdict[Job, list[Job]] = defaultdict(list)
        for job in sorted(jobs, key=lambda job: (-self.samples.cost(job), job.encoder, job.population)):
            bundles[job._replace(target="") if job.analysis == "purity" else job].append(job)
        for bundle in bundles.values():
            try:
                yield bundle, self.samples.of(bundle[0])
            except CannotRun as why:
                self.finished += [Result(job, {}, str(why)) for job in bundle]

    def _store(self) -> int:
        finished, self.finished = self.finished, []
        dependencies = [read for result in finished for read in self.samples.dependencies(result.job)]
        results.store(self.writer, finished, dependencies, settings=repr(self.protocol))
        return len(finished)


def _large_groups(db: DuckDBPyConnection) -> Iterator[str]:
    query = """
        SELECT population, largest_group, n_images FROM populations
        WHERE largest_group > greatest(1, ? * n_images) ORDER BY ALL
    """
    for population, largest, n_images in db.execute(query, [LARGE_GROUP]).fetchall():
        yield (
            f"{population}: one group holds {largest:,} of its {n_images:,} images, so folds are uneven and intervals "
            "wide. Check for a placeholder patient id."
        )


def _what_could_not_run(db: DuckDBPyConnection, protocol: str, jobs: set[Job]) -> Iterator[str]:
    """One line for each reason in a population, however many encoders and analyses it holds for."""
    query = (
        "SELECT * EXCLUDE (status, settings, job) FROM analyses WHERE protocol = ? AND note IS NOT NULL ORDER BY ALL"
    )
    reasons: defaultdict[tuple[str, str], list[Job]] = defaultdict(list)
    for *key, note in db.execute(query, [protocol]).fetchall():
        # A probe that is missing elsewhere has its own line there.
        if (job := Job(*key)) in jobs and not (job.analysis == "transfer" and not note.startswith("too few")):
            reasons[job.population, note].append(job)
    for (population, note), affected in sorted(reasons.items()):
        targets = ", ".join(target for target in TARGETS if any(job.target == target for job in affected))
        analyses = ", ".join(sorted({job.analysis for job in affected}))
        yield f"{population} ({targets}; {analyses}): {note}"
