"""Analyses' results: what they read, storing them, and taking them out of the views once that has changed."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence

from duckdb import DuckDBPyConnection
lazy import polars as pl
lazy import pyarrow as pa

from . import populations
from .folder import column, frame
from .writer import Writer

type JobKey = tuple[str, str, str, str, str, str]
"""protocol, encoder, population, target, analysis, other."""
type Dependency = tuple[str, str, str, str, str]
"""protocol, encoder, population, target, facet."""

KEY_COLUMNS = ("protocol", "encoder", "population", "target")
OUTDATED = """
    SELECT DISTINCT job FROM _dependencies LEFT JOIN _digests USING (protocol, encoder, population, target, facet)
    WHERE _dependencies.digest IS DISTINCT FROM _digests.digest
"""


def job_id(job: JobKey) -> str:
    return hashlib.sha256(json.dumps(job).encode()).hexdigest()


def settle(writer: Writer, *, erase: bool = False) -> None:
    """Commit a change of rows, labels, vectors or roles, and with it retire the results that it outdates."""
    db = writer.db
    writer.repoint()
    populations.refill(writer)
    present = {"populations": list(populations.roles(db))}
    vanished = column(
        db,
        """
        SELECT job FROM analyses
        WHERE NOT list_contains($populations, population) OR encoder NOT IN (SELECT encoder FROM encoders)
            OR (analysis = 'transfer' AND NOT list_contains($populations, other))
            OR (analysis = 'comparison' AND other NOT IN (SELECT encoder FROM encoders))
        """,
        present,
    )
    forget(writer, vanished)
    if column(db, "FROM _dependencies LIMIT 1"):
        retire(writer, column(db, OUTDATED))
    writer.commit(erase=erase)


def retire(writer: Writer, jobs: list[str]) -> None:
    writer.drop_files(owners=jobs)
    writer.db.execute("DELETE FROM _dependencies WHERE job IN (SELECT unnest(?::VARCHAR[]))", [jobs])
    writer.db.execute(
        "UPDATE analyses SET status = 'stale', note = NULL WHERE job IN (SELECT unnest(?::VARCHAR[]))", [jobs]
    )


def forget(writer: Writer, jobs: list[str]) -> None:
    retire(writer, jobs)
    writer.db.execute("DELETE FROM analyses WHERE job IN (SELECT unnest(?::VARCHAR[]))", [jobs])


def targets(db: DuckDBPyConnection) -> dict[str, list[str] | None]:
    """The targets that each deployed classifier answers for, and None for each encoder."""
    query = """
        SELECT encoder, list(DISTINCT target) FILTER (target IS NOT NULL)
        FROM encoders LEFT JOIN _answers USING (encoder) GROUP BY ALL ORDER BY encoder
    """
    return dict(db.execute(query).fetchall())


def recorded(db: DuckDBPyConnection, protocol: str) -> dict[JobKey, str | None]:
    """The settings that each job ran with, or None if it is stale."""
    query = """
        SELECT protocol, encoder, population, target, analysis, other, if(status = 'stale', NULL, settings)
        FROM analyses WHERE protocol = ?
    """
    return {row[:6]: row[6] for row in db.execute(query, [protocol]).fetchall()}


class Inputs:
    """One protocol's populations as they stand, held for the length of a run."""

    def __init__(self, writer: Writer, protocol: str) -> None:
        self.writer, self.protocol = writer, protocol
        db = writer.db
        digests = db.execute("FROM _digests WHERE protocol = ?", [protocol]).fetchall()
        self.digests: dict[Dependency, str] = {row[:5]: row[5] for row in digests}
        # The paper keeps the files' order. Otherwise the order is by id, so that results do not depend on it.
        members = """
            FROM _members WHERE protocol = $protocol
            ORDER BY
                if($protocol = 'paper', coalesce(dataset, cohort), ''), cohort,
                if($protocol = 'paper', source_row, 0), image_id
        """
        everyone = frame(db, members, {"protocol": protocol})
        inputs = frame(db, "SELECT * EXCLUDE (protocol, digest) FROM _inputs WHERE protocol = ?", [protocol])
        self._members, self._no_members = everyone.partition_by("population", as_dict=True), everyone.clear()
        self._inputs, self._no_inputs = inputs.partition_by("encoder", "population", as_dict=True), inputs.clear()

    def n_members(self, population: str) -> int:
        return self._members.get((population,), self._no_members).height

    def size(self, encoder: str, population: str) -> int:
        return self._inputs.get((encoder, population), self._no_inputs).height

    def rows(self, encoder: str, population: str, target: str | None = None) -> pl.DataFrame:
        """Every member, with the key and the slot of its vector, or of its answer for `target`, if it has one."""
        inputs = self._inputs.get((encoder, population), self._no_inputs).filter(pl.col("target").eq_missing(target))
        rows = self._members.get((population,), self._no_members).join(
            inputs.select("cohort", "image_id", "key"), on=["cohort", "image_id"], how="left", maintain_order="left"
        )
        rows = rows.with_columns(slot=pl.when(pl.col("key").is_not_null()).then(pl.col("key").cum_count() - 1))
        if target is None:
            return rows
        query = "SELECT key, predicted, confidence, probabilities FROM _model_answers WHERE encoder = ? AND target = ?"
        return rows.join(frame(self.writer.db, query, [encoder, target]), on="key", maintain_order="left")

    def predictions(self, probe: JobKey) -> pl.DataFrame:
        """cohort, image_id, fold, c and predicted. Empty if the probe could not run."""
        query = "SELECT name FROM _files WHERE relation = 'predictions' AND owner = ?"
        for name in column(self.writer.db, query, [job_id(probe)]):
            with self.writer.folder.parquet(name) as file:
                return pl.DataFrame(file.read(["cohort", "image_id", "fold", "c", "predicted"]))
        return pl.DataFrame()


