"""Whether a vector is like those that a classifier was fitted on, without keeping any of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .features import Codes, Floats, Mask, Scaler, Spectrum
from .sample import Sample

FLAGGED_SHARE = 0.01
MOST_AXES, IMAGES_PER_AXIS = 64, 10


@dataclass(frozen=True)
class Familiarity:
    """The Mahalanobis distance under probabilistic PCA: a few principal axes, and one variance for all the rest."""

    mean: Floats
    scale: Floats
    axes: Floats
    variances: Floats
    """Along each axis, and last along any other direction."""
    threshold: float = np.inf

    @classmethod
    def fit(cls, sample: Sample, folds: Codes) -> Self:
        """The threshold is the distance that 1 in 100 images passes when its fold is left out of the fit."""
        distances = [
            cls._around(sample.x(np.flatnonzero(~test))).distances(sample.x(np.flatnonzero(test)))
            for test in (folds == fold for fold in np.unique(folds))
        ]
        threshold = np.quantile(np.concatenate(distances), 1 - FLAGGED_SHARE, method="higher")
        return replace(cls._around(sample.x()), threshold=float(threshold))

    @classmethod
    def _around(cls, x: Floats) -> Self:
        scaler, (n, width) = Scaler.fit_in_place(x), x.shape
        spectrum = Spectrum.of(x, rank=max(1, min(MOST_AXES, n // IMAGES_PER_AXIS, width // 2)), refinements=3)
        rest = (np.einsum("ij,ij->i", x, x).mean() - spectrum.variances.sum()) / max(width - len(spectrum.variances), 1)
        return cls(scaler.mean, scaler.scale, spectrum.axes, np.maximum(np.append(spectrum.variances, rest), 1e-4))

    def distances(self, x: Floats) -> Floats:
        z = Scaler(self.mean, self.scale)(x)
        along = np.square(z @ self.axes)
        elsewhere = np.einsum("ij,ij->i", z, z) - along.sum(axis=1)
        return np.column_stack([along, elsewhere]) @ (1 / self.variances)

    def flags(self, x: Floats) -> Mask:
        return self.distances(x) > self.threshold
