"""Linear probes, and their predictions for images that they were not fitted on."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import pyarrow as pa

from .features import AXIS_SAMPLE, Codes, Floats, Scaler, Spectrum
from .logistic import Descent, Linear, balanced_weights
from .protocol import SEED, Protocol
from .resampling import Bootstrap, Estimate
from .sample import CannotRun, Outcome, Sample
from .splits import TRAIN, assign_folds

C_GRID = 10 ** (np.arange(-12, 1) / 2)
TOLERANCE = 1e-4
TUNING_TOLERANCE = 2e-3
WARM_UP_TOLERANCE = 1e-2
WARM_UP_PAST, WARM_UP_SHARE = 10_000, 0.3
"""A fit to more rows than this begins on at most this share of them."""
WORTHWHILE = 0.002
"""The fall in validation loss for which tuning takes another step along the grid."""


@dataclass(frozen=True)
class Probe:
    scaler: Scaler
    linear: Linear
    known: Codes
    """The classes that it was fitted on."""
    c: float

    def probabilities(self, x: Floats, n_classes: int) -> Floats:
        result = np.zeros((len(x), n_classes), np.float32)
        result[:, self.known] = self.linear.probabilities(self.scaler(x))
        return result

    def predict(self, x: Floats) -> Codes:
        return self.known[self.linear.probabilities(self.scaler(x)).argmax(axis=1)]


class Fitter:
    """Fits probes to parts of one sample.

    The principal axes are found once. They steer the solver and do not move the minimum, so nothing leaks through them.
    """

    def __init__(self, sample: Sample, *, standardise: bool = True) -> None:
        self.sample, self.standardise = sample, standardise

    def fit(
        self,
        rows: Codes,
        *,
        c: float,
        weights: Floats | None = None,
        published: bool = False,
        tolerance: float = TOLERANCE,
    ) -> Probe:
        """Class-balanced unless given `weights`. With `published`, stop where scikit-learn's defaults stop."""
        x, scaler, known, labels = self._prepare(rows)
        weights = balanced_weights(labels) if weights is None else weights
        start, retraced = Linear.zeros(len(known), x.shape[1]), published and self.standardise
        descent = (Descent if retraced else self._warmed_up)(x, labels, weights, c=c, start=start)
        linear = descent.stop_as_scikit_learn() if retraced else None
        return Probe(scaler, linear or self.converge(descent, tolerance), known, c)

    def tune(self, inner: Codes, validation: Codes) -> Probe:
        """Choose C by balanced log-loss on `validation`, then fit both parts.

        The search walks the grid from about 3 / width for as long as the loss falls, each fit starting from the last.
        """
        x, scaler, known, labels = self._prepare(np.concatenate([inner, validation]))
        n = len(inner)
        weights, validation_weights = balanced_weights(labels[:n]), balanced_weights(labels[n:])

        def attempt(index: int, descent: Descent) -> tuple[float, int, Descent]:
            linear = self.converge(descent, TUNING_TOLERANCE)
            likelihoods = linear.probabilities(x[n:])[np.arange(len(validation)), labels[n:]]
            return float(np.mean(-np.log(likelihoods) * validation_weights)), index, descent

        first, zeros = int(np.abs(np.log(C_GRID * x.shape[1] / 3)).argmin()), Linear.zeros(len(known), x.shape[1])
        loss, best, descent = attempt(first, self._warmed_up(x[:n], labels[:n], weights, c=C_GRID[first], start=zeros))
        for step in (-1, 1):
            while 0 <= (index := best + step) < len(C_GRID):
                tried = attempt(index, descent.continued(c=C_GRID[index]))
                if tried[0] >= loss - WORTHWHILE:
                    break
                loss, best, descent = tried
            if best != first:
                break
        c, linear = float(C_GRID[best]), Linear(descent.point.weights)
        return Probe(scaler, self.converge(Descent(x, labels, balanced_weights(labels), c=c, start=linear)), known, c)

    def converge(self, descent: Descent, tolerance: float = TOLERANCE) -> Linear:
        return descent.converge(self.sample.once(("axes", self.standardise), self._spectrum), tolerance=tolerance)

    def _warmed_up(self, x: Floats, labels: Codes, weights: Floats, *, c: float, start: Linear) -> Descent:
        """A large fit starts from that of a sample of its rows, drawn by their weights. Its minimum is the same."""
        if len(x) > WARM_UP_PAST:
            chances = np.minimum(weights / weights.mean() * WARM_UP_SHARE, 1)
            drawn = np.random.default_rng(SEED).random(len(x)) < chances
            rough = Descent(x[drawn], labels[drawn], weights[drawn] / chances[drawn], c=c, start=start)
            start = self.converge(rough, WARM_UP_TOLERANCE)
        return Descent(x, labels, weights, c=c, start=start)

    def _spectrum(self) -> Spectrum:
        return Spectrum.of(self._prepare(np.arange(0, len(self.sample), -(-len(self.sample) // AXIS_SAMPLE)))[0])

    def _prepare(self, rows: Codes) -> tuple[Floats, Scaler, Codes, Codes]:
        x = self.sample.x(rows)
        known, labels = np.unique(self.sample.labels[rows], return_inverse=True)
        return x, Scaler.fit_in_place(x, rescale=self.standardise), known, labels


def scorable(sample: Sample, protocol: Protocol) -> Sample:
    """The images of classes that are large enough to score."""
    smallest = protocol.smallest_class("probe", sample.target, sample.role)
    common = sample.in_common_class(smallest, by_group=protocol.by_group)
    sample.require_classes(common, smallest, by_group=protocol.by_group)
    return sample.where(common)


def out_of_fold(sample: Sample, protocol: Protocol, *, standardise: bool = True) -> tuple[Sample, Floats]:
    """The tested rows with their fold, c and predicted, and their probabilities of each of `sample.classes`."""
    folds = assign_folds(sample.labels, sample.groups, protocol)
    fitter, n_folds = Fitter(sample, standardise=standardise), protocol.folds or 1
    probabilities, cs = np.zeros((len(sample), len(sample.classes)), np.float32), np.zeros(len(sample))
    for fold in range(n_folds):
        test, validation = folds == fold, folds == (fold + 1) % n_folds
        if protocol.c is None:
            probe = fitter.tune(np.flatnonzero(~test & ~validation), np.flatnonzero(validation))
        else:
            probe = fitter.fit(np.flatnonzero(~test), c=protocol.c, published=True)
        probabilities[test] = probe.probabilities(sample.x(np.flatnonzero(test)), len(sample.classes))
        cs[test] = probe.c
    predicted = pl.Series(sample.classes).gather(probabilities.argmax(axis=1))
    rows = sample.rows.with_columns(fold=pl.Series(folds), c=pl.Series(cs), predicted=predicted)
    return replace(sample, rows=rows).where(folds != TRAIN), probabilities[folds != TRAIN]


def typical_c(tested: Sample) -> float:
    """The median of the folds' choices, for a fit to the whole sample."""
    return float(np.median(tested.rows.unique("fold")["c"].to_numpy()))


def score(statistic: str, tested: Sample, protocol: Protocol) -> Estimate:
    """Balanced accuracy. A deployed classifier is not refitted, but a bootstrap of its small classes has too little
    spread, so each adds about what one more right and one more wrong group would."""
    bootstrap = Bootstrap(tested.units(by_group=protocol.by_group), draws=protocol.draws)
    draws = bootstrap.balanced_accuracy(tested.labels, tested.hits)
    if tested.vectors is not None:
        return Estimate(statistic, draws, inflation=protocol.refit_inflation)
    sizes = tested.class_sizes()["n_groups"].sort().to_numpy()
    return Estimate(statistic, draws, extra_variance=float(np.sum((1 / sizes) ** 2)) / len(sizes) ** 2)


def probe(protocol: Protocol, sample: Sample) -> Outcome:
    if sample.vectors is None:
        return _score_answers(protocol, sample)
    scored = scorable(sample, protocol)
    tested, probabilities = out_of_fold(scored, protocol)
    n, n_classes = probabilities.shape
    by_label = pa.MapArray.from_arrays(
        np.arange(n + 1, dtype=np.int32) * n_classes,
        pa.array(scored.classes).take(np.tile(np.arange(n_classes), n)),
        probabilities.ravel(),
    )
    n_train = round(len(scored) * (1 - 1 / protocol.folds)) if protocol.folds else len(scored) - n
    context = {"n_train": n_train, "n_eligible": len(scored), "n_eligible_classes": n_classes}
    return Outcome(
        [score("probe", tested, protocol)._replace(context=context)],
        {
            "predictions": _predictions(tested, pa.array(probabilities.max(axis=1)), by_label),
            "unscored_classes": _unscored(sample, scored.classes),
        },
    )


def _score_answers(protocol: Protocol, sample: Sample) -> Outcome:
    """Every answer of a deployed classifier is kept, even in classes too small to score: its errors are real."""
    sample = replace(sample, rows=sample.rows.with_columns(fold=None, c=None))
    entries = sample.rows["probabilities"].to_list()
    by_label = pa.array(entries, pa.map_(pa.string(), pa.float32()))
    outcome = Outcome(facts={"predictions": _predictions(sample, sample.rows["confidence"].to_arrow(), by_label)})
    try:
        scored = scorable(sample, protocol)
    except CannotRun as why:
        outcome.note = str(why)
    else:
        outcome.estimates.append(score("probe", scored, protocol))
        outcome.facts["unscored_classes"] = _unscored(sample, scored.classes)
    return outcome


def _predictions(tested: Sample, confidence: pa.Array, probabilities: pa.Array) -> pa.Table:
    rows = tested.rows.select(
        "cohort",
        "image_id",
        pl.col("fold").cast(pl.Int8),
        pl.col(tested.target).alias("truth"),
        "predicted",
        pl.col("c").cast(pl.Float64),
    )
    table = rows.to_arrow().append_column("confidence", confidence.cast(pa.float32()))
    return table.append_column("probabilities", probabilities)


def _unscored(sample: Sample, scored: list[str]) -> pa.Table:
    return sample.class_sizes().filter(~pl.col("class").is_in(scored)).sort("class").to_arrow()
