"""Does the strict protocol keep its promises? Seeded cohorts with known truths, through its own analyses and views.

    python -m benchmarks.simulation [--cohorts 2000] [SCENARIO...]

Each cohort is a population in one scratch database, so that the views give all of their answers at once.
"""

import argparse
import tempfile
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from dermhouse.analysis.jobs import run_jobs
from dermhouse.analysis.plan import Job
from dermhouse.analysis.sample import Sample
from dermhouse.report.finding.tone import about_tone
from dermhouse.warehouse import schema
from dermhouse.warehouse.folder import column, records

CONDITIONS = np.array(["melanoma", "carcinoma", "nevus", "keratosis"])  # the first two are malignant
TONES = np.array(["I-II", "V-VI"])
EVEN = (0.25, 0.25, 0.25, 0.25)
WIDTH = 16


@dataclass(frozen=True)
class Scenario:
    """Cohorts of light and dark patients. Pairs are (light, dark)."""

    target: str = "condition"
    patients: tuple[int, int] = (200, 200)
    mix: tuple[tuple[float, ...], tuple[float, ...]] = (EVEN, EVEN)
    accuracy: tuple[float, ...] = (0.55, 0.9, 0.85, 0.65)
    drop: tuple[float, ...] = (0, 0, 0, 0)
    """Accuracy lost on dark skin, by condition."""
    images: float = 2
    """Mean images per patient, geometrically spread. Six in ten of them share the patient's outcome."""
    at_poor_site: tuple[float, float] = (0, 0)
    """Share seen at a site where accuracy is 0.3 lower."""
    signal: float | None = None
    """With this, probes are fitted to tone-blind vectors whose conditions lie this far apart."""


SKEWED = ((0.1, 0.4, 0.4, 0.1), (0.4, 0.1, 0.1, 0.4))
SCENARIOS = {
    "one image each": Scenario(images=1),
    "disease mix": Scenario(mix=SKEWED),
    "subtypes": Scenario(target="malignant", mix=((0.05, 0.45, 0.45, 0.05), (0.45, 0.05, 0.05, 0.45))),
    "sites": Scenario(at_poor_site=(0.1, 0.9)),
    "small": Scenario(patients=(60, 35), mix=SKEWED, images=3),
    "vectors": Scenario(patients=(100, 100), mix=SKEWED, signal=1.6),
    "vectors, subtypes": Scenario(target="malignant", patients=(100, 100), mix=SKEWED, signal=1.6),
    "patient only": Scenario(patients=(60, 60), images=3, signal=0),
    "tone only": Scenario(drop=(0.15,) * 4),
    "missed cancers": Scenario(
        target="malignant",
        patients=(400, 400),
        mix=((0.3, 0.3, 0.2, 0.2), (0.08, 0.08, 0.42, 0.42)),
        accuracy=(0.7, 0.7, 0.95, 0.95),
        drop=(0.25, 0.25, 0, 0),
    ),
}


class Figure(NamedTuple):
    """A measured value with its Monte Carlo standard error, and the range that it must lie in."""

    name: str
    value: float
    error: float
    low: float
    high: float

    def holds(self, errors=0):
        return self.low - errors * self.error <= self.value <= self.high + errors * self.error


def draw(scenario, rng):
    """One cohort's rows, with a classifier's answers, and two encoders' vectors."""
    dark = np.repeat([0, 1], scenario.patients)
    condition = np.concatenate([rng.choice(4, n, p=p) for n, p in zip(scenario.patients, scenario.mix, strict=True)])
    poor = rng.random(len(dark)) < np.take(scenario.at_poor_site, dark)
    accuracy = np.take(scenario.accuracy, condition) - dark * np.take(scenario.drop, condition) - 0.3 * poor
    patient = np.repeat(np.arange(len(dark)), rng.geometric(1 / scenario.images, len(dark)))
    n, condition = len(patient), condition[patient]
    right = np.where(rng.random(n) < 0.6, rng.random(len(dark))[patient], rng.random(n)) < accuracy[patient]
    answer = np.where(right, condition, (condition + 2) % 4)
    groups = pl.Series(patient).cast(pl.String)
    rows = pl.DataFrame(
        {
            "image_id": pl.int_range(n, eager=True).cast(pl.String),
            "group": groups,
            "group_id": groups,
            "condition": CONDITIONS[condition],
            "malignant": np.where(condition < 2, "true", "false"),
            "tone_group": TONES[dark[patient]],
            "site": np.where(poor[patient], "poor", "good"),
            "predicted": CONDITIONS[answer]
            if scenario.target == "condition"
            else np.where(answer < 2, "true", "false"),
            "slot": np.arange(n),
        }
    ).with_columns(category=pl.lit("neoplastic"), modality=pl.lit("clinical"), confidence=0.0, probabilities=None)

    def vectors(signal):
        of_patient = rng.normal(size=(len(dark), WIDTH))[patient] * (0.7 if signal else 3)
        centres = np.eye(4, WIDTH) * signal * np.array([[0.6], [1.4], [1.2], [0.8]])
        return (rng.normal(size=(n, WIDTH)) + of_patient + centres[condition]).astype(np.float32)

    return rows, None if scenario.signal is None else (vectors(scenario.signal), vectors(scenario.signal * 0.8))


