"""One protocol's results as the figures ask for them: their rows, their names, and why some are absent."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from duckdb import DuckDBPyConnection

from dermhouse.warehouse.folder import records

from .finding.rows import Row, finest, where
from .parts import split
from .wording import TARGETS, count, listed

QUERIES = Path(__file__).parent / "queries"
MOST_PANELS = 12


class Reader:
    def __init__(self, db: DuckDBPyConnection, protocol: str) -> None:
        self.db, self.protocol = db, protocol
        self.is_paper = protocol == "paper"
        self._read: dict[str, list[Row]] = {}
        self.cohorts = {row["cohort"]: row for row in self.rows("cohorts")}
        self.populations = {row["population"]: row for row in self.rows("populations")}

    def sql(self, name: str) -> str:
        """The files name the strict protocol rather than take a parameter, so that they run as they are anywhere."""
        text = (QUERIES / f"{name}.sql").read_text(encoding="utf-8").strip()
        return text.replace("protocol = 'strict'", "protocol = 'paper'") if self.is_paper else text

    def rows(self, name: str) -> list[Row]:
        if name not in self._read:
            self._read[name] = records(self.db, self.sql(name))
        return self._read[name]

    def cohort(self, name: str) -> str:
        return name + " (synthetic)" * self.cohorts[name]["synthetic"]

    def population(self, name: str) -> str:
        return name + " (synthetic)" * self.populations[name]["synthetic"]

    def task(self, row: Row) -> str:
        return f"{self.population(row['population'])}: {TARGETS[row['target']]}"

    def unit(self, cohorts: Iterable[str]) -> str:
        """What a group is. It is called a patient only where every image names one."""
        rows = [self.cohorts[name] for name in cohorts]
        if all(row["n_with_patient"] == row["n_images"] for row in rows):
            return "patient"
        if all(row["n_with_lesion"] == row["n_images"] and not row["n_with_patient"] for row in rows):
            return "lesion"
        return "case"

    def groups(self, population: str, n: int) -> str:
        return count(n, self.unit(self.populations[population]["cohorts"]))

    def size(self, row: Row) -> str:
        return f"{self.groups(row['population'], row['n_groups'])}, {count(row['n_images'], 'image')}"

    def sides(self, row: Row) -> str:
        darker = self.groups(row["population"], row["n_groups_dark"])
        return f"{darker} of {row['dark']}, {row['n_groups_light']:,} of {row['light']}"

    def leading(self, rows: Sequence[Row], by: str | None = None, most: int | None = None) -> list[Row]:
        """The rows of as many encoders in each population as keep a figure to about a dozen panels.

        Deployed classifiers come first, then the highest in `by`, or else the highest probe.
        """
        parts, kept = split(rows, lambda row: row["population"]), []
        for population, own in parts.items():
            scores = own if by else headline(where(self.rows("scores"), population=population))
            merit = {row["encoder"]: row[by or "balanced_accuracy"] for row in scores}
            names = sorted(
                {row["encoder"] for row in own},
                key=lambda name: (not name.startswith("model:"), -merit.get(name, 0), name),
            )
            chosen = names[: most or max(1, MOST_PANELS // len(parts))]
            kept += [row for row in own if row["encoder"] in chosen]
        return kept

    def why_absent(self, analysis: str, rows: Sequence[Row], otherwise: str, besides: Sequence[str] = ()) -> list[str]:
        """A sentence for each reason that a population has no row. `otherwise` is for those with none on record."""
        absent = [name for name in self.populations if name not in {*besides, *(row["population"] for row in rows)}]
        reasons: dict[str, list[str]] = {}
        for name in absent:
            reasons.setdefault(self._reason(analysis, name) or otherwise, []).append(self.population(name))
        return [f"Not shown for {listed(names)}. {why[0].upper()}{why[1:]}." for why, names in reasons.items()]

    def _reason(self, analysis: str, population: str) -> str | None:
        everything = where(self.rows("analyses"), population=population)
        tried = where(everything, analysis=analysis)
        if not self.rows("encoders"):
            return "there are no vectors or predictions yet. Run `dermhouse embed`, or import some"
        if not everything:
            return f"this has not been analysed. Run `dermhouse analyze --protocol {self.protocol}`"
        if where(tried, status="stale"):
            return f"the data have changed since this was analysed. Run `dermhouse analyze --protocol {self.protocol}`"
        if analysis not in ("probe", "tone", "comparison") and all(
            row["kind"] == "model" for row in self.rows("encoders")
        ):
            return "this needs an encoder's vectors, and a deployed classifier gives only answers"
        ran = [row for row in tried if row["status"] == "done"]
        notes = [row["note"] for row in finest(ran or tried) if row["note"]]
        return "; ".join(dict.fromkeys(notes)) or None


def headline(rows: Sequence[Row]) -> list[Row]:
    """The rows of the finest target that each encoder has in each population, in their order."""
    parts = split(rows, lambda row: (row["population"], row["encoder"]))
    targets = {key: finest(own)[0]["target"] for key, own in parts.items()}
    return [row for row in rows if row["target"] == targets[row["population"], row["encoder"]]]


def not_drawn(rows: Sequence[Row], drawn: Sequence[Row]) -> list[str]:
    note = "Only deployed classifiers and the highest-scoring encoders are drawn. The numbers and SQL below have all."
    return [note] * (len(drawn) < len(rows))
