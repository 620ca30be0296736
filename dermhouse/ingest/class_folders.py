"""A folder of images with no table, where each subfolder is a condition."""

import os
from pathlib import Path

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest.names import IMAGE_SUFFIXES, portable
from dermhouse.ingest.sheet import Sheet
from dermhouse.ingest.spelling import listing
from dermhouse.ingest.tables import read_table

_NOT_CONDITIONS = r"(?i)^(train(ing)?|val(id(ation)?)?|test(ing)?|images?|imgs?|photos?|photographs|data(set)?)$"


def read_class_folders(folder: Path, images: pl.Series) -> Sheet:
    if images.is_empty():
        raise DermhouseError(
            f"{folder} holds no table (CSV, TSV, Excel or Parquet) and no images ({', '.join(IMAGE_SUFFIXES)}). "
            "Check the path, and unpack any archives."
        )
    file = images.str.strip_prefix(f"{folder}{os.sep}").sort().to_frame("file").select(portable(pl.col("file")))["file"]
    folders = file.str.split("/").list.reverse().list.slice(1).list.reverse()
    folders = folders.list.filter(~pl.element().str.contains(_NOT_CONDITIONS))
    # An archive often unpacks into one more folder, around those of the conditions.
    while folders.list.first().n_unique() == 1 and (folders.list.len() > 1).all():
        folders = folders.list.slice(1)
    labels = folders.list.first()
    table = read_table(pl.DataFrame({"file": file, "folder": labels}), ())
    if not labels.count():
        return Sheet(table, {"path": "file"})
    note = (
        f"There is no table, so each subfolder was read as a condition: {listing(labels.drop_nulls().unique().sort())}."
    )
    return Sheet(table, {"path": "file", "source_label": "folder"}, (note,))
