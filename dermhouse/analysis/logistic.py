"""L2-penalised logistic regression with scikit-learn's objective, by preconditioned L-BFGS.

    minimise  Σ s·loss / Σ s  +  ‖w‖² / (2·C·Σ s)

Two things make it quick. The features' principal axes give most of the curvature in advance, and logits are
linear in the weights, so that a line search needs no pass over the features.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from .features import Codes, Floats, Spectrum
from .products import onto_rows, over_rows

MAX_STEPS = 500
RETRACED_STEPS = 90
MEMORY = 10


class Point(NamedTuple):
    weights: Floats
    logits: Floats
    value: float
    errors: Floats
    """Probabilities less the truth."""


@dataclass(frozen=True)
class Linear:
    """One row of weights per class, or a single row for two classes. The last column is the intercept."""

    weights: Floats

    @classmethod
    def zeros(cls, n_classes: int, width: int) -> Self:
        return cls(np.zeros((1 if n_classes == 2 else n_classes, width + 1), np.float32))

    def logits(self, x: Floats) -> Floats:
        """Classes down, rows across: reductions over a few classes then run along contiguous memory."""
        return onto_rows(self.weights[:, :-1], x) + self.weights[:, -1:]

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
        self.x, self.truth = x, (labels, np.arange(len(x)))
        self.share = (weights / weights.sum()).astype(np.float32)
        self.ridge = float(1 / (c * weights.sum()))
        self.penalty = np.append(np.full(x.shape[1], self.ridge, np.float32), np.float32(0))
        self.history: deque[tuple[Floats, Floats, float]] = deque(maxlen=MEMORY)
        logits = start.logits(x) if start.weights.any() else np.zeros((len(start.weights), len(x)), np.float32)
        self.point = self._evaluate(start.weights, logits)
        self.gradient = self._gradient()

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

    def _evaluate(self, weights: Floats, logits: Floats) -> Point:
        p = softmax(logits)
        value = 0.5 * np.vdot(weights * self.penalty, weights) - np.log(p[self.truth]) @ self.share
        p[self.truth] -= 1
        return Point(weights, logits, float(value), p[-len(weights) :])

    def _gradient(self) -> Floats:
        residuals = self.point.errors * self.share
        gradient = self.point.weights * self.penalty
        gradient[:, :-1] += over_rows(residuals, self.x)
        gradient[:, -1] += residuals.sum(axis=1)
        return gradient

    def _preconditioner(self, spectrum: Spectrum) -> Callable[[Floats], Floats]:
        """The inverse of a guess at the Hessian: each class's mean curvature times the features' covariance."""
        miss = np.abs(self.point.errors)
        curvature = ((miss * (1 - miss)) @ self.share)[:, None] + 1e-7
        elsewhere = 1 / (curvature * spectrum.rest + self.ridge)
        along = 1 / (curvature * spectrum.variances + self.ridge) - elsewhere

        def solve(q: Floats) -> Floats:
            solved = q * elsewhere
            solved[:, :-1] += ((q[:, :-1] @ spectrum.axes) * along) @ spectrum.axes.T
            solved[:, -1:] = q[:, -1:] / curvature
            # Adding the same weights to every class changes no probability, so only the penalty would undo it.
            return solved - solved.mean(axis=0) if len(solved) > 1 else solved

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
            there = self._evaluate(here.weights + length * direction, here.logits + length * change)
            slope_there = float(
                np.einsum("ij,ij->j", there.errors, change) @ self.share
                + np.vdot(there.weights * self.penalty, direction)
            )
            if there.value <= here.value + 1e-3 * length * slope and abs(slope_there) <= -0.9 * slope:
                self.point, previous = there, self.gradient
                self.gradient = self._gradient()
                self.history.append((length * direction, self.gradient - previous, length * (slope_there - slope)))
                return True
            length *= _cubic_minimum(there.value - here.value, length * slope, length * slope_there)
        return False


def _cubic_minimum(rise: float, slope: float, slope_there: float) -> float:
    """Where to try next, as a multiple of the last length, by the cubic through both ends' values and slopes."""
    theta = slope + slope_there - 3 * rise
    root = max(theta**2 - slope * slope_there, 0) ** 0.5
    span = slope_there - slope + 2 * root
    guess = 1 - (slope_there + root - theta) / span if span > 0 else 5
    return min(max(guess, 0.01), 5)
