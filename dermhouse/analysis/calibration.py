"""From a class-balanced classifier's probabilities to ones that hold at a cohort's own prevalence."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from .features import Codes, Floats

BINS = 10
FLOOR = 1e-12


@dataclass(frozen=True)
class Calibrator:
    """softmax(sharpness · log p + shifts): temperature scaling with a bias for each class."""

    sharpness: float
    shifts: Floats

    @classmethod
    def fit(cls, probabilities: Floats, labels: Codes) -> Self:
        """Maximum likelihood, on predictions for images that the classifier was not fitted on.

        A unit normal prior centred on Bayes' rule (sharpness 1, shifts the log prevalences) keeps a small cohort
        with no errors from giving certainty.
        """
        logs, truth = _logs(probabilities), np.eye(probabilities.shape[1])[labels]
        bayes = np.append(1, np.log((truth.sum(axis=0) + 0.5) / len(labels)))

        def loss(parameters: Floats) -> tuple[float, Floats]:
            fitted, away = log_softmax(parameters[0] * logs + parameters[1:], axis=1), parameters - bayes
            errors = np.exp(fitted) - truth
            return away @ away / 2 - np.vdot(fitted, truth), away + np.append(np.vdot(errors, logs), errors.sum(axis=0))

        best = minimize(loss, bayes, jac=True, method="L-BFGS-B", bounds=[(0, None)] + [(None, None)] * logs.shape[1]).x
        return cls(float(best[0]), best[1:])

    def __call__(self, probabilities: Floats) -> Floats:
        return np.exp(log_softmax(self.sharpness * _logs(probabilities) + self.shifts, axis=1))


def _logs(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities.astype(np.float64), FLOOR))


def cross_calibrated(probabilities: Floats, labels: Codes, folds: Codes) -> Floats:
    """Each fold's probabilities under a calibrator that was fitted on the other folds."""
    calibrated = np.zeros(probabilities.shape)
    for test in (folds == fold for fold in np.unique(folds)):
        calibrated[test] = Calibrator.fit(probabilities[~test], labels[~test])(probabilities[test])
    return calibrated


class Calibration(NamedTuple):
    error: float
    """The mean gap between the first answer's probability and how often it is right, over ten bins of equal size."""
    error_by_chance: float
    """What `error` would average on this many images if the probabilities were exactly right."""
    brier: float
    """The mean over images of Σ (probability − truth)²."""

    @classmethod
    def of(cls, probabilities: Floats, labels: Codes) -> Self:
        confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == labels
        bins = np.array_split(np.argsort(confidence, kind="stable"), BINS)
        error = sum(abs((right - confidence)[rows].sum()) for rows in bins)
        by_chance = sum(np.sqrt(2 / np.pi * (confidence * (1 - confidence))[rows].sum()) for rows in bins)
        brier = np.square(probabilities - np.eye(probabilities.shape[1])[labels]).sum()
        return cls(*(float(total / len(labels)) for total in (error, by_chance, brier)))
