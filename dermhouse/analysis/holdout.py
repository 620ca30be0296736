"""The part of the source that an encoder trains on, and the part that is kept to score it."""

import numpy as np
import polars as pl

from .protocol import Protocol
from .splits import paper_parts, stratified_folds

PARTS = ["train"] * 5 + ["validation", "test"]


def training_parts(rows: pl.DataFrame, protocol: Protocol) -> pl.Series:
    """Each labelled row's part: train, validation or test. The strict protocol deals out sevenths of the groups."""
    if not protocol.by_group:
        return paper_parts(rows)
    labels, groups = (np.unique(rows[name].to_numpy(), return_inverse=True)[1] for name in ("condition", "group"))
    return pl.Series("part", PARTS).gather(stratified_folds(labels, groups, n_folds=len(PARTS)))
