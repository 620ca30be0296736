"""L2-penalised logistic regression with scikit-learn's objective, by preconditioned L-BFGS.

    minimise  Σ s·loss / Σ s  +  ‖w‖² / (2·C·Σ s)

Three things make it quick. The features' principal axes give most of the curvature in advance. Logits are linear in
the weights, so a line search needs no pass over the features. And a fit with another C continues from the last.
"""

import copy
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from .features import Codes, Floats, Spectrum
from .products import onto_rows, over_rows

MAX_STEPS = 500
RETRACED_STEPS = 90
MEMORY = 10
LOGITS_AT_ONCE = 100_000
"""So many stay in the processor's cache from one operation to the next."""


class Point(NamedTuple):
    weights: Floats
    value: float
    slope: float
    """Of the loss without its penalty, along the direction that led here."""
    curvature: Floats
    """Each class's mean of p·(1 − p)."""
    own_curvature: Floats
    """The part of that which comes from its own rows."""


@dataclass(frozen=True)
class Linear:
    """One row of weights per class, or a single row for two classes. The last column is the intercept."""

    weights: Floats

    @classmethod
    def zeros(cls, n_classes: int, width: int) -> Self:
        return cls(np.zeros((1 if n_classes == 2 else n_classes, width + 1), np.float32))

    def logits(self, x: Floats) -> Floats:
        """Classes down, rows across: reductions over a few classes then run along contiguous memory."""
        logits = onto_rows(self.weights[:, :-1], x)
        logits += self.weights[:, -1:]
        return logits

    def probabilities(self, x: Floats) -> Floats:
        """Rows down, classes across."""
        return softmax(self.logits(x)).T


def softmax(logits: Floats) -> Floats:
    if len(logits) == 1:
        logits = np.concatenate([np.zeros_like(logits), logits])
    # The floor keeps denormal numbers, which are a hundred times slower, out of the matrix products.
    p = np.maximum(logits - logits.max(axis=0), -40)
    np.exp(p, out=p)
    p /= p.sum(axis=0)
    return p


def balanced_weights(labels: Codes) -> Floats:
    """Weights with mean 1 that give each class present the same total."""
    counts = np.bincount(labels)
    return (len(labels) / (np.count_nonzero(counts) * counts[labels])).astype(np.float32)


