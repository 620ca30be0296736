"""A sheet's text becomes canonical rows: one for each image id, with typed values."""

import json
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from dermhouse.ingest import values
from dermhouse.ingest.names import EXTENSION, last_part, portable, without_extension
from dermhouse.ingest.problems import problems_of
from dermhouse.ingest.sheet import Derived, Sheet
from dermhouse.ingest.spelling import UNKNOWN_WORDS, is_unknown, shared_spellings
from dermhouse.ingest.tables import ROW, column

_TONE = pl.Struct({"type": pl.Int8, "group": pl.String})
_PARSERS: dict[str, tuple[Callable[[str], Any], pl.DataType]] = {
    "category": (values.category, pl.String()),
    "paper_category": (values.category, pl.String()),
    "malignant": (values.yes_no, pl.Boolean()),
    "fitzpatrick": (values.tone, _TONE),
    "tone_group": (values.tone, _TONE),
    "fitzpatrick_origin": (values.fitzpatrick_origin, pl.String()),
    "monk": (values.monk, pl.Int8()),
    "modality": (values.modality, pl.String()),
    "site": (values.lower_case, pl.String()),
    "age": (values.age, pl.Float64()),
    "sex": (values.sex, pl.String()),
    "body_site": (values.lower_case, pl.String()),
}
_GIVEN = {"condition": "given_condition", "category": "given_category", "malignant": "given_malignant"}
# A spreadsheet shows a long number as 1.23457E+18 and saves what it shows, so that different ids become one.
_ROUNDED = r"^-?\d([.,]\d+)?[eE]\+\d+$"
_TOTALS = r"(?i)^(grand |sub-?)?totals?:?$"
_WHOLE_ID = "an id with all its digits, which a spreadsheet keeps if the column is formatted as text"


def source_of(field: str | Derived) -> str:
    return field if isinstance(field, str) else field.source


def canonical_rows(sheet: Sheet) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows, with the name of each one's file in `reference`, and the problems."""
    sources = {field: source_of(source) for field, source in sheet.fields.items()}
    typed = sheet.table.cells.select(
        source_row=ROW,
        **{field: column(source) if isinstance(source, str) else source.text for field, source in sheet.fields.items()},
    )
    rows, expected = _parse(typed)
    rows = _name_images(_settle_tone(rows))
    problems = []
    kept = {name: sheet.table.cells[name] for name in sheet.table.columns if name not in sheet.fields.values()}
    for field, wanted in expected.items():
        if (unread := wanted.is_not_null()).any():
            kept[sources[field]] = typed[field].set(~unread, None)
            at_fault = rows.with_columns(value=typed[field], wanted=wanted, field=pl.lit(field)).filter(unread)
            reason = f"column '{sources[field]}' has '", pl.col("value"), "', which was not used. Expected "
            problems.append(problems_of(at_fault, *reason, pl.col("wanted"), "."))
    rows, left_out = _one_per_id(_with_extra(rows, kept))
    return rows.rename(_GIVEN, strict=False), pl.concat([*left_out, *problems])


