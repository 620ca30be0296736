"""Exact nearest neighbours by cosine."""

from typing import Any

import numpy as np
lazy import faiss  # only where the search runs: on macOS it cannot share a process with PyTorch

from .features import Codes, Floats

BLOCK = 768


def nearest(x: Floats, units: Codes, queries: Codes, *, k: int) -> tuple[Codes, Floats]:
    """Each query's k nearest rows outside its own unit, and their cosines. Normalises `x` in place.

    FAISS keeps each query's best, and NumPy multiplies: one product of two blocks of queries then serves both, and
    FAISS's own BLAS is several times slower on processors that are newer than it.
    """
    faiss.omp_set_num_threads(1)  # analyses run one to a core
    faiss.normalize_L2(x)
    best: Any = faiss.ResultHeap(len(queries), k, keep_max=True)
    units = units.astype(np.int32)
    places = _blocks(np.arange(len(queries)))
    blocks = [queries[each] for each in places] + _blocks(np.delete(np.arange(len(x)), queries))
    for i, rows in enumerate(blocks[: len(places)]):
        vectors = x[rows]
        for j, others in enumerate(blocks[i:], i):
            cosines = vectors @ (vectors if i == j else x[others]).T
            np.putmask(cosines, units[rows, None] == units[others], -np.inf)
            best.add_result_subset(places[i], cosines, others)
            if i < j < len(places):
                best.add_result_subset(places[j], cosines.T, rows)
    best.finalize()
    return best.I, best.D


def _blocks(rows: Codes) -> list[Codes]:
    return [rows[start : start + BLOCK] for start in range(0, len(rows), BLOCK)]
