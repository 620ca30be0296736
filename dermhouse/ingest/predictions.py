"""A deployed classifier's answers."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest import values
from dermhouse.ingest.columns import IMAGE_NAMES, image_column, only_column
from dermhouse.ingest.spelling import fold, listing
from dermhouse.ingest.tables import ROW, Table, read_table

PROBABILITIES = pl.List(pl.Struct({"key": pl.String, "value": pl.Float64}))
_PREDICTED = ("predicted", "prediction", "pred", "y pred", "predicted label", "predicted class", "pred label")
_SCORE = ("probability", "prob", "proba", "score")
_PREFIXED = re.compile(r"(?:p|prob|proba|probability)[_ ](.+)", re.IGNORECASE)


def read_predictions(source: Path | pl.DataFrame, *, target: str) -> pl.DataFrame:
    """image_id, predicted, confidence and probabilities. For `malignant`, the labels are 'true' and 'false'."""
    table = read_table(source, (*IMAGE_NAMES, *_PREDICTED))
    id_column = image_column(table.origin, table.columns)
    answer_column = only_column(table.origin, table.columns, _PREDICTED, "the predicted label")
    if not answer_column or table.cells.is_empty():
        raise DermhouseError(
            f"{table.origin} has {table.cells.height:,} rows under {listing(table.columns, 20)}. "
            "It needs a row for each image, with the classifier's answer in a column called predicted."
        )
    ids, predicted = table.cells[id_column], table.cells[answer_column]
    _refuse(table, id_column, ids.is_null(), "the name of an image")
    _refuse(table, id_column, ids.is_duplicated(), "one row for each image")
    _refuse(table, answer_column, predicted.is_null(), "a label")

    others = [name for name in table.columns if name not in (id_column, answer_column)]
    # One row for each image and label: its `position` in the table, the label as `key`, and `value`.
    chances = _from_mappings(table, others)
    if chances is None:
        chances = _from_columns(table, _label_columns(table, others, predicted, target))
    score = only_column(table.origin, others, _SCORE, "the probability")
    stated = only_column(table.origin, others, ["confidence"], "the confidence")
    if target == "malignant":
        predicted = _as_flags(predicted)
        _refuse(table, answer_column, predicted.is_null(), "yes or no, 1 or 0, or malignant or benign")
        if chances.is_empty() and score:
            chances = _from_score(table, score, predicted)
        chances = _both_flags(table, chances)
    else:
        stated = stated or score
    if target == "category":  # spelled as the cohort's own are
        spellings = {text: values.category(text) for text in {*predicted, *chances["key"]}}
        predicted, chances = predicted.replace(spellings), chances.with_columns(pl.col("key").replace(spellings))

    rows = pl.DataFrame({"image_id": ids, "predicted": predicted}).with_row_index("position")
    by_image = chances.group_by("position").agg(probabilities=pl.struct("key", "value"))
    rows = rows.join(by_image, on="position", how="left", maintain_order="left")
    confidence = _fractions(table, stated) if stated else _chance_of_answer(rows, chances)
    return rows.select("image_id", "predicted", confidence.alias("confidence"), "probabilities")


def _refuse(table: Table, name: str, at_fault: pl.Series, expected: str) -> None:
    if (rows := table.cells.filter(at_fault)).height:
        found = f"'{rows[name][0]}'" if rows[name][0] else "nothing"
        raise DermhouseError(
            f"{table.origin}, row {listing(rows[ROW])}: column '{name}' has {found}. Expected {expected}."
        )


def _numbers(text: pl.Series) -> pl.Series:
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _is_fraction(numbers: pl.Series) -> pl.Series:
    return numbers.is_between(0, 1).fill_null(False)


def _fractions(table: Table, name: str) -> pl.Series:
    numbers = _numbers(table.cells[name])
    _refuse(table, name, ~_is_fraction(numbers), "a probability from 0 to 1")
    return numbers


def _label_columns(table: Table, others: Sequence[str], predicted: pl.Series, target: str) -> dict[str, str]:
    """Each label's column of probabilities."""
    if prefixed := {found[1]: name for name in others if (found := _PREFIXED.fullmatch(name))}:
        return prefixed
    fractions = {name: numbers for name in others if _is_fraction(numbers := _numbers(table.cells[name])).all()}
    if target == "malignant":
        named = [name for name in others if _flag(name)]
        if len(named) == 1 and not _numbers(table.cells[named[0]]).is_between(0, 1, closed="none").any():
            return {}  # a lone column of yes and no is the truth, which must not pass for a perfect score
        return {name: name for name in named}
    answers = set(map(fold, predicted.unique()))
    named = [name for name in others if fold(name) in answers]
    # A label that was never predicted has a column too, which shows by completing each row's sum.
    rest = [name for name in fractions if name not in named and fold(name) not in ("confidence", *_SCORE)]
    if named and rest:
        total = pl.select(pl.sum_horizontal(_numbers(table.cells[name]) for name in named + rest)).to_series()
        named += rest if total.is_between(0.97, 1.03).all() else []
    return {name: name for name in others if name in named}


