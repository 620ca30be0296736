"""A small clinic with photographs, an encoder that costs nothing, and what a warehouse then holds."""

import io
import json
import shutil
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
from PIL import Image
lazy import torch

from dermhouse import Preprocessing
from tests.making import CONDITIONS

RESULTS = ("predictions", "neighbors", "replicates", "probe_scores", "purity_scores", "analyses")


def tiny(seed=0):
    torch.manual_seed(seed)
    layers = torch.nn.AvgPool2d(8), torch.nn.Flatten(), torch.nn.Linear(12, 8)
    return torch.nn.Sequential(*layers), Preprocessing(resize=(16, 16), crop=(16, 16))


def picture(name, format="PNG", tint=0):
    """The bytes of a picture that no other name gives."""
    pixels = np.random.default_rng(list(name.encode())).integers(0, 200, (4, 4, 3)) + tint
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).resize((16, 16)).save(file, format)
    return file.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def photograph(folder, rows):
    """Write the rows as a sheet, beside a picture for each that is tinted by its condition."""
    for image_id, condition in rows.select("image_id", "condition").iter_rows():
        write(folder / f"{image_id}.png", picture(image_id, tint=12 * CONDITIONS.index(condition)))
    return write(folder / "clinic.csv", rows.write_csv())


class Backup:
    """Restores a warehouse where it was, which spares it the work of having moved."""

    def __init__(self, warehouse, folder):
        self.warehouse, self.folder = warehouse, shutil.copytree(warehouse.path, folder)

    def restore(self):
        shutil.rmtree(self.warehouse.path, ignore_errors=True)
        shutil.copytree(self.folder, self.warehouse.path)
        return self.warehouse


def contents(warehouse, relations=("cohorts", "images", "embeddings", "problems", *RESULTS), without=()):
    """The rows of each relation, in an order that does not depend on how they came."""
    held = {}
    with warehouse.connect() as db:
        for name in relations:
            rows = db.table(name)
            columns = [
                f'round("{column}", 9)' if kind == "DOUBLE" else f'"{column}"'  # sums in SQL have no fixed order
                for column, kind in zip(rows.columns, rows.types, strict=True)
                if column not in without
            ]
            held[name] = sorted(json.dumps(row, default=str) for row in rows.project(", ".join(columns)).fetchall())
    return held


def value(warehouse, query, parameters=None):
    return warehouse.sql(query, parameters).item()


def relabelled(rows, position=0):
    """One row's id with another of the conditions."""
    row = rows[position]
    return row.select("image_id", condition=pl.lit(CONDITIONS[CONDITIONS.index(row["condition"][0]) - 1]))


def files_holding(folder: Path, text):
    """Both as bytes and, since DuckDB and Parquet compress, in any row that a file gives."""
    found = set()
    for path in filter(Path.is_file, folder.rglob("*")):
        tables = []
        with duckdb.connect() as db:
            if path.suffix == ".parquet":
                tables = [db.read_parquet(str(path))]
            elif path.suffix == ".duckdb":
                db.execute(f"ATTACH '{path}' AS held (READ_ONLY)")
                names = db.execute("SELECT schema_name, table_name FROM duckdb_tables()").fetchall()
                tables = [db.sql(f'FROM held."{schema}"."{name}"') for schema, name in names]
            if text.encode() in path.read_bytes() or any(text in str(table.fetchall()) for table in tables):
                found.add(path.name)
    return found
