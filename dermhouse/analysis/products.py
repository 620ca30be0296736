"""The two matrix products in which a probe spends its time: a few rows of one matrix against all of a large one.

BLAS copies both matrices before it multiplies them, which for so few rows takes longer than the arithmetic. Where
OpenBLAS has AVX-512 it skips the copy for a small product, so the large matrix goes in as a stack of blocks.
"""

import numpy as np

from .features import Floats

SMALL_PRODUCT = 1_000_000
"""OpenBLAS's bound, in multiplications."""
FEW = 16
"""With more rows than this, the copy pays."""
KERNEL_ROWS = 4
"""Kernels take this many rows at once, so that 8 are quicker than 7."""


def onto_rows(few: Floats, x: Floats) -> Floats:
    """`few @ x.T`."""
    if not 1 < len(few) <= FEW:
        return few @ x.T
    padded, blocks, rest = _arranged(few, x)
    by_block = (padded @ blocks.mT).swapaxes(0, 1).reshape(len(padded), -1)
    return np.concatenate([by_block, padded @ rest.T], axis=1)[: len(few)]


def over_rows(few: Floats, x: Floats) -> Floats:
    """`few @ x`."""
    if not 1 < len(few) <= FEW:
        return few @ x
    padded, blocks, rest = _arranged(few, x)
    end = len(x) - len(rest)
    by_block = padded[:, :end].reshape(len(padded), *blocks.shape[:2]).swapaxes(0, 1) @ blocks
    return (by_block.sum(axis=0) + padded[:, end:] @ rest)[: len(few)]


def _arranged(few: Floats, x: Floats) -> tuple[Floats, Floats, Floats]:
    """`few` padded with zeros, and `x` as a stack of blocks and the rows left over."""
    padded = np.concatenate([few, np.zeros((-len(few) % KERNEL_ROWS, few.shape[1]), few.dtype)])
    size = max(SMALL_PRODUCT // (len(padded) * x.shape[1]), 1)
    count = len(x) // size
    return padded, x[: count * size].reshape(count, size, x.shape[1]), x[count * size :]