def _from_columns(table: Table, columns: dict[str, str]) -> pl.DataFrame:
    none = pl.DataFrame(schema={"position": pl.UInt32, "key": pl.String, "value": pl.Float64})
    each = [
        _fractions(table, name).to_frame("value").with_row_index("position").with_columns(key=pl.lit(label))
        for label, name in columns.items()
    ]
    return pl.concat([none, *each], how="diagonal")


def _from_mappings(table: Table, others: Sequence[str]) -> pl.DataFrame | None:
    if not (name := only_column(table.origin, others, ["probabilities", "probs"], "the probabilities")):
        return None
    mappings = pl.Series(map(_entries, table.cells[name]), dtype=PROBABILITIES)
    if not table.cells[name].count():  # as in an export of predictions that had none
        return None
    sound = mappings.list.eval(pl.element().struct["value"].is_between(0, 1)).list.all().fill_null(False)
    _refuse(table, name, ~sound, 'a probability from 0 to 1 for each label, as in {"melanoma": 0.9, "nevus": 0.1}')
    return mappings.to_frame("entry").with_row_index("position").explode("entry").unnest("entry")


def _entries(text: str | None) -> list[dict[str, object]] | None:
    try:
        parsed = json.loads(text or "")
        pairs = parsed.items() if isinstance(parsed, dict) else [(entry["key"], entry["value"]) for entry in parsed]
        return [{"key": str(key), "value": float(value)} for key, value in pairs] or None
    except ValueError, TypeError, KeyError, OverflowError, RecursionError:
        return None


def _from_score(table: Table, name: str, predicted: pl.Series) -> pl.DataFrame:
    """A lone score is the probability of malignancy, unless it is plainly that of whichever label was predicted."""
    scores = _fractions(table, name)
    benign, malignant = scores.filter(predicted == "false").sort(), scores.filter(predicted == "true").sort()
    if (scores >= 0.5).all() and benign.len() and malignant.len() and benign[-1] > malignant[0]:
        raise DermhouseError(
            f"{table.origin}: '{name}' is 0.5 or more even where the answer is benign. Call it confidence if it is "
            "the probability of the predicted label, or p_malignant if it is that of malignancy."
        )
    return _from_columns(table, {"true": name})


def _flag(text: str) -> str | None:
    try:
        return {True: "true", False: "false", None: None}[values.yes_no(text)]
    except ValueError:
        return None


def _as_flags(labels: pl.Series) -> pl.Series:
    return labels.replace_strict({label: _flag(label) for label in labels.unique()}, return_dtype=pl.String)


def _both_flags(table: Table, chances: pl.DataFrame) -> pl.DataFrame:
    flagged = chances.with_columns(key=_as_flags(chances["key"]))
    if flagged["key"].has_nulls() or flagged.select("position", "key").is_duplicated().any():
        raise DermhouseError(
            f"{table.origin} has probabilities of {listing(chances['key'].unique(maintain_order=True))}. "
            "For the target malignant, give only p_malignant."
        )
    opposite = flagged.filter(pl.col("position").is_unique()).with_columns(
        key=pl.col("key").replace({"true": "false", "false": "true"}), value=1 - pl.col("value")
    )
    return pl.concat([flagged, opposite]).sort("position", "key")


def _chance_of_answer(rows: pl.DataFrame, chances: pl.DataFrame) -> pl.Series:
    folded = {label: fold(label) for label in (*rows["predicted"].unique(), *chances["key"].unique())}
    answers = rows.select("position", key=pl.col("predicted").replace(folded))
    offered = chances.with_columns(pl.col("key").replace(folded)).unique(["position", "key"], keep="first")
    return answers.join(offered, on=["position", "key"], how="left", maintain_order="left")["value"]
