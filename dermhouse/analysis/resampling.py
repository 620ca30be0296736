"""The bootstrap, as one matrix product.

Every statistic here is a function of sums over cells, so a resample is a row of counts of how often each group was
drawn. Draw 0 takes each group once: the same code gives the estimate and its replicates.
"""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from .features import Codes, Floats, Mask
from .protocol import SEED

BLOCK = 20_000
"""Groups multiplied at a time, to bound memory."""


class Estimate(NamedTuple):
    """A statistic whose variance is `inflation` times that of its replicates, plus `extra_variance`."""

    statistic: str
    draws: Floats
    """The estimate, then its replicates."""
    subject: str | None = None
    inflation: float = 1
    extra_variance: float = 0
    context: Mapping[str, str | int] | None = None


class Bootstrap:
    """Resamples of whole groups. Equal numbers of groups get the same resamples, unless `stream` differs."""

    def __init__(self, groups: Codes, *, draws: int, stream: int = 0) -> None:
        self.groups = groups
        self.counts = _counts(int(groups.max()) + 1, draws, stream)

    def sums(self, cells: Codes, n_cells: int, values: Floats | Mask) -> Floats:
        """The sum of `values` in each cell: draws down, cells across."""
        rows = np.flatnonzero(values)
        used, groups = np.unique(self.groups[rows], return_inverse=True)
        table = sparse.csc_array((values[rows].astype(np.float64), (cells[rows], groups)), (n_cells, len(used)))
        total = np.zeros((n_cells, self.counts.shape[1]))
        for start in range(0, len(used), BLOCK):
            total += table[:, start : start + BLOCK] @ self.counts[used[start : start + BLOCK]]
        return total.T

    def tally(self, cells: Codes, n_cells: int, hits: Mask, keep: Mask | None = None) -> tuple[Floats, Floats]:
        """Each cell's number of images and of right answers, among those kept."""
        keep = np.ones(len(cells), bool) if keep is None else keep
        return self.sums(cells, n_cells, keep), self.sums(cells, n_cells, hits & keep)

    def mean(self, values: Floats) -> Floats:
        cell = np.zeros(len(values), np.intp)
        return (self.sums(cell, 1, values) / self.sums(cell, 1, np.ones(len(values))))[:, 0]

    def balanced_accuracy(self, labels: Codes, hits: Floats | Mask) -> Floats:
        """The mean recall of the classes that a draw holds."""
        n_classes = int(labels.max()) + 1
        sizes = self.sums(labels, n_classes, np.ones(len(labels)))
        return ratio(self.sums(labels, n_classes, hits), sizes).sum(axis=1) / (sizes > 0).sum(axis=1)


def ratio(top: Floats, bottom: Floats, otherwise: Floats | float = 0.0) -> Floats:
    """`top / bottom`, or `otherwise` where the bottom is 0."""
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


@lru_cache(maxsize=4)
def _counts(n_groups: int, draws: int, stream: int) -> Codes:
    rng = np.random.default_rng([SEED, stream])
    counts = np.ones((draws + 1, n_groups), np.uint8)
    for row in counts[1:]:
        row[:] = np.bincount(rng.integers(n_groups, size=n_groups), minlength=n_groups)
    return np.ascontiguousarray(counts.T)


def replicate_table(estimates: Sequence[Estimate]) -> pa.Table:
    replicates = [e.draws[1:][np.isfinite(e.draws[1:])].astype(np.float32) for e in estimates]
    return pa.table(
        {
            "statistic": [e.statistic for e in estimates],
            "subject": pa.array([e.subject for e in estimates], pa.string()),
            "estimate": [float(e.draws[0]) for e in estimates],
            "replicates": pa.array(replicates, pa.list_(pa.float32())),
            "inflation": [float(e.inflation) for e in estimates],
            "extra_variance": [float(e.extra_variance) for e in estimates],
            "context": [json.dumps(e.context or {}) for e in estimates],
        }
    )
