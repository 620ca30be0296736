"""Vectors and predictions made elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

lazy import numpy as np
lazy import polars as pl
lazy from numpy.typing import ArrayLike

from dermhouse.analysis.plan import MODEL_PREFIX
from dermhouse.analysis.protocol import TARGETS
from dermhouse.errors import DermhouseError
lazy from dermhouse import ingest
lazy from dermhouse.warehouse import cohorts, results, store, vectors
lazy from dermhouse.warehouse.folder import column
lazy from dermhouse.warehouse.writer import Writer

from .analyzing import Analyzing
from .base import PathLike, as_path, require_known, require_plain
from .embedding import overlaps_of
from .ingesting import as_table


@dataclass(frozen=True)
class Imported:
    encoder: str
    cohort: str
    n_images: int
    unmatched: list[str]
    """Ids that name no image of the cohort. They are rows of `problems`."""
    notes: list[str]


class Importing(Analyzing):
    def import_embeddings(
        self, source: PathLike | tuple[Sequence[str], ArrayLike], *, encoder: str, cohort: str
    ) -> Imported:
        """Store vectors from a .npz, Parquet or CSV file, or from `(ids, vectors)`. They replace any of the same images."""
        require_plain("an encoder", encoder)
        if encoder.startswith(MODEL_PREFIX):
            raise DermhouseError(f"Names that start with {MODEL_PREFIX} are for import-predictions. Choose another.")
        batches = (
            ingest.vectors_from_arrays(*source) if isinstance(source, tuple) else ingest.read_vectors(as_path(source))
        )
        with store.writing(self._folder) as writer:
            matcher = _Matcher(writer, cohort)
            stored = vectors.encoders(writer.db).get(encoder)
            if stored and stored.kind != "imported":
                raise DermhouseError(
                    f"The vectors of {encoder} were embedded here, and imported ones cannot be mixed with them. "
                    "Import under another name."
                )
            earlier, width = vectors.shards_of(writer.db, encoder), stored.width if stored else None
            for ids, batch in batches:
                width = width or batch.shape[1]
                if batch.shape[1] != width:
                    raise DermhouseError(
                        f"The vector of {ids[0]} is {batch.shape[1]} wide, and those of {encoder} are {width} wide. "
                        "Import another encoder's vectors under another name."
                    )
                positions, keys = matcher.match(ids)
                if len(keys):
                    vectors.add_shard(writer, encoder, keys, batch[positions])
            imported = matcher.finish(encoder)
            vectors.drop_replaced(writer, earlier, encoder)
            vectors.register(writer, vectors.StoredEncoder(encoder, "imported", width), overlaps_of(encoder))
            results.settle(writer)
        return imported

    def import_predictions(
        self, source: PathLike | Any, *, model: str, cohort: str, target: str = "condition"
    ) -> Imported:
        """Store a deployed classifier's answers, and analyse them as the encoder `model:NAME`."""
        require_plain("a model", model)
        if target not in TARGETS:
            raise DermhouseError(f"There is no target {target!r}. Choose one of {', '.join(TARGETS)}.")
        encoder = MODEL_PREFIX + model.removeprefix(MODEL_PREFIX)
        answers = ingest.read_predictions(as_table(source), target=target)
        with store.writing(self._folder) as writer:
            matcher = _Matcher(writer, cohort)
            positions, keys = matcher.match(answers["image_id"].to_list())
            imported = matcher.finish(encoder)
            vectors.set_answers(writer, encoder, target, answers[positions].drop("image_id").with_columns(key=keys))
            vectors.register(writer, vectors.StoredEncoder(encoder, "model"))
            cohorts.relabel(writer, ingest.resolve_labels)
            imported.notes.extend(_check_labels(writer, encoder, cohort, target))
            results.settle(writer)
        imported.notes.extend(self.analyze(encoders=encoder).notes)
        return imported


class _Matcher:
    """Finds the images that an import names, batch by batch."""

    def __init__(self, writer: Writer, cohort: str) -> None:
        require_known("cohort", cohort, column(writer.db, "SELECT cohort FROM cohorts"))
        self.writer, self.cohort, self.rows = writer, cohort, cohorts.names_of(writer.db, cohort)
        self.matched = [pl.Series("image_id", [], pl.String)]
        self.unmatched: list[str] = []

    def match(self, ids: list[str]) -> tuple[np.ndarray, pl.Series]:
        """The positions in `ids` that name an image, and those images' keys."""
        found = ingest.match_ids(ids, self.rows)
        positions = found["position"].to_numpy()
        self.matched.append(found["image_id"])
        self.unmatched += [ids[position] for position in np.setdiff1d(np.arange(len(ids)), positions)]
        return positions, vectors.image_keys(self.cohort, found["image_id"])

    def finish(self, encoder: str) -> Imported:
        matched = pl.concat(self.matched)
        if matched.is_empty():
            raise DermhouseError(
                f"No id names an image of {self.cohort}. The file has {', '.join(self.unmatched[:3]) or 'no rows'}, "
                f"and the cohort has {', '.join(self.rows['image_id'][:3])}. Check the cohort and the id column."
            )
        if len(twice := matched.filter(matched.is_duplicated())):
            raise DermhouseError(f"The image {twice[0]} is named twice, by its id and by its file. Keep one of them.")
        reason = pl.lit(f"{encoder} was imported with this id, which no image has: ") + pl.col("image_id")
        problems = pl.Series("image_id", self.unmatched, pl.String).to_frame().with_columns(reason=reason)
        cohorts.set_problems(self.writer, self.cohort, problems, stage="import", origin=encoder, read_again=matched[:0])
        return Imported(encoder, self.cohort, len(matched), self.unmatched, [])


def _check_labels(writer: Writer, encoder: str, cohort: str, target: str) -> list[str]:
    """An answer in other words than the cohort's would be counted as wrong."""
    query = """
        WITH truths AS (
            SELECT CASE $target WHEN 'condition' THEN condition WHEN 'category' THEN category ELSE malignant::VARCHAR END
            FROM images
        ),
        known AS (FROM truths UNION SELECT condition FROM vocabulary WHERE origin IS NOT NULL AND $target = 'condition')
        SELECT DISTINCT predicted, predicted IN (FROM known)
        FROM _model_answers JOIN _keys USING (key)
        WHERE encoder = $encoder AND target = $target AND cohort = $cohort
        ORDER BY ALL
    """
    labels = writer.db.execute(query, {"encoder": encoder, "cohort": cohort, "target": target}).fetchall()
    strange = [label for label, known in labels if not known and target != "malignant"]
    if len(strange) == len(labels):
        raise DermhouseError(
            f"No predicted label ({', '.join(strange[:5])}) is a {target} of any image. "
            "Give the right --target, or map the labels with `dermhouse vocabulary --use FILE`."
        )
    note = f"No image has the {target} {', '.join(strange[:10])}, so those answers count as wrong."
    return (
        [f"{note} If they are other names for your labels, map them with `dermhouse vocabulary --use FILE`."]
        if strange
        else []
    )
