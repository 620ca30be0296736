"""One name for each disease in every cohort, with its category and whether it is malignant."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest import values
from dermhouse.ingest.columns import only_column
from dermhouse.ingest.spelling import UNKNOWN_WORDS, fold, is_unknown, listing, shared_spellings
from dermhouse.ingest.tables import ROW, read_table

VOCABULARY = Path(__file__).parent / "data" / "vocabulary.csv"
_SCHEMA = pl.Schema({"label": pl.String, "condition": pl.String, "category": pl.String, "malignant": pl.Boolean})
_NO_DIAGNOSIS = (*UNKNOWN_WORDS, "Remove from labeling tool", "no diagnosis", "undiagnosed", "ungradable")


class Meaning(NamedTuple):
    condition: str | None = None
    category: str | None = None
    malignant: bool | None = None
    origin: str | None = None

    def over(self, base: Meaning) -> Meaning:
        """This meaning, with its blanks filled from another."""
        return base._replace(**{field: value for field, value in self._asdict().items() if value is not None})


def resolve_labels(labels: Iterable[str], overrides: pl.DataFrame | None = None) -> pl.DataFrame:
    """The condition, category, malignancy and origin of each distinct label, with the user's overrides applied."""
    meanings = _built_in() if overrides is None else _overridden(overrides)
    spellings = shared_spellings(label for label in labels if label is not None)
    rows = [(label, *meanings.get(fold(label), Meaning(spelling))) for label, spelling in spellings.items()]
    return pl.DataFrame(rows, schema={**_SCHEMA, "origin": pl.String}, orient="row")


def _overridden(overrides: pl.DataFrame) -> dict[str, Meaning]:
    """The vocabulary after a user's edits, whatever their order."""
    built_in = _built_in()
    conditions = {fold(meaning.condition) for meaning in built_in.values() if meaning.condition}
    targets = set(map(fold, overrides["condition"].drop_nulls()))
    # Conditions are edited first, so that the labels which are then moved to them find them as the user wants them.
    edits = sorted(
        overrides.select(*_SCHEMA).rows(),
        key=lambda edit: (fold(edit[0]) not in conditions, fold(edit[0]) not in targets, fold(edit[0])),
    )
    meanings = dict(built_in)
    for label, condition, category, malignant in edits:
        key = fold(label)
        before = meanings.get(key, Meaning(label))
        target = meanings.get(fold(condition)) if condition else None
        synonyms = [name for name, known in built_in.items() if _is_named(known, label)]
        edit = Meaning(None, category, malignant, "user")
        if target and (target.condition != before.condition or target.condition is None):  # moved to another
            meanings |= dict.fromkeys(synonyms or [key], edit.over(target))
            continue
        if condition and fold(condition) not in conditions:  # renamed, or split off under a name of its own
            edit = edit._replace(condition=target.condition if target and _is_named(target, condition) else condition)
            meanings[fold(condition)] = edit.over(before)
        meanings |= {name: edit.over(meanings.get(name, before)) for name in synonyms or [key]}
    return meanings


def _is_named(meaning: Meaning, name: str) -> bool:
    return fold(meaning.condition or "") == fold(name)


@cache
def _built_in() -> dict[str, Meaning]:
    meanings = dict.fromkeys(map(fold, _NO_DIAGNOSIS), Meaning(origin="built-in"))
    table = pl.read_csv(VOCABULARY, comment_prefix="#", infer_schema=False, glob=False)
    for condition, category, malignant, synonyms in table.iter_rows():
        meaning = Meaning(condition, category, malignant and malignant == "yes", "built-in")
        for label in (condition, *(synonyms.split("|") if synonyms else ())):
            meanings.setdefault(fold(label), meaning)
    return meanings


def read_vocabulary(path: Path) -> pl.DataFrame:
    """A user's overrides: label, condition, category and malignant, null where the built-in value is to stay."""
    table = read_table(path, _SCHEMA.names())
    names = {field: [field, "source_label"] if field == "label" else [field] for field in _SCHEMA}
    columns = {field: only_column(table.origin, table.columns, names[field], f"the {field}") for field in _SCHEMA}
    if not columns["label"] or sum(map(bool, columns.values())) < 2:
        raise DermhouseError(
            f"{path} has the columns {listing(table.columns)}. "
            "It needs label, and at least one of condition, category and malignant."
        )
    rows: dict[str, tuple[int, str, Meaning]] = {}
    for cells in table.cells.iter_rows(named=True):
        label, condition, category, malignant = (name and cells[name] for name in columns.values())
        where = f"{path}, row {cells[ROW]}"
        if not label:
            raise DermhouseError(f"{where}: the label is blank. Fill it in, or remove the row.")
        try:
            flag = None if not malignant or is_unknown(malignant) else values.yes_no(malignant)
        except ValueError as accepted:
            raise DermhouseError(f"{where}: malignant is '{malignant}'. Expected {accepted}.") from None
        meaning = Meaning(condition, None if not category or is_unknown(category) else values.category(category), flag)
        first, _, earlier = rows.setdefault(fold(label), (cells[ROW], label, meaning))
        if earlier != meaning:
            raise DermhouseError(f"{where}: '{label}' has other values in row {first}. Keep one of the two.")
    filled = [(label, *meaning[:3]) for _, label, meaning in rows.values() if meaning != Meaning()]
    return pl.DataFrame(filled, schema=_SCHEMA, orient="row")
