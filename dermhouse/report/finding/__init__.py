"""What the results show, in a few plain sentences.

Many encoders, cohorts and classes make many tests. A sentence claims a difference only if it survives Holm's
adjustment for all the tests of its kind in the warehouse.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from dermhouse.warehouse.folder import column, records

from .encoders import about_encoders
from .loss import about_loss, as_published
from .rows import Row
from .tone import about_tone, without_tones

SYNTHETIC = "SYNTHETIC: the demo's images are drawn, with planted effects, and say nothing about real patients."


@dataclass(frozen=True)
class Finding:
    loss: list[str]
    """What is lost on each new cohort, and to what."""
    tone: list[str]
    encoders: list[str]
    """Which is better, where the intervals allow saying so."""
    cautions: list[str]
    synthetic: bool

    @property
    def sentences(self) -> list[str]:
        return [*[SYNTHETIC] * self.synthetic, *self.loss, *self.tone, *self.encoders, *self.cautions]

    def __str__(self) -> str:
        return "\n".join(self.sentences)


def find(db: DuckDBPyConnection, protocol: str) -> Finding:
    def view(name: str) -> list[Row]:
        with db.cursor() as cursor:
            return records(cursor, f"USE warehouse.main; FROM {name} WHERE protocol = ?", [protocol])

    with ThreadPoolExecutor() as pool:  # each of the two keeps little more than one core busy
        probes, gaps = pool.map(view, ["probe_scores", "tone_gap"])
    synthetic = any(column(db, "SELECT synthetic FROM cohorts"))
    cautions = list(_cautions(db, protocol, probes))
    if not probes:
        nothing = "No probe has a score, so there is no finding. `dermhouse status` says what is missing."
        return Finding([nothing], [], [], cautions, synthetic)
    if protocol == "paper":
        return Finding(*as_published(view("generalization_gap")), [], cautions, synthetic)
    return Finding(
        list(about_loss(probes, view("transfer"), column(db, "SELECT cohort FROM cohorts WHERE dataset IS NOT NULL"))),
        [*about_tone(gaps, view("tone_gap_by_class"), view("gap_decomposition")), *without_tones(probes, gaps)],
        list(about_encoders(probes, view("encoder_comparison"))),
        cautions,
        synthetic,
    )


def left_out(db: DuckDBPyConnection) -> Iterator[str]:
    """A classifier that skips hard images would be flattered by a score on the rest."""
    query = """
        SELECT cohort, n_missing, n_labelled, list(encoder ORDER BY encoder)
        FROM coverage WHERE n_missing > 0 GROUP BY ALL ORDER BY ALL
    """
    for cohort, n_missing, n_labelled, encoders in db.execute(query).fetchall():
        yield (
            f"The scores leave out {n_missing:,} of the {n_labelled:,} labelled images of {cohort}, for want of a "
            f"vector or answer from {', '.join(encoders)}."
        )


def _cautions(db: DuckDBPyConnection, protocol: str, probes: list[Row]) -> Iterator[str]:
    if protocol == "paper":
        yield (
            "These figures follow the paper, for comparison with it. Its scores on different cohorts are not "
            "comparable, and its tone gap is above 0 even with no tone effect. Base decisions on the strict protocol."
        )
    [stale] = column(db, "SELECT count(*) FROM analyses WHERE protocol = ? AND status = 'stale'", [protocol])
    if stale:
        yield f"{stale:,} analyses are stale and left out. Run `dermhouse analyze`."
    yield from left_out(db)
    overlaps = {(row["encoder"], row["pretraining_overlap"]) for row in probes if row["pretraining_overlap"]}
    for encoder, datasets in sorted(overlaps):
        yield f"{encoder} is reported to have been pretrained on images of {datasets}, which may flatter it there."
    unknown = """
        SELECT cohort, sum(n_images) FROM unknown_labels
        WHERE EXISTS (FROM analyses WHERE protocol = ? AND analysis = 'transfer' AND status = 'done')
        GROUP BY ALL ORDER BY ALL
    """
    for cohort, n_images in db.execute(unknown, [protocol]).fetchall():
        yield (
            f"{n_images:,} images of {cohort} have labels that the vocabulary does not know. If those are other names "
            "for familiar diseases, the loss to unseen classes is overstated: see `dermhouse vocabulary --unknown`."
        )
