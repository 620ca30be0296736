"""Tables that were exported from a warehouse's `images`."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from dermhouse.ingest.columns import chosen_columns, map_columns
from dermhouse.ingest.sheet import Sheet
from dermhouse.ingest.tables import Table

_COMPUTED = ("sha256", "file_size", "file_mtime", "group_id", "source_row")


def is_export(table: Table) -> bool:
    """Whether `extra` holds JSON objects, rather than being a column of the user's that happens to have the name."""
    if "image_id" not in table.cells or "extra" not in table.cells:
        return False
    extra = table.cells["extra"].drop_nulls().unique()
    return (extra.str.starts_with("{") & extra.str.json_path_match("$").is_not_null()).all()


def read_export(table: Table, mapping: Mapping[str, str]) -> Sheet:
    """Leave out what a warehouse works out for itself, and carry `extra` over as it is."""
    cells = table.cells.drop(_COMPUTED, strict=False)
    if "cohort" in cells and cells["cohort"].n_unique() == 1:
        cells = cells.drop("cohort")
    if "path" in cells and "file_name" in cells:  # rows without a file still say which of them are one picture
        cells = cells.with_columns(pl.coalesce("path", "file_name")).drop("file_name")
    table = replace(table, cells=cells)
    return Sheet(table, map_columns(table, chosen_columns(table, mapping)) | {"extra": "extra"})