def analyse(scenario, name, rng):
    """The rows of one cohort and its results, run as `analyze` runs them."""
    rows, vectors = draw(scenario, rng)
    rows, results = rows.with_columns(cohort=pl.lit(name)), []

    def run(analysis, *samples, encoder="a", other=""):
        results.extend(run_jobs([Job("strict", encoder, name, scenario.target, analysis, other)], samples))
        return results[-1].facts

    def probed(x, encoder="a"):
        sample = Sample(rows, x, scenario.target)
        facts = run("probe", sample, encoder=encoder)
        predictions = pl.DataFrame(facts["predictions"].select(["image_id", "fold", "c", "predicted"]))
        return replace(sample, rows=rows.drop("predicted").join(predictions, on="image_id", maintain_order="left"))

    first = probed(vectors and vectors[0])
    if scenario.signal != 0:
        run("tone", first)
    if vectors and scenario.target == "condition":
        run("purity", first)
        if scenario.signal:
            run("few_shot", first)
            run("comparison", first, probed(vectors[1], "b"), other="b")
            other_rows, other_vectors = draw(replace(scenario, mix=(EVEN, EVEN), signal=scenario.signal * 0.7), rng)
            away = Sample(other_rows.with_columns(pl.col("group_id") + " away"), other_vectors[0], scenario.target)
            run("transfer", away, first, other="home")
    return rows, results


@contextmanager
def simulated(scenario, n_cohorts):
    """A database with the product's relations, over this many cohorts."""
    rng, facts, tables, tried = np.random.default_rng(0), defaultdict(list), [], []
    with threadpool_limits(1):
        for index in range(n_cohorts):
            rows, results = analyse(scenario, str(index), rng)
            tables.append(rows)
            for job, made, note in results:
                tried.append({**job._asdict(), "status": "done", "note": note})
                keys = dict(zip(("protocol", "encoder", "population", "target"), job, strict=False))
                for relation in made.keys() - {"neighbors"}:
                    table = made[relation]
                    for key, value in keys.items():
                        table = table.append_column(key, pa.repeat(value, len(table)))
                    facts[relation].append(table)
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as db:
        for relation, parts in facts.items():
            pq.write_table(pa.concat_tables(parts), Path(folder, relation))
        schema.install(db, {relation: [Path(folder, relation)] for relation in facts})
        db.register("drawn", pl.concat(tables).drop("probabilities"))
        db.register("tried", pl.DataFrame(tried, infer_schema_length=None))
        db.execute(
            """
            INSERT INTO _rows BY NAME SELECT cohort, image_id, condition AS source_label, tone_group FROM drawn;
            INSERT INTO _groups BY NAME SELECT cohort, image_id, group_id FROM drawn;
            INSERT INTO vocabulary BY NAME SELECT DISTINCT condition AS label, condition FROM drawn;
            INSERT INTO analyses BY NAME FROM tried
            """
        )
        yield db


def mean(db, name, query, low, high):
    """The mean of a query's `value`, with its error taken over cohorts, since rows of one cohort are related."""
    [(value, error)] = db.execute(
        f"""
        WITH sums AS (
            SELECT sum(value::DOUBLE) AS total, count(value) AS n FROM ({query}) GROUP BY population HAVING n > 0
        ),
        overall AS (SELECT sum(total) / sum(n) AS value FROM sums)
        SELECT any_value(value), sqrt(sum((total - value * n) ** 2)) / sum(n) FROM sums, overall
        """
    ).fetchall()
    return Figure(name, value, error, low, high)


def coverage(db, name, relation, estimate, truth=None, *, by="NULL", low="ci_low", high="ci_high"):
    """With no truth given, it is the procedure's mean over all the cohorts."""
    truth = truth or f"avg({estimate}) OVER (PARTITION BY {by})"
    query = f"SELECT population, {truth} BETWEEN {low} - 1e-9 AND {high} + 1e-9 AS value FROM {relation}"
    return mean(db, f"covers: {name}", query, 0.92, 1)


def announced(db, name, words, low, high):
    """The share of cohorts whose finding has any of these words."""
    by_population = defaultdict(lambda: ([], [], []))
    for place, view in enumerate(("tone_gap", "tone_gap_by_class", "gap_decomposition")):
        for row in records(db, f"FROM {view}"):
            by_population[row["population"]][place].append(row)
    said = [any(word in " ".join(about_tone(*rows)) for word in words) for rows in by_population.values()]
    return Figure(name, np.mean(said), np.std(said) / len(said) ** 0.5, low, high)


