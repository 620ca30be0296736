"""Fitting a clinic's own classifier, and scoring it on groups that it was not fitted on."""

from dataclasses import dataclass
from pathlib import Path

lazy import polars as pl

from dermhouse.analysis.protocol import TARGETS
from dermhouse.errors import DermhouseError
lazy from dermhouse.analysis.calibration import Calibration, Calibrator, cross_calibrated
lazy from dermhouse.analysis.classifiers import answering
lazy from dermhouse.analysis.familiarity import Familiarity
lazy from dermhouse.analysis.sample import CannotRun
lazy from dermhouse.warehouse import results, trained

from .base import Commands, PathLike, as_path
lazy from . import model_file
lazy from .fitting import Fitting, Score

LORA_EPOCHS = 3

# A dataclass resolves the lazy imports in its annotations, which would slow every command. An alias puts that off.
type Scores = list[Score]
type Subgroups = pl.DataFrame
type MeasuredCalibration = Calibration


@dataclass(frozen=True)
class Adapted:
    path: Path
    population: str
    target: str
    classes: list[str]
    n_images: int
    n_groups: int
    scores: Scores
    """Balanced accuracy with every class taken to be equally common, as in `adaptation`."""
    subgroups: Subgroups
    """How often the first answer of `predict` is right, by tone group and category. `all` marks a total."""
    calibration: MeasuredCalibration
    synthetic: bool
    notes: list[str]


class Adapting(Commands):
    def adapt(
        self,
        path: PathLike,
        *,
        cohort: str,
        encoder: str,
        target: str = "condition",
        shots: int | None = None,
        method: str = "probe",
        epochs: int | None = None,
        device: str = "auto",
    ) -> Adapted:
        """Fit a classifier on a cohort or a population, cross-validate it by group, and save it for `predict`."""
        _check_options(target, shots, method, epochs)
        output = self._model_path(path)
        with self._writing() as writer:
            try:
                fitting = Fitting(writer, cohort, encoder, target)
                if method == "lora":
                    with self._progress("Training adapters") as advance:
                        fit, adapters = fitting.lora(epochs or LORA_EPOCHS, device, advance)
                else:
                    fit, adapters = fitting.probe(shots), {}
            except CannotRun as why:
                raise DermhouseError(f"Cannot fit a classifier of {target} on {cohort}: {why}.") from None
            tested, folds = fit.tested, fit.tested.rows["fold"].to_numpy()
            weights = trained.sound_weights(writer.db, self._folder, encoder)
            if fitting.is_trained_here and not weights:
                raise DermhouseError(f"The weights of {encoder} are missing or damaged. Run `dermhouse check`.")
            model = model_file.Model(
                fitting.encoder,
                target,
                tested.classes,
                fitting.synthetic,
                fit.head,
                Calibrator.fit(fit.probabilities, tested.labels),
                Familiarity.fit(tested, folds),
                adapters,
                weights.read_bytes() if weights else b"",
            )
            model_file.save(model, output)
            calibrated = cross_calibrated(fit.probabilities, tested.labels, folds)
            adapted = Adapted(
                output,
                fitting.job.population,
                target,
                tested.classes,
                len(tested),
                tested.rows["group"].n_unique(),
                fitting.scores(),
                fitting.subgroups(answering(tested, calibrated)),
                Calibration.of(calibrated, tested.labels),
                fitting.synthetic,
                fitting.notes,
            )
            # Only LoRA's score is kept: `analyze` gives the others, and a probe may have been of a part of the source.
            if method == "lora":
                results.record_history(writer, fitting.job.protocol)
                writer.commit()
        return adapted

    def _model_path(self, path: PathLike) -> Path:
        output = as_path(path)
        self._folder.refuse_as_output(output)
        if not output.parent.is_dir() or output.is_dir():
            raise DermhouseError(f"Cannot write {output}. Name a file in a folder that exists.")
        return output


def _check_options(target: str, shots: int | None, method: str, epochs: int | None) -> None:
    if target not in TARGETS:
        raise DermhouseError(f"There is no target {target!r}. Choose one of {', '.join(TARGETS)}.")
    if method not in ("probe", "lora"):
        raise DermhouseError(f"There is no method {method!r}. Choose probe or lora.")
    for option, value, its_method in (("--shots", shots, "probe"), ("--epochs", epochs, "lora")):
        if value is not None and method != its_method:
            raise DermhouseError(f"{option} goes with --method {its_method}. Leave it out, or use that method.")
        if value is not None and value < 1:
            raise DermhouseError(f"{option} must be at least 1, not {value}.")