def store(
    writer: Writer,
    finished: Sequence[tuple[JobKey, Mapping[str, pa.Table], str | None]],
    dependencies: Iterable[tuple[JobKey, Dependency, str | None]],
    *,
    settings: str,
) -> None:
    """Record jobs with their facts and notes, and the digest of each thing that they read."""
    forget(writer, [job_id(job) for job, _, _ in finished])
    for job, facts, _ in finished:
        for relation, table in facts.items():
            keys = {name: pa.repeat(value, table.num_rows) for name, value in zip(KEY_COLUMNS, job, strict=False)}
            writer.add_table(
                relation, job_id(job), pa.table(keys | dict(zip(table.column_names, table.columns, strict=True)))
            )
    _insert(
        writer,
        "analyses",
        [(*job, "done" if facts else "skipped", note, settings, job_id(job)) for job, facts, note in finished],
    )
    _insert(writer, "_dependencies", [(job_id(job), *read, digest) for job, read, digest in dependencies])


def _insert(writer: Writer, table: str, rows: Sequence[Sequence[str | None]]) -> None:
    if rows:
        columns = {str(place): pa.array(values, pa.string()) for place, values in enumerate(zip(*rows, strict=True))}
        writer.db.from_arrow(pa.table(columns)).insert_into(table)


def record_history(writer: Writer, protocol: str) -> bool:
    """Note the headline scores that are not their probe's latest entry. True if there were any."""
    writer.repoint()
    [added] = column(
        writer.db,
        """
        INSERT INTO score_history BY NAME
        WITH scores AS (
            SELECT
                protocol, encoder, population, target, probe.n_images, n_groups,
                balanced_accuracy, probe.ci_low, probe.ci_high, round(lift, 12) AS lift, dark_minus_light, dark, light
            FROM probe_scores AS probe
            LEFT JOIN purity_scores USING (protocol, encoder, population, target)
            LEFT JOIN tone_gap USING (protocol, encoder, population, target)
            WHERE protocol = ?
        ),
        latest AS (
            SELECT * EXCLUDE (run, run_at) FROM score_history
            QUALIFY run = max(run) OVER (PARTITION BY protocol, encoder, population, target)
        )
        SELECT
            (SELECT coalesce(max(run), 0) + 1 FROM score_history) AS run, make_timestamp(epoch_us(now())) AS run_at, *
        FROM (FROM scores EXCEPT FROM latest)
        """,
        [protocol],
    )
    return added > 0
