"""Numbers and the views' terms, as a clinician reads them."""

from collections.abc import Callable, Sequence

from .finding.rows import Row
from .parts import Cell

type Spelling = Callable[[float], str]

TONES = ("I-II", "III-IV", "V-VI")
TARGETS = {"condition": "condition", "category": "disease category", "malignant": "cancer or not"}
"""From finest to coarsest."""
THIN = "†"


def plain(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def count(n: int, noun: str, plural: str | None = None) -> str:
    return f"{n:,} {noun if n == 1 else plural or noun + 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def tone_name(tone: str | None) -> str:
    return {None: "Tone unknown", "all": "All tones"}.get(tone, f"Tone {tone}")


def disease_name(disease: str | None) -> str:
    return (disease or "not known").replace("_", " ")


def class_name(target: str, label: str) -> str:
    if target == "malignant":
        return {"true": "cancer", "false": "benign"}.get(label, label)
    return disease_name(label) if target == "category" else label


def span(low: float | None, high: float | None, spell: Spelling = plain) -> str:
    return "no interval" if low is None or high is None else f"{spell(low)} to {spell(high)}"


def bounds(row: Row, column: str) -> tuple[float | None, float | None]:
    """A column's interval: its own `_low` and `_high` where the row has several intervals."""
    own = f"{column}_low" in row
    return (row[f"{column}_low"], row[f"{column}_high"]) if own else (row["ci_low"], row["ci_high"])


def estimate(row: Row | None, column: str, *notes: str, spell: Spelling = plain) -> Cell | None:
    """A table's cell for a number with its interval."""
    if row is None or row[column] is None:
        return None
    return Cell(spell(row[column]), [span(*bounds(row, column), spell), *filter(None, notes)])


def optional(value: float | None, spell: Spelling = plain) -> str | None:
    return None if value is None else spell(value)
