"""A clinic's own classifier: the fit to keep, and what the same fitting predicts for groups that it did not see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import softmax

from .adaptation import FewShots, few_shot
from .comparison import comparison
from .features import Codes, Floats
from .probes import Fitter, Probe, score, typical_c
from .protocol import Protocol
from .sample import CannotRun, Outcome, Sample


class Head(NamedTuple):
    """Softmax regression on raw vectors."""

    weights: Floats
    """Features down, classes across."""
    bias: Floats

    def probabilities(self, x: Floats) -> Floats:
        return softmax(x @ self.weights + self.bias, axis=1)


def head_of(probe: Probe) -> Head:
    """The probe with its standardisation folded in. It must have been fitted on every class."""
    rows = probe.linear.weights.astype(np.float64)
    if len(rows) == 1:
        rows = np.concatenate([np.zeros_like(rows), rows])
    weights = rows[:, :-1] / probe.scaler.scale
    return Head(weights.T, rows[:, -1] - weights @ probe.scaler.mean)


@dataclass(frozen=True)
class CrossValidated:
    tested: Sample
    """The images of the classes that are scored, with the probe's fold, c and predicted."""
    probabilities: Floats
    """Of each class for each image, class-balanced, from a fit to the other folds."""
    head: Head
    """Fitted to every fold."""
    outcome: Outcome


def full(tested: Sample, probabilities: Floats) -> CrossValidated:
    probe = Fitter(tested).fit(np.arange(len(tested)), c=typical_c(tested))
    return CrossValidated(tested, probabilities, head_of(probe), Outcome())


def from_shots(protocol: Protocol, tested: Sample, shots: int) -> CrossValidated:
    """The draws are those of `few_shot`, so the score is the one in `adaptation`."""
    outcome = few_shot(replace(protocol, shots=(shots,), shot_draws=1), tested)
    if not outcome.estimates:
        raise CannotRun(f"no class has {shots} groups. Ask for fewer --shots, or leave it out to use every label")
    fitter = Fitter(tested)

    def predict(fold: int, train: Codes, test: Codes) -> Floats:
        probe = FewShots(fitter, train, protocol).fit(shots, seed=fold)
        return probe.probabilities(tested.x(test), len(tested.classes))

    probe = FewShots(fitter, np.arange(len(tested)), protocol).fit(shots, seed=protocol.folds or 1)
    return CrossValidated(tested, _by_fold(tested, predict), head_of(probe), outcome)


def with_lora(
    protocol: Protocol, probed: CrossValidated, adapt: Callable[[Head, Codes, Codes], Floats]
) -> CrossValidated:
    """`adapt(head, train, test)` trains from a fold's probe and gives the probabilities of `test`.

    The result's head is still the probe's, from which the adapters that are kept start.
    """
    tested, fitter = probed.tested, Fitter(probed.tested)

    def predict(fold: int, train: Codes, test: Codes) -> Floats:
        return adapt(head_of(fitter.fit(train, c=tested.rows["c"][int(test[0])])), train, test)

    probabilities = _by_fold(tested, predict)
    adapted = answering(tested, probabilities)
    [gain] = comparison(protocol, adapted, tested).estimates
    estimates = [score("lora", adapted, protocol), gain._replace(statistic="lora_gain")]
    return replace(probed, probabilities=probabilities, outcome=Outcome(estimates))


def answering(tested: Sample, probabilities: Floats) -> Sample:
    """The sample with the likeliest class as its prediction."""
    predicted = pl.Series(tested.classes).gather(probabilities.argmax(axis=1))
    return replace(tested, rows=tested.rows.with_columns(predicted=predicted))


def _by_fold(tested: Sample, predict: Callable[[int, Codes, Codes], Floats]) -> Floats:
    folds, probabilities = tested.rows["fold"].to_numpy(), np.zeros((len(tested), len(tested.classes)))
    for fold in np.unique(folds).tolist():
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(np.unique(tested.labels[train])) < len(tested.classes):
            raise CannotRun("too few groups: all of one class's fell into one fold")
        probabilities[test] = predict(fold, train, test)
    return probabilities