def _parse(typed: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """The parsed values and, by field, what was expected in each row where that failed."""
    parsed, expected = {}, {}
    for text in typed:
        field = text.name
        if field in _PARSERS:
            parsed[field], expected[field] = _parse_distinct(text, *_PARSERS[field])
        elif field.endswith("_id"):
            rounded = text.str.contains(_ROUNDED).fill_null(False)
            expected[field] = pl.select(pl.when(rounded).then(pl.lit(_WHOLE_ID))).to_series()
            ids = text.set(rounded, None)
            parsed[field] = ids if field == "image_id" else _group_ids(ids)
        elif field == "condition":
            spellings = shared_spellings(label for label in text.drop_nulls().unique() if not is_unknown(label))
            parsed[field] = text.replace_strict(spellings, default=None, return_dtype=pl.String)
    if "fitzpatrick" in parsed and "tone_group" in parsed:
        clash = parsed["fitzpatrick"].struct["group"].ne(parsed["tone_group"].struct["group"]).fill_null(False)
        for field in ("fitzpatrick", "tone_group"):
            expected[field] = expected[field].set(clash, "the Fitzpatrick type to lie within the tone group")
            parsed[field] = pl.select(pl.when(~clash).then(parsed[field])).to_series()
    return typed.with_columns(**parsed), expected


def _parse_distinct(text: pl.Series, parse: Callable[[str], Any], dtype: pl.DataType) -> tuple[pl.Series, pl.Series]:
    outcomes: list[tuple[str, Any, str | None]] = []
    for spelling in text.drop_nulls().unique():
        try:
            outcomes.append(
                (spelling, None if is_unknown(spelling) else parse(unicodedata.normalize("NFKC", spelling)), None)
            )
        except ValueError as accepted:
            outcomes.append((spelling, None, str(accepted)))
    lookup = pl.DataFrame(outcomes, schema={"text": pl.String, "value": dtype, "expected": pl.String}, orient="row")
    found = text.to_frame("text").join(lookup, on="text", how="left", maintain_order="left")
    return found["value"], found["expected"]


def _group_ids(ids: pl.Series) -> pl.Series:
    """`P1` and `p1` are one patient, and `unknown` is none: either mistake would change who is held out."""
    tidy = ids.str.normalize("NFC").str.replace_all(r"\s+", " ")
    frame = pl.DataFrame({"id": tidy, "key": tidy.str.to_lowercase()})
    if frame["id"].n_unique() > frame["key"].n_unique():
        frame = frame.with_columns(pl.col("id").min().over("key"))
    return frame.select(pl.when(~pl.col("key").is_in(UNKNOWN_WORDS)).then("id")).to_series()


def _settle_tone(rows: pl.DataFrame) -> pl.DataFrame:
    tones = [pl.col(field).struct for field in ("fitzpatrick", "tone_group") if field in rows]
    if not tones:
        return rows.drop("fitzpatrick_origin", strict=False)
    group = pl.coalesce(tone.field("group") for tone in tones)
    origin = pl.col("fitzpatrick_origin").fill_null("dataset") if "fitzpatrick_origin" in rows else pl.lit("dataset")
    return rows.with_columns(
        fitzpatrick=pl.coalesce(tone.field("type") for tone in tones),
        tone_group=group,
        fitzpatrick_origin=pl.when(group.is_not_null()).then(origin),
    )


def _name_images(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `reference` and `file_name`, and ids for rows that have only a file name."""
    own_id, path = pl.col("image_id"), pl.col("path")
    if "image_id" not in rows:
        rows = rows.with_columns(image_id=pl.lit(None, pl.String))
        derive = pl.lit(True)
    elif "path" in rows:
        derive = pl.lit(False)
    elif rows["image_id"].str.contains(EXTENSION).any():  # the ids are file names
        rows = rows.with_columns(path=own_id)
        derive = path.str.contains(EXTENSION)
    else:
        return rows.with_columns(own_id.str.normalize("NFC")).with_columns(reference=own_id)
    rows = rows.with_columns(
        own_id.str.normalize("NFC"),
        pl.when(~path.str.to_lowercase().is_in(UNKNOWN_WORDS)).then(portable(path).str.strip_prefix("./")),
    )
    rows = rows.with_columns(file_name=_shortened(rows["path"], without_extension))
    if rows.select(derive.any()).item():
        rows = rows.with_columns(
            image_id=pl.when(derive).then(_shortened(rows["file_name"], last_part)).otherwise(own_id)
        )
    return rows.with_columns(reference=pl.coalesce(path, own_id)).drop("path")


def _shortened(names: pl.Series, shorten: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Names in their short form, except those that only the long form tells apart, like `p1/IMG_1` and `p2/IMG_1`."""
    forms = names.to_frame("long").with_columns(short=shorten(pl.col("long")).replace("", None))
    if forms["short"].n_unique() == forms["long"].n_unique():
        return forms["short"]
    # `a.JPG` and `a.jpg` are one file on the systems where sheets are typed.
    spellings = pl.col("long").str.to_lowercase()
    return forms.select(pl.when(spellings.n_unique().over("short") > 1).then("long").otherwise("short")).to_series()


def _with_extra(rows: pl.DataFrame, kept: Mapping[str, pl.Series]) -> pl.DataFrame:
    """Write the `kept` columns as a JSON object, member by member so that blanks can be left out."""
    members = [pl.lit(None, pl.String)]
    for name, text in kept.items():
        member = pl.struct(pl.lit(text).alias(name)).struct.json_encode().str.strip_prefix("{").str.strip_suffix("}")
        members.append(pl.when(text.is_not_null()).then(member))
    extra = pl.format("{{{}}}", pl.concat_str(members, separator=",", ignore_nulls=True))
    if "extra" not in rows:
        return rows.with_columns(extra=extra)
    both = rows.select(old=pl.col("extra").fill_null("{}"), new=extra).iter_rows()
    merged = [old if new == "{}" else json.dumps(json.loads(old) | json.loads(new)) for old, new in both]
    return rows.with_columns(extra=pl.Series(merged, dtype=pl.String))


def _one_per_id(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    image, row = pl.col("image_id"), pl.col("source_row")
    named = image.is_not_null() & ~image.str.contains(_TOTALS)
    nameless = problems_of(rows.filter(~named), "left out, since it has no image id or file name.")
    rows = rows.filter(named)
    if rows["image_id"].n_unique() == rows.height:
        return rows, [nameless]
    repeats = rows.filter(image.is_duplicated()).with_columns(
        agree=pl.struct(pl.exclude("source_row", "reference")).n_unique().over(image) == 1,
        other=pl.when(row == row.min().over(image)).then(row.max().over(image)).otherwise(row.min().over(image)),
    )
    copies, rivals = repeats.filter("agree", row > pl.col("other")), repeats.filter(~pl.col("agree"))
    left_out = pl.concat([copies, rivals]).select("source_row", "image_id")
    advice = " has the same image id and other values. Keep one, or give each image its own id or its folder."
    return rows.join(left_out, on=left_out.columns, how="anti", maintain_order="left"), [
        nameless,
        problems_of(copies, "left out, since it repeats row ", pl.col("other"), "."),
        problems_of(rivals, "left out, since row ", pl.col("other"), advice),
    ]
