"""scikit-learn defines the right answer."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupShuffleSplit
from sklearn.neighbors import NearestNeighbors

from dermhouse.analysis.features import Scaler, Spectrum
from dermhouse.analysis.logistic import Descent, Linear, balanced_weights
from dermhouse.analysis.neighbors import nearest
from dermhouse.analysis.probes import Fitter
from dermhouse.analysis.products import onto_rows, over_rows
from dermhouse.analysis.sample import Sample
from dermhouse.analysis.splits import held_out, stratified_folds


@pytest.mark.parametrize("seed", range(12))
def test_the_solver_finds_scikit_learns_minimum(seed):
    rng = np.random.default_rng(seed)
    n, width, n_classes = rng.choice([40, 400]), rng.choice([1, 8, 300]), rng.choice([2, 3, 9])
    c = 10.0 ** rng.integers(-4, 1)
    labels = np.concatenate([np.arange(n_classes), rng.choice(n_classes, n, p=rng.dirichlet(np.ones(n_classes)))])
    x = rng.normal(size=(len(labels), width)) + rng.normal(size=(n_classes, width))[labels] / width**0.5
    x = (x @ rng.normal(size=(width, width)) * 5 + 100).astype(np.float32)
    x[:, 1::7] = 3.3  # constant features
    Scaler.fit_in_place(x)

    descent = Descent(x, labels, balanced_weights(labels), c=c, start=Linear.zeros(n_classes, width))
    ours = descent.converge(Spectrum.of(x), tolerance=1e-7).probabilities(x)
    theirs = LogisticRegression(alpha=1 / c, class_weight="balanced", tol=1e-10, max_iter=10_000)
    expected = theirs.fit(x.astype(float), labels).predict_proba(x)
    np.testing.assert_allclose(ours, expected, atol=5e-3)

    other = Descent(
        x, labels, balanced_weights(labels), c=c * rng.choice([0.1, 10]), start=Linear.zeros(n_classes, width)
    )
    other.converge(Spectrum.of(x), tolerance=1e-3)
    continued = other.continued(c=c).converge(Spectrum.of(x), tolerance=1e-7)
    np.testing.assert_allclose(continued.probabilities(x), expected, atol=5e-3)


@pytest.mark.parametrize("n_classes", [2, 20])
def test_a_large_fit_that_begins_on_a_sample_ends_at_the_same_minimum(n_classes):
    rng = np.random.default_rng(0)
    labels = np.minimum(rng.geometric(0.3, 12_000), n_classes) - 1
    x = (rng.normal(size=(len(labels), 10)) + rng.normal(size=(n_classes, 10))[labels]).astype(np.float32)
    rows = pl.DataFrame({"condition": [f"{label:02}" for label in labels]}).with_row_index("slot")
    probe = Fitter(Sample(rows, x, "condition")).fit(np.arange(len(x)), c=0.01, tolerance=1e-7)
    z = probe.scaler(x).astype(float)
    theirs = LogisticRegression(alpha=100, class_weight="balanced", tol=1e-10, max_iter=10_000).fit(z, labels)
    np.testing.assert_allclose(probe.probabilities(x, n_classes), theirs.predict_proba(z), atol=5e-3)


def test_vectors_that_are_all_alike_give_even_odds():
    x, labels = np.full((30, 4), 7, np.float32), np.arange(30) % 3
    Scaler.fit_in_place(x)
    descent = Descent(x, labels, balanced_weights(labels), c=1, start=Linear.zeros(3, 4))
    np.testing.assert_allclose(descent.converge(Spectrum.of(x), tolerance=1e-4).probabilities(x), 1 / 3, atol=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_the_papers_split_is_group_shuffle_split(seed):
    groups = np.random.default_rng(seed).integers(10 + 37 * seed, size=500) * 3
    _, test = next(GroupShuffleSplit(1, test_size=0.3, random_state=42).split(groups, groups=groups))
    assert np.flatnonzero(held_out(groups, share=0.3)).tolist() == test.tolist()


@pytest.mark.parametrize("seed", range(10))
def test_folds_keep_groups_whole_and_every_class_in_each(seed):
    rng = np.random.default_rng(seed)
    of_group = np.concatenate([np.repeat(np.arange(5), 10), rng.integers(2, size=200)])
    groups = np.repeat(np.arange(250), rng.geometric(0.4, 250))
    labels = np.where((rng.random(len(groups)) < 0.1) & (np.diff(groups, prepend=-1) == 0), 0, of_group[groups])
    folds = stratified_folds(labels, groups, n_folds=5)
    assert len({*zip(groups, folds, strict=True)}) == 250
    assert len({*zip(labels, folds, strict=True)}) == 25
    assert np.ptp(np.bincount(folds)) < 0.05 * len(folds)


@pytest.mark.parametrize("share", [1, 0.6])
def test_neighbours_are_the_nearest_outside_the_group_however_large(share):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(40), [900, 600, 5, *[9] * 37]))
    x = (rng.normal(size=(len(groups), 12)) + 2 * rng.normal(size=(40, 12))[groups]).astype(np.float32)
    order = NearestNeighbors(n_neighbors=len(x), metric="cosine").fit(x).kneighbors(x)[1]
    expected = [row[groups[row] != group][:10].tolist() for row, group in zip(order, groups, strict=True)]
    queries = np.flatnonzero(rng.random(len(x)) < share)
    found, cosines = nearest(x, groups, queries, k=10)
    assert (np.sort(found) == np.sort(expected)[queries]).all()
    np.testing.assert_allclose(cosines, np.einsum("qd,qkd->qk", x[queries], x[found]), atol=1e-6)
    assert (np.diff(cosines) <= 0).all()


@pytest.mark.parametrize("classes", [1, 3, 8, 17])
@pytest.mark.parametrize("shape", [(5, 3), (250, 1000), (999, 700)])
def test_products_by_blocks_are_the_plain_products(classes, shape):
    rng = np.random.default_rng(0)
    x, weights, residuals = (rng.normal(size=size) for size in (shape, (classes, shape[1]), (classes, shape[0])))
    np.testing.assert_allclose(onto_rows(weights, x), weights @ x.T, atol=1e-10)
    np.testing.assert_allclose(over_rows(residuals, x), residuals @ x, atol=1e-10)
