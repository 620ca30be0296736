"""Neighbour purity: how often an image's nearest neighbours share its label."""

from typing import NamedTuple

import numpy as np
import polars as pl

from .features import Codes, Floats, Mask, Scaler, Spectrum
from .neighbors import nearest
from .protocol import SEED, Protocol
from .resampling import Bootstrap, Estimate
from .sample import CannotRun, Outcome, Sample

K = 10
COMMON_WIDTH = 128
EXACT_UP_TO = 30_000
SAMPLED_QUERIES = 10_000
"""Past `EXACT_UP_TO` images, seeded groups holding about this many are the queries. Every image stays a candidate."""


class Search(NamedTuple):
    queries: Codes
    neighbors: Codes
    similarities: Floats
    common_width_neighbors: Codes | None


def purity(protocol: Protocol, sample: Sample) -> Outcome:
    """lift = mean over images of (share of the 10 nearest with the same label − that share among all candidates)."""
    by_group, smallest = protocol.by_group, protocol.smallest_class("purity", sample.target, sample.role)
    scored = sample.in_common_class(smallest, by_group=by_group)
    sample.require_classes(scored, smallest, by_group=by_group)
    if not by_group:  # the paper drops small classes as neighbours too
        sample, scored = sample.where(scored), scored[scored]
    units, labels = sample.units(by_group=by_group), sample.labels
    if len(sample) - np.bincount(units).max() < K:
        raise CannotRun(f"too few images: each needs {K} neighbours outside its own group")

    search = sample.once(("search", by_group), lambda: _search(sample, units, common_width=by_group))
    keep = scored[search.queries]
    queries, neighbors = search.queries[keep], search.neighbors[keep]

    def share(neighbors: Codes) -> Floats:
        return (labels[neighbors] == labels[queries, None]).mean(axis=1)

    shares, chance = share(neighbors), _chance(labels, units if by_group else None)[queries]
    narrow = None if search.common_width_neighbors is None else share(search.common_width_neighbors[keep])
    bootstrap = Bootstrap(np.unique(units[queries], return_inverse=True)[1], draws=protocol.purity_draws)
    lift = bootstrap.mean(shares - (chance if by_group else chance.mean()))
    method = "exact" if len(search.queries) == len(sample) else "sampled"

    ids = sample.rows.select("cohort", "image_id")
    purities = ids[queries].with_columns(
        truth=sample.rows[sample.target].gather(queries),
        purity=shares,
        chance=chance,
        purity_common_width=pl.lit(narrow, pl.Float64),
    )
    pairs = ids[np.repeat(queries, K)].with_columns(
        rank=np.tile(np.arange(1, K + 1, dtype=np.int8), len(queries)),
        neighbor_cohort=ids["cohort"].gather(neighbors.ravel()),
        neighbor_id=ids["image_id"].gather(neighbors.ravel()),
        similarity=search.similarities[keep].ravel(),
    )
    return Outcome(
        [Estimate("lift", lift, inflation=protocol.refit_inflation, context={"method": method})],
        {"purities": purities.to_arrow(), "neighbors": pairs.to_arrow()},
    )


def _search(sample: Sample, units: Codes, *, common_width: bool) -> Search:
    x, queries, narrow = sample.x(), np.flatnonzero(_queried(units)), None
    Scaler.fit_in_place(x)
    if common_width:
        axes = Spectrum.of(x, rank=COMMON_WIDTH + 32, refinements=2).axes[:, :COMMON_WIDTH]
        narrow = nearest(x @ axes, units, queries, k=K)[0]
    return Search(queries, *nearest(x, units, queries, k=K), narrow)


def _queried(units: Codes) -> Mask:
    share = 1 if len(units) <= EXACT_UP_TO else SAMPLED_QUERIES / len(units)
    return np.random.default_rng(SEED).random(int(units.max()) + 1)[units] < share


def _chance(labels: Codes, groups: Codes | None) -> Floats:
    """The share of all images, or of those in other groups, that have each image's label."""
    alike = np.bincount(labels)[labels]
    if groups is None:
        return alike / len(labels)
    _, cells, sizes = np.unique(groups * (labels.max() + 1) + labels, return_inverse=True, return_counts=True)
    return (alike - sizes[cells]) / (len(labels) - np.bincount(groups)[groups])
