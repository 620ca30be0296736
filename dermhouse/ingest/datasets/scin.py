"""The Skin Condition Image Network (Ward et al. 2024)."""

import ast
from dataclasses import replace
from pathlib import Path

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest.datasets.layout import Dataset, MetadataFile, joined
from dermhouse.ingest.sheet import CLINICAL, Derived, Sheet
from dermhouse.ingest.tables import ROW, Table

PAPER_CATEGORIES = Path(__file__).parents[1] / "data" / "scin_paper_categories.csv"
_WEIGHTS = "weighted_skin_condition_label"
_NOT_RELEASED = "-2243186711511406658.png"


def read(cases: Table, labels: Table) -> Sheet:
    table = joined(cases, labels, on="case_id")
    top_labels = {text: _top_label(text, labels) for text in table.cells[_WEIGHTS].drop_nulls().unique()}
    label = pl.col(_WEIGHTS).replace_strict(top_labels, return_dtype=pl.String)
    images = _one_row_per_image(table.cells)
    paper_label = pl.when(~pl.col("image_path").str.ends_with(_NOT_RELEASED)).then(label)
    paper_category = paper_label.replace_strict(_paper_categories(), default="other")

    ratings = pl.concat_list(
        pl.col(r"^dermatologist_fitzpatrick_skin_type_label_\d$").str.extract(r"^FST(\d)$").cast(pl.Int8)
    )
    rated = ratings.list.median().ceil().cast(pl.Int8).cast(pl.String)
    origin = pl.when(rated.is_not_null()).then(pl.lit("dermatologist")).otherwise(pl.lit("self-reported"))
    fields: dict[str, str | Derived] = {
        "image_id": Derived("case_id and the image's number", pl.format("{}_{}", "case_id", "image_number")),
        "path": "image_path",
        "patient_id": "case_id",
        "source_label": Derived(f"{_WEIGHTS}, its first maximum", label),
        "paper_label": Derived(f"{_WEIGHTS}, for released images", paper_label),
        "paper_category": Derived(
            "(Kunwor et al.'s grouping)", pl.when(paper_label.is_not_null()).then(paper_category)
        ),
        "fitzpatrick": Derived(
            "the dermatologists' median, else fitzpatrick_skin_type", pl.coalesce(rated, "fitzpatrick_skin_type")
        ),
        "fitzpatrick_origin": Derived("(whichever of the two was used)", origin),
        "monk": "monk_skin_tone_label_us",
        "modality": CLINICAL,
    }
    if "sex_at_birth" in images:  # one answer covers both other and unspecified, so it says nothing
        fields["sex"] = Derived("sex_at_birth", pl.col("sex_at_birth").replace("OTHER_OR_UNSPECIFIED", None))
    return Sheet(replace(table, cells=images), fields)


def _one_row_per_image(cases: pl.DataFrame) -> pl.DataFrame:
    images = [
        cases.select(
            pl.exclude(r"^image_\d_.*$"),
            pl.col(f"^image_{number}_.*$").name.replace(f"image_{number}_", "image_"),
            image_number=pl.lit(str(number)),
        )
        for number in (1, 2, 3)
    ]
    return pl.concat(images, how="diagonal").drop_nulls("image_path").sort(ROW, "image_number")


def _top_label(weights: str, labels: Table) -> str | None:
    try:
        by_label = dict(ast.literal_eval(weights))
        return max(by_label, key=by_label.__getitem__, default=None)
    except ValueError, SyntaxError, TypeError, MemoryError, RecursionError:
        row = labels.cells.filter(pl.col(_WEIGHTS) == weights)[ROW][0]
        raise DermhouseError(
            f"{labels.origin}, row {row}: {_WEIGHTS} is not a dictionary of labels and weights. Download it again."
        ) from None


def _paper_categories() -> dict[str, str]:
    groups = pl.read_csv(PAPER_CATEGORIES, comment_prefix="#", glob=False)
    return {label: category for category, labels in groups.iter_rows() for label in labels.strip().splitlines()}


_CASES = MetadataFile(("scin_cases*.csv",), ("case_id", "fitzpatrick_skin_type", "image_1_path"))
_LABELS = MetadataFile(("scin_labels*.csv",), ("case_id", _WEIGHTS, "dermatologist_fitzpatrick_skin_type_label_1"))
DATASET = Dataset("scin", (_CASES, _LABELS), read, role="shift")
