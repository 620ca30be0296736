"""Vectors and predictions made elsewhere."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any

lazy import numpy as np
lazy import polars as pl
lazy from numpy.typing import ArrayLike, NDArray

from dermhouse.analysis.plan import MODEL_PREFIX
from dermhouse.analysis.protocol import TARGETS
from dermhouse.errors import DermhouseError
lazy from dermhouse import ingest
lazy from dermhouse.warehouse import cohorts, results, vectors
lazy from dermhouse.warehouse.folder import column
lazy from dermhouse.warehouse.writer import Writer

from .analyzing import Analyzing
from .base import PathLike, as_path, require_known, require_plain
from .embedding import SHARD_BYTES, overlaps_of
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
        """Store vectors from a .npz, Parquet or CSV file, or `(ids, vectors)`, replacing any of the same images."""
        require_plain("an encoder", encoder)
        if encoder.startswith(MODEL_PREFIX):
            raise DermhouseError(f"Names that start with {MODEL_PREFIX} are for import-predictions. Choose another.")
        batches = (
            ingest.vectors_from_arrays(*source) if isinstance(source, tuple) else ingest.read_vectors(as_path(source))
        )
        with self._writing() as writer, tempfile.TemporaryFile(dir=self._folder.staging) as spool:
            require_known("cohort", cohort, column(writer.db, "SELECT cohort FROM cohorts"))
            stored = vectors.encoders(writer.db).get(encoder)
            if stored and stored.kind != "imported":
                raise DermhouseError(
                    f"The vectors of {encoder} were embedded here, and imported ones cannot be mixed with them. "
                    "Import under another name."
                )
            ids, width = _spool(batches, spool, stored)
            positions, keys, imported = _match(writer, ids, encoder, cohort)
            earlier, step = vectors.shards_of(writer.db, encoder), SHARD_BYTES // (4 * width)
            for start in range(0, len(ids), step):
                batch = np.frombuffer(spool.read(4 * width * step), np.float32).reshape(-1, width)
                here = slice(*np.searchsorted(positions, [start, start + step]).tolist())
                if len(keys[here]):
                    vectors.add_shard(writer, encoder, keys[here], batch[positions[here] - start])
            vectors.drop_replaced(writer, earlier, keys)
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
        with self._writing() as writer:
            require_known("cohort", cohort, column(writer.db, "SELECT cohort FROM cohorts"))
            positions, keys, imported = _match(writer, answers["image_id"].to_list(), encoder, cohort)
            vectors.set_answers(writer, encoder, target, answers[positions].drop("image_id").with_columns(key=keys))
            vectors.register(writer, vectors.StoredEncoder(encoder, "model"))
            cohorts.relabel(writer, ingest.resolve_labels)
            imported.notes.extend(_check_labels(writer, encoder, cohort, target))
            results.settle(writer)
        imported.notes.extend(self.analyze(encoders=encoder).notes)
        return imported


def _spool(
    batches: Iterable[tuple[list[str], NDArray[np.float32]]], file: IO[bytes], stored: vectors.StoredEncoder | None
) -> tuple[list[str], int]:
    """Set the vectors aside, and return their ids and width. Which image a name means can depend on all the names."""
    ids, width = [], 0
    for names, batch in batches:
        width = batch.shape[1]
        if stored and width != stored.width:
            raise DermhouseError(
                f"The vector of {names[0]} is {width} wide, and those of {stored.name} are {stored.width} wide. "
                "Import another encoder's vectors under another name."
            )
        ids += names
        file.write(batch.data)
    file.seek(0)
    return ids, width


def _match(writer: Writer, ids: list[str], encoder: str, cohort: str) -> tuple[NDArray[np.int64], pl.Series, Imported]:
    """The positions in `ids` that name an image, in order, and those images' keys. The other ids become problems."""
    rows = cohorts.names_of(writer.db, cohort)
    found = ingest.match_ids(ids, rows)
    if found.is_empty():
        raise DermhouseError(
            f"No id names an image of {cohort}. The file has {', '.join(ids[:3]) or 'no rows'}, "
            f"and the cohort has {', '.join(rows['image_id'][:3])}. Check the cohort and the id column."
        )
    positions = found["position"].to_numpy()
    strangers = pl.Series("image_id", ids, pl.String).filter(~np.isin(np.arange(len(ids)), positions))
    reason = f"{encoder} was imported with this id, which no image has: "
    problems = ingest.problems_of(strangers.to_frame(), reason, pl.col("image_id"))
    cohorts.set_problems(writer, cohort, problems, stage="import", origin=encoder, read_again=strangers.clear())
    imported = Imported(encoder, cohort, found.height, strangers.to_list(), [])
    return positions, vectors.image_keys(cohort, found["image_id"]), imported


def _check_labels(writer: Writer, encoder: str, cohort: str, target: str) -> list[str]:
    """An answer in other words than the cohort's would be counted as wrong."""
    query = """
        WITH truths AS (
            SELECT
                CASE $target WHEN 'condition' THEN condition WHEN 'category' THEN category ELSE malignant::VARCHAR END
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
    note = (
        f"No image has the {target} {', '.join(strange[:10])}, so those answers count as wrong. "
        "If they are other names for your labels, map them with `dermhouse vocabulary --use FILE`."
    )
    return [note] if strange else []
