"""Dividing groups between training and testing."""

from collections import defaultdict
from math import ceil

import numpy as np
import polars as pl

from .features import Codes, Mask
from .protocol import SEED, Protocol
from .sample import CannotRun

PAPER_SOURCES = ("ham10000", "isic2019")
TRAIN = -1
"""The fold of rows that are never tested."""


def held_out(groups: Codes, *, share: float) -> Mask:
    """The test rows of scikit-learn's `GroupShuffleSplit(test_size=share, random_state=42)`."""
    distinct = np.unique(groups)
    chosen = np.random.RandomState(SEED).permutation(len(distinct))[: ceil(share * len(distinct))]
    return np.isin(groups, distinct[chosen])


def paper_parts(rows: pl.DataFrame) -> pl.Series:
    """The paper's split of the source's labelled rows: train, validation or test. Other cohorts are all test."""
    pooled = np.flatnonzero(rows["cohort"].is_in(PAPER_SOURCES) & rows["condition"].is_not_null())
    groups = rows["group"].rank("dense").to_numpy()
    rest = pooled[held_out(groups[pooled], share=0.3)]
    parts = np.full(rows.height, 2)
    parts[pooled] = 0
    parts[rest] = 1 + held_out(groups[rest], share=0.5)
    return pl.Series("part", ["train", "validation", "test"]).gather(parts)


def stratified_folds(labels: Codes, groups: Codes, *, n_folds: int) -> Codes:
    """Each row's fold, with no group in two folds and each class spread evenly.

    Groups are dealt by their rarest class, rare classes and large groups first, each to the fold with least of it.
    """
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    members: defaultdict[int, list[int]] = defaultdict(list)
    for group, label in zip(groups.tolist(), rarity[labels].tolist(), strict=True):
        members[group].append(label)
    shuffled = np.random.default_rng(SEED).permutation(sorted(members)).tolist()

    of_class, sizes = [[0] * n_folds for _ in rarity], [0] * n_folds
    folds = np.zeros(groups.max() + 1, np.intp)
    for group in sorted(shuffled, key=lambda group: (min(members[group]), -len(members[group]))):
        _, _, fold = min(zip(of_class[min(members[group])], sizes, range(n_folds), strict=True))
        folds[group] = fold
        sizes[fold] += len(members[group])
        for label in members[group]:
            of_class[label][fold] += 1
    return folds[groups]


def assign_folds(labels: Codes, groups: Codes, protocol: Protocol) -> Codes:
    """The fold in which each row is tested, or `TRAIN`."""
    if protocol.folds:
        return stratified_folds(labels, groups, n_folds=protocol.folds)
    test = held_out(groups, share=0.3)
    if len(np.unique(labels[~test])) < 2:
        raise CannotRun("too few groups: the split leaves fewer than two classes to train on")
    return np.where(test, 0, TRAIN)
