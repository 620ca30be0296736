"""Fine-tuning the cancer baseline. It takes hours, so it holds the write lock only to store its result."""

from dataclasses import dataclass
from pathlib import Path

lazy import polars as pl
lazy from duckdb import DuckDBPyConnection

from dermhouse.analysis.protocol import PAPER, Protocol, protocol_named
from dermhouse.embed.recipe import Recipe, Trained
from dermhouse.errors import DermhouseError
lazy from dermhouse.analysis.holdout import training_parts
lazy from dermhouse.embed.loading import load_encoder
lazy from dermhouse.embed.registry import BASELINE, EncoderSpec, require_extra
lazy from dermhouse.embed.training import fine_tune
lazy from dermhouse.warehouse import store, trained, vectors
lazy from dermhouse.warehouse.folder import Folder, column

from .base import Commands
lazy from .photographs import paths_of


@dataclass(frozen=True)
class Baseline:
    protocol: str
    new: bool
    """False if the warehouse already had the result of this very run."""
    n_train: int
    n_validation: int
    n_held_out: int
    history: list[float]
    """Balanced accuracy on the validation part after each epoch. It chose the epoch, so it is no test score."""
    best_epoch: int
    synthetic: bool
    left_out: list[str]
    """Each labelled image that it could not use, and why."""


class Training(Commands):
    def train_baseline(
        self,
        *,
        protocol: str = "strict",
        backbone: str = Recipe.backbone,
        epochs: int = Recipe.epochs,
        image_size: int = Recipe.image_size,
        device: str = "auto",
    ) -> Baseline:
        """Fine-tune a timm backbone on the source cohorts, and store it as the encoder `cancer-baseline`.

        A stopped run continues from its last epoch, and a finished one is not repeated. Any other run replaces the
        encoder, with its vectors and results.
        """
        settings, recipe = protocol_named(protocol), Recipe(backbone=backbone, epochs=epochs, image_size=image_size)
        with store.reading(self._folder) as db:
            _refuse_to_replace_imports(db)
            images = _split_source(db, settings)
            stored = trained.sound_weights(db, self._folder, BASELINE)
            synthetic = any(column(db, "SELECT synthetic FROM cohorts WHERE role = 'source'"))
        require_extra()
        has_file = images.filter(pl.col("path").is_not_null())
        learned = has_file.filter(pl.col("part") != "test")
        try:
            with trained.checkpoints(self._folder) as checkpoints:
                run = self._fine_tune(learned, recipe, device, checkpoints, stored)
                seen = learned.filter(~pl.int_range(pl.len()).is_in(list(run.unreadable)))
                if run.weights != stored:
                    self._install(run.weights, seen, protocol)
        except OSError as error:
            raise DermhouseError(
                f"Training was stopped by a file that could not be read or written: {error}\n"
                "Check free space and permissions, then run this again. It continues from its last checkpoint."
            ) from error
        fileless = images.filter(pl.col("path").is_null()).select("cohort", "image_id")
        return Baseline(
            protocol,
            run.weights != stored,
            n_train=seen.filter(part="train").height,
            n_validation=seen.filter(part="validation").height,
            n_held_out=has_file.filter(part="test").height,
            history=run.history,
            best_epoch=run.best_epoch,
            synthetic=synthetic,
            left_out=[
                *(f"{learned['path'][index]}: {reason}" for index, reason in run.unreadable.items()),
                *(f"{cohort} {name}: it has no file, or not the one ingested" for cohort, name in fileless.iter_rows()),
            ],
        )

    def _fine_tune(
        self, learned: pl.DataFrame, recipe: Recipe, device: str, checkpoints: Path, stored: Path | None
    ) -> Trained:
        checked_at = None

        def progress(done: int, total: int) -> None:
            nonlocal checked_at
            advance(done, total)
            if (changed_at := self._folder.catalog.stat().st_mtime_ns) != checked_at:
                checked_at = changed_at
                with store.reading(self._folder) as db:
                    _require_still_there(db, self._folder, learned)

        with self._progress("Training") as advance:
            return fine_tune(
                learned["path"].to_list(),
                learned["condition"].to_list(),
                (learned["part"] == "validation").to_numpy(),
                recipe=recipe,
                folder=checkpoints,
                earlier=stored,
                device=device,
                progress=progress,
            )

    def _install(self, weights: Path, seen: pl.DataFrame, protocol: str) -> None:
        """If the lock is not to be had, the weights stay among the checkpoints, where the next run finds them."""
        with self._writing() as writer:
            _require_still_there(writer.db, self._folder, seen)
            _refuse_to_replace_imports(writer.db)
            encoder = load_encoder(EncoderSpec(BASELINE, weights))
            row = vectors.StoredEncoder(BASELINE, "computed", encoder.width, encoder.identity())
            trained.install(writer, row, weights, seen, protocol)
        trained.discard_checkpoints(self._folder)


def _split_source(db: DuckDBPyConnection, protocol: Protocol) -> pl.DataFrame:
    """The source's labelled images, with the part and the path of each."""
    images = trained.source_images(db, protocol.name)
    if images.is_empty():
        raise DermhouseError(
            "No source cohort has labelled images. Ingest HAM10000 or ISIC 2019, or make a cohort the source with "
            "`dermhouse analyze --source COHORT` or `dermhouse ingest PATH --as source`."
        )
    images = images.with_columns(training_parts(images, protocol), paths_of(db, images["sha256"]))
    if images["path"].is_null().all():
        raise DermhouseError("No source image has its file. Ingest the source cohorts again with --images DIR.")
    if protocol == PAPER and (images["part"] == "test").all():
        raise DermhouseError(
            "The paper's split trains on HAM10000 and ISIC 2019, and the source has neither. Use --protocol strict."
        )
    return images


def _refuse_to_replace_imports(db: DuckDBPyConnection) -> None:
    if (stored := vectors.encoders(db).get(BASELINE)) and stored.kind != "computed":
        raise DermhouseError(
            f"The vectors of {BASELINE} were imported, and training would replace them. "
            f"Run `dermhouse remove -e {BASELINE}` first."
        )


def _require_still_there(db: DuckDBPyConnection, folder: Folder, learned: pl.DataFrame) -> None:
    """Weights must not outlive the erasure of a patient whom they were learning from."""
    if gone := trained.n_gone(db, learned):
        trained.discard_checkpoints(folder)
        raise DermhouseError(
            f"{gone:,} of the images being trained on were removed or replaced meanwhile, so the run and its "
            "checkpoints were discarded. Run `dermhouse train-baseline` again."
        )
