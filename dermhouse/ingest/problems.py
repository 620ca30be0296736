"""The record of what was left out, and why."""

import polars as pl

PROBLEM_SCHEMA = pl.Schema({"image_id": pl.String, "patient_id": pl.String, "reason": pl.String, "field": pl.String})
"""`field` is set where a single value was refused."""


def problems_of(rows: pl.DataFrame, *reason: str | pl.Expr) -> pl.DataFrame:
    """One problem for each row, under its patient so that removing the patient removes it too."""
    text = pl.concat_str(pl.lit(part) if isinstance(part, str) else part for part in reason)
    if "source_row" in rows:
        text = pl.format("Row {}: {}", "source_row", text)
    return rows.with_columns(reason=text).match_to_schema(
        PROBLEM_SCHEMA, missing_columns="insert", extra_columns="ignore"
    )
