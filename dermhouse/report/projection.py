"""Vectors on a plane."""

import numpy as np
from numpy.typing import NDArray

OVERSAMPLED = 16
POWER_STEPS = 8


def project(vectors: NDArray[np.floating], *, seed: int = 0) -> tuple[NDArray[np.float64], float]:
    """The first two principal components of the standardised vectors, and the share of variance that they hold.

    They come from a randomised range finder (Halko, Martinsson and Tropp), which spares a full decomposition.
    """
    x = vectors.astype(np.float64) - vectors.mean(axis=0, dtype=np.float64)
    spread = x.std(axis=0)
    x /= np.where(spread > 1e-12, spread, 1)
    basis = x @ np.random.default_rng(seed).normal(size=(x.shape[1], OVERSAMPLED))
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(x @ (x.T @ basis)).Q
    left, singular, _ = np.linalg.svd(basis.T @ x, full_matrices=False)
    found = (basis @ left[:, :2]) * singular[:2]
    points = np.pad(found, ((0, 0), (0, 2 - found.shape[1])))
    # A component's sign is arbitrary, so it is fixed by the furthest point.
    points *= np.sign(points[np.abs(points).argmax(axis=0), [0, 1]])
    return points, float((points**2).sum() / max((x**2).sum(), 1e-12))
