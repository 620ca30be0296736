"""The labelled images nearest to a stored image or a new photograph."""

import hashlib
from pathlib import Path

lazy import polars as pl
lazy from duckdb import DuckDBPyConnection

from dermhouse.errors import DermhouseError
lazy from dermhouse.warehouse import analysts, store, vectors
lazy from dermhouse.warehouse.folder import column, frame
lazy from dermhouse.warehouse.populations import images_where
lazy from dermhouse.warehouse.trained import PICTURES

from .base import Commands, PathLike, as_path, require_known
from .embedding import require_same_weights, spec_of
lazy from .engines import Setup, engine
lazy from .photographs import embed_new

# A new photograph joins the search as an image of a cohort with no name, which no stored cohort can have.
NEAREST = """
    WITH searched AS NOT MATERIALIZED (
        FROM embedded_images
        UNION ALL BY NAME
        SELECT $encoder AS encoder, '' AS cohort, '' AS image_id, '' AS group_id, $vector::FLOAT[] AS vector
        WHERE $of_cohort = ''
    ),
    found AS (
        SELECT similarity, cohort, image_id, condition, category, malignant, tone_group, synthetic, path
        FROM similar_images('searched', $encoder, $of_cohort, $of_image)
        SEMI JOIN chosen USING (cohort, image_id)
        JOIN ({pictures}) USING (cohort, image_id)
        JOIN cohorts USING (cohort)
        WHERE (condition IS NOT NULL OR category IS NOT NULL OR malignant IS NOT NULL)
            AND cohort = coalesce($cohort, cohort) AND similarity IS NOT NULL
        QUALIFY row_number() OVER (PARTITION BY picture ORDER BY similarity DESC, cohort, image_id) = 1
    )
    SELECT row_number() OVER (ORDER BY similarity DESC, cohort, image_id) AS rank, * FROM found ORDER BY rank LIMIT $k
"""


class Searching(Commands):
    def similar(
        self, image: PathLike, *, encoder: str, cohort: str | None = None, k: int = 10, where: str = "true"
    ) -> pl.DataFrame:
        """The `k` nearest labelled pictures by cosine, among those of `cohort` that meet a condition on `images`.

        `image` is an id, COHORT:ID or a file. A stored image's own group is left out, however it is named.
        """
        if k < 1:
            raise DermhouseError(f"-k must be at least 1, not {k}.")
        with store.reading(self._folder) as db, analysts.explained(db):
            stored = {name: each for name, each in vectors.encoders(db).items() if each.kind != "model"}
            require_known("encoder", encoder, stored)
            require_known("cohort", cohort or (), column(db, "SELECT cohort FROM cohorts"))
            db.register("chosen", images_where(db, where).select("cohort", "image_id").to_arrow_table())
            of_cohort, of_image, vector = self._query(db, image, stored[encoder], cohort)
            named = {"encoder": encoder, "of_cohort": of_cohort, "of_image": of_image, "vector": vector}
            return frame(db, NEAREST.format(pictures=PICTURES), named | {"cohort": cohort, "k": min(k, 2**62)})

    def _query(
        self, db: DuckDBPyConnection, image: PathLike, encoder: vectors.StoredEncoder, cohort: str | None
    ) -> tuple[str, str, list[float] | None]:
        """The cohort and id of the stored image that is meant, or else a new photograph's vector."""
        file = as_path(image) if as_path(image).is_file() else None
        rows = db.execute(
            f"""
            SELECT
                cohort, image_id, picture,
                (cohort, image_id) IN (SELECT cohort, image_id FROM embeddings WHERE encoder = $encoder)
            FROM ({PICTURES})
            WHERE if($sha256 IS NULL, $name IN (image_id, cohort || ':' || image_id), sha256 = $sha256)
            ORDER BY ALL
            """,
            {"encoder": encoder.name, "name": "" if file else str(image), "sha256": file and _digest(file)},
        ).fetchall()
        if len({picture for _, _, picture, _ in rows}) > 1:
            names = " or ".join(f"{home}:{name}" for home, name, _, _ in rows)
            if len(rows := [row for row in rows if row[0] == cohort]) != 1:
                raise DermhouseError(f"Several cohorts have an image {str(image)!r}. Say which: {names}.")
        for home, name, _, has_vector in rows:
            if has_vector:
                return home, name, None
        if rows:
            raise DermhouseError(
                f"{rows[0][0]}:{rows[0][1]} has no vector from {encoder.name}. Run `dermhouse embed`, or import one."
            )
        if not file:
            raise DermhouseError(f"{str(image)!r} is neither a file nor the id of a stored image. Check its spelling.")
        spec = spec_of(self.path, encoder)
        with engine(Setup((spec,), {spec.name: encoder.precision or "auto"}, "auto")) as loaded:
            require_same_weights(encoder, loaded.encoders[spec.name])
            new = embed_new(loaded, [str(file)])
        if new.unreadable:
            raise DermhouseError(f"Cannot use {new.unreadable[0]}.")
        return "", "", new.vectors[0].tolist()


def _digest(file: Path) -> str:
    try:
        with file.open("rb") as opened:
            return hashlib.file_digest(opened, "sha256").hexdigest()
    except OSError as error:
        raise DermhouseError(f"Cannot read {file} ({error.strerror}).") from error
