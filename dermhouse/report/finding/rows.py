"""Choosing among the views' rows, and spelling their numbers."""

from collections.abc import Sequence
from typing import Any

type Row = dict[str, Any]

ALPHA = 0.05


def surviving(tests: Sequence[Row], p: str = "p_value", alpha: float = ALPHA) -> list[Row]:
    """The tests that Holm's method rejects, strongest first."""
    ranked = sorted((test for test in tests if test[p] is not None), key=lambda test: test[p])
    first_kept = next((i for i, test in enumerate(ranked) if test[p] * (len(ranked) - i) >= alpha), len(ranked))
    return ranked[:first_kept]


def where(rows: Sequence[Row], **equal: object) -> list[Row]:
    return [row for row in rows if all(row[name] == value for name, value in equal.items())]


def finest(rows: Sequence[Row]) -> list[Row]:
    """The rows of the finest target among them."""
    return where(rows, target="condition") or where(rows, target="category") or where(rows, target="malignant")


def populations(rows: Sequence[Row]) -> list[str]:
    return sorted({row["population"] for row in rows})


def signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−")


def with_interval(row: Row, estimate: str) -> str:
    return f"{signed(row[estimate])}, 95% interval {signed(row['ci_low'])} to {signed(row['ci_high'])}"