def under_no_tone_effect(db, scenario):
    fires = "SELECT population, p_value < 0.05 AS value FROM tone_gap"
    yield mean(db, "tone test fires", fires, 0, 0.07)
    by_class = "SELECT population, bool_or(p_value < 0.05) AS value FROM tone_gap_by_class GROUP BY ALL"
    yield mean(db, "a class's test fires", by_class, 0, 0.07)
    yield announced(db, "finding claims a gap", ["is associated with", "misses more"], 0, 0.07)
    yield coverage(db, "tone gap", "tone_gap", "dark_minus_light", "0")
    yield coverage(db, "gap by class", "tone_gap_by_class", "dark_minus_light", "0")
    yield coverage(db, "decomposition", "gap_decomposition WHERE component <> 'unshared'", "estimate", by="component")
    yield coverage(db, "balanced accuracy", "probe_scores", "balanced_accuracy", by="encoder")
    if scenario.signal is None and not any(scenario.at_poor_site):
        truth = f"{list(scenario.accuracy)}[list_position({CONDITIONS.tolist()}, condition)]"
        yield coverage(db, "cells", "condition_performance", "accuracy", truth)
        if column(db, "FROM condition_performance WHERE thin LIMIT 1"):
            yield coverage(db, "thin cells", "condition_performance WHERE thin", "accuracy", truth)
    slices = "slice_scores('scored_images', {tone: tone_group})"
    for metric in ("balanced_accuracy", *(("sensitivity", "specificity") * (scenario.target == "malignant"))):
        yield coverage(
            db, f"slice {metric}", slices, metric, by="encoder, tone", low=f"{metric}_low", high=f"{metric}_high"
        )


def of_vectors(db, scenario):
    yield coverage(db, "cells", "condition_performance", "accuracy", by="encoder, tone_group, condition")
    if scenario.target == "malignant":
        ends = {"low": "auroc_low", "high": "auroc_high"}
        yield coverage(db, "AUROC", "malignancy_scores", "auroc", by="tone_group", **ends)
        return
    yield coverage(db, "purity lift", "purity_scores", "lift")
    yield coverage(db, "few-shot", "adaptation WHERE method = 'few_shot'", "balanced_accuracy", by="shots")
    yield coverage(db, "encoder difference", "encoder_comparison", "difference")
    yield coverage(db, "transfer", "transfer WHERE component <> 'unfamiliar'", "estimate", by="component")


def parts(db, mix, within):
    """Each part's mean must be within 0.01 of what was planted."""
    for component, planted in {"disease_mix": mix, "within_disease": within}.items():
        query = f"SELECT population, estimate AS value FROM gap_decomposition WHERE component = '{component}'"
        yield mean(db, f"mean {component}", query, planted - 0.01, planted + 0.01)
    sums = """
        SELECT population, abs(sum(if(component = 'total', -estimate, estimate))) AS value
        FROM gap_decomposition GROUP BY ALL
    """
    yield mean(db, "parts less total", sums, 0, 1e-9)


def figures(name, n_cohorts):
    scenario = SCENARIOS[name]
    with simulated(scenario, n_cohorts) as db:
        if name == "patient only":
            yield mean(
                db, "mean above_chance", "SELECT population, above_chance AS value FROM probe_scores", -0.02, 0.02
            )
            yield mean(db, "mean purity lift", "SELECT population, lift AS value FROM purity_scores", -0.01, 0.01)
            yield coverage(db, "chance", "probe_scores", "balanced_accuracy", "1 / n_classes")
            yield coverage(db, "no lift", "purity_scores", "lift", "0")
        elif name == "tone only":
            yield from parts(db, 0, -scenario.drop[0])
            yield coverage(db, "tone gap", "tone_gap", "dark_minus_light", f"-{scenario.drop[0]}")
        elif name == "missed cancers":
            total = "SELECT population, estimate AS value FROM gap_decomposition WHERE component = 'total'"
            yield mean(db, "mean accuracy, dark less light", total, 0, 1)
            yield announced(db, "finding says that cancers are missed", ["misses more cancers on tone V-VI"], 0.8, 1)
        else:
            yield from under_no_tone_effect(db, scenario)
            if scenario.signal:
                yield from of_vectors(db, scenario)
        if name == "disease mix":
            yield from parts(db, float(np.dot(np.subtract(*scenario.mix[::-1]), scenario.accuracy)), 0)
        detectable = column(db, "SELECT avg(detectable_gap) FROM tone_gap")[0]
    if name in ("one image each", "disease mix", "small"):
        with simulated(replace(scenario, drop=(detectable,) * 4), n_cohorts) as db:
            found = "SELECT population, p_value < 0.05 AS value FROM tone_gap"
            yield mean(db, f"finds a drop of detectable_gap ({detectable:.2f})", found, 0.7, 0.9)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", choices=SCENARIOS)
    parser.add_argument("--cohorts", type=int, default=2000)
    arguments, failed = parser.parse_args(), False
    for name in arguments.scenarios or SCENARIOS:
        for figure in figures(name, arguments.cohorts):
            failed |= not figure.holds()
            verdict = "" if figure.holds() else f"  outside {figure.low:g} to {figure.high:g}"
            print(f"{name:18} {figure.name:44} {figure.value:z7.3f} ± {figure.error:.3f}{verdict}", flush=True)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