class Descent:
    """One fit in progress, on centred rows `x`."""

    def __init__(self, x: Floats, labels: Codes, weights: Floats, *, c: float, start: Linear) -> None:
        self.x, self.labels, self.total = x, labels, float(weights.sum())
        self.share = (weights / self.total).astype(np.float32)
        self._set_penalty(c)
        self.history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
        self.residuals = np.empty((len(start.weights), len(x)), np.float32)
        """Probabilities less the truth, times each row's share, at the point evaluated last."""
        self.logits = start.logits(x) if start.weights.any() else np.zeros_like(self.residuals)
        self.point = self._evaluate(start.weights, self.logits, 0)
        self.gradient = self._gradient()

    def continued(self, *, c: float) -> Self:
        """A fit with another C, which starts from all that this one has learned of the loss."""
        other = copy.copy(self)
        other._set_penalty(c)
        weights, extra = self.point.weights, other.penalty - self.penalty
        other.point = self.point._replace(value=self.point.value + 0.5 * float(np.vdot(weights * extra, weights)))
        other.logits, other.gradient = self.logits.copy(), self.gradient + weights * extra
        history = ((s, y + s * extra, bend + float(np.vdot(s * extra, s))) for s, y, bend in self.history)
        other.history = deque((each for each in history if each[2] > 0), MEMORY)
        return other

    def converge(self, spectrum: Spectrum, *, tolerance: float) -> Linear:
        """Descend until the objective is within about `tolerance` of its minimum, as a share of it."""
        for _ in range(MAX_STEPS):
            direction = self._direction(self._preconditioner(spectrum))
            if -np.vdot(self.gradient, direction) < tolerance * self.point.value or not self._step(direction):
                break
        return Linear(self.point.weights)

    def stop_as_scikit_learn(self) -> Linear | None:
        """Retrace scikit-learn's default descent, or give None if that is not over soon.

        On separable data its stopping rule is met early and well short of the minimum, which moves a published
        score by up to 0.02. Where it needs longer, it ends near enough to the minimum for `converge` to stand in.
        """
        for _ in range(RETRACED_STEPS):
            if np.abs(self.gradient).max() <= 1e-4:
                return Linear(self.point.weights)
            direction = self._direction(np.copy)
            if not self._step(direction if self.history else direction / np.linalg.norm(direction)):
                break
        self.history.clear()
        return None

    def _set_penalty(self, c: float) -> None:
        self.ridge = float(1 / (c * self.total))
        self.penalty = np.append(np.full(self.x.shape[1], self.ridge, np.float32), np.float32(0))

    def _evaluate(self, weights: Floats, change: Floats, length: float) -> Point:
        """At these weights, whose logits are the present ones plus `length` times `change`."""
        n, k = len(self.x), len(weights)
        right, slope, curvature = np.empty(n, np.float32), 0.0, np.zeros(k, np.float32)
        for start in range(0, n, step := LOGITS_AT_ONCE // k):
            rows = slice(start, start + step)
            share, p = self.share[rows], softmax(self.logits[:, rows] + length * change[:, rows])
            truth = (self.labels[rows], np.arange(len(share)))
            right[rows] = p[truth]
            curvature += (p[-k:] * (1 - p[-k:])) @ share
            p[truth] -= 1
            slope += float(np.einsum("ij,ij->", np.multiply(p[-k:], share, self.residuals[:, rows]), change[:, rows]))
        value = 0.5 * np.vdot(weights * self.penalty, weights) - np.log(right) @ self.share
        own = np.bincount(self.labels, right * (1 - right) * self.share, k)[-k:].astype(np.float32)
        return Point(weights, float(value), slope, curvature[:, None] + 1e-7, own[:, None])

    def _gradient(self) -> Floats:
        gradient = self.point.weights * self.penalty
        gradient[:, :-1] += over_rows(self.residuals, self.x)
        gradient[:, -1] += self.residuals.sum(axis=1)
        return gradient

    @cached_property
    def _class_means(self) -> Floats:
        k, n = self.residuals.shape
        if k == 1:  # the two classes' rows pull opposite ways
            return np.zeros((1, self.x.shape[1]), np.float32)
        shares = (1 / np.bincount(self.labels)[self.labels]).astype(np.float32)
        return sparse.csc_array((shares, self.labels, np.arange(n + 1)), (k, n)) @ self.x

    def _preconditioner(self, spectrum: Spectrum) -> Callable[[Floats], Floats]:
        """The inverse of a guess at the Hessian: each class's curvature times the features' covariance.

        A class's curvature lies mostly on its own rows, so the covariance is taken about a centre among them.
        """
        curvature = self.point.curvature
        centres = self._class_means * (self.point.own_curvature / curvature)
        elsewhere = 1 / (curvature * spectrum.rest + self.ridge)
        along = 1 / (curvature * spectrum.variances + self.ridge) - elsewhere

        def solve(q: Floats) -> Floats:
            centred = _without_common_part(q)
            w, b = centred[:, :-1] - centres * centred[:, -1:], centred[:, -1]
            w = w * elsewhere + ((w @ spectrum.axes) * along) @ spectrum.axes.T
            return _without_common_part(np.column_stack([w, b / curvature[:, 0] - np.vecdot(w, centres)]))

        return solve

    def _direction(self, solve: Callable[[Floats], Floats]) -> Floats:
        """L-BFGS's two-loop recursion."""
        q, shares = -self.gradient, []
        for step, difference, bend in reversed(self.history):
            shares.append(float(np.vdot(step, q)) / bend)
            q -= shares[-1] * difference
        direction = solve(q)
        if self.history:
            _, difference, bend = self.history[-1]
            direction *= bend / float(np.vdot(difference, solve(difference)))
        for (step, difference, bend), share in zip(self.history, reversed(shares), strict=True):
            direction += (share - float(np.vdot(difference, direction)) / bend) * step
        return direction

    def _step(self, direction: Floats) -> bool:
        """Move to a point that meets the strong Wolfe conditions. False if single precision shows none."""
        here, change = self.point, Linear(direction).logits(self.x)
        slope, length = float(np.vdot(self.gradient, direction)), 1.0
        for _ in range(12):
            there = self._evaluate(here.weights + length * direction, change, length)
            slope_there = there.slope + float(np.vdot(there.weights * self.penalty, direction))
            if there.value <= here.value + 1e-3 * length * slope and abs(slope_there) <= -0.9 * slope:
                self.point, previous = there, self.gradient
                self.logits += np.multiply(change, length, change)
                self.gradient = self._gradient()
                self.history.append((length * direction, self.gradient - previous, length * (slope_there - slope)))
                return True
            length *= _cubic_minimum(there.value - here.value, length * slope, length * slope_there)
        return False


def _without_common_part(weights: Floats) -> Floats:
    """Adding the same weights to every class changes no probability, so only the penalty would undo it."""
    return weights - weights.mean(axis=0) if len(weights) > 1 else weights


def _cubic_minimum(rise: float, slope: float, slope_there: float) -> float:
    """Where to try next, as a multiple of the last length, by the cubic through both ends' values and slopes."""
    theta = slope + slope_there - 3 * rise
    root = max(theta**2 - slope * slope_there, 0) ** 0.5
    span = slope_there - slope + 2 * root
    guess = 1 - (slope_there + root - theta) / span if span > 0 else 5
    return min(max(guess, 0.01), 5)
