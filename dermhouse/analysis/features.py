"""Standardisation and principal axes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Codes = NDArray[np.integer]
type Mask = NDArray[np.bool_]

AXIS_SAMPLE = 4000
"""Rows from which principal axes are estimated."""


@dataclass(frozen=True)
class Scaler:
    """Shifts each feature to mean 0 and, unless it is constant, scales it to variance 1."""

    mean: Floats
    scale: Floats

    @classmethod
    def fit_in_place(cls, x: Floats, *, rescale: bool = True) -> Self:
        """Standardise `x`, which the caller must own, and return what does the same to other rows."""
        mean = x.mean(axis=0, dtype=np.float64).astype(np.float32)
        x -= mean
        scale = np.ones_like(mean)
        if rescale:
            spread = np.sqrt(np.einsum("ij,ij->j", x, x) / len(x))
            # Rounding leaves a constant feature a trace of variance, which must not be blown up.
            scale = np.where(spread > 1e-6 * np.abs(mean), spread, scale)
            x /= scale
        return cls(mean, scale)

    def __call__(self, x: Floats) -> Floats:
        shifted = x - self.mean
        shifted /= self.scale
        return shifted


@dataclass(frozen=True)
class Spectrum:
    """The leading principal axes of centred rows."""

    axes: Floats
    """Orthonormal, one per column."""
    variances: Floats
    rest: float
    """The typical variance along any other axis."""

    @classmethod
    def of(cls, x: Floats, *, rank: int = 128, refinements: int = 1) -> Self:
        """Seeded subspace iteration (Halko, Martinsson and Tropp 2011)."""
        x = np.ascontiguousarray(x[:: -(-len(x) // AXIS_SAMPLE)])
        n, width = x.shape
        rank = min(rank, n, width)
        axes = x.T @ np.random.default_rng(0).standard_normal((n, rank), dtype=np.float32)
        for _ in range(refinements):
            axes = x.T @ (x @ np.linalg.qr(axes)[0])
        axes = np.linalg.qr(axes)[0]
        scores = x @ axes
        variances, rotation = np.linalg.eigh(scores.T @ scores / n)
        variances = np.maximum(variances[::-1], 0)
        left = float(np.einsum("ij,ij->i", x, x).mean() - variances.sum())
        rest = max(left, 0) / max(min(n, width) - rank, 1)
        return cls(axes @ rotation[:, ::-1], variances, max(rest, float(variances[-1]) / 2))
