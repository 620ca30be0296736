"""What a path holds: a public dataset, a clinic's table, an export of `images`, or a folder for each condition."""

import filecmp
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from dermhouse.errors import DermhouseError
from dermhouse.ingest.class_folders import read_class_folders
from dermhouse.ingest.columns import KNOWN_NAMES, chosen_columns, map_columns
from dermhouse.ingest.datasets import DATASETS
from dermhouse.ingest.datasets.layout import Dataset, MetadataFile
from dermhouse.ingest.exports import is_export, read_export
from dermhouse.ingest.files import files_in, images_among
from dermhouse.ingest.names import IMAGE_SUFFIXES
from dermhouse.ingest.sheet import Sheet
from dermhouse.ingest.spelling import listing
from dermhouse.ingest.tables import TABLE_SUFFIXES, Table, read_table

_EXPECTED = KNOWN_NAMES.union(*(file.columns for dataset in DATASETS for file in dataset.files))
# What a reader worked out from a field no longer holds once the user takes that field from another column.
_FOLLOWS = {"source_label": ("paper_label", "paper_category"), "fitzpatrick": ("fitzpatrick_origin",)}


def read_file(source: Path | pl.DataFrame, mapping: Mapping[str, str]) -> tuple[Sheet, Dataset | None]:
    """Read one table. A dataset is known by its columns, and its other table is looked for beside it."""
    table = read_table(source, _EXPECTED.union(mapping.values()))
    beside = _documents(files_in(source.parent)) if isinstance(source, Path) else []
    for dataset in DATASETS:
        if dataset.files[0].describes(table):
            return _read_dataset(dataset, table, beside, mapping), dataset
        if any(file.describes(table) for file in dataset.files) and (main := _find(dataset.files[0], beside)):
            return _read_dataset(dataset, main, beside, mapping), dataset
    if is_export(table):
        return read_export(table, mapping), None
    return Sheet(table, map_columns(table, chosen_columns(table, mapping))), None


def read_folder(folder: Path, paths: Sequence[str], mapping: Mapping[str, str]) -> tuple[Sheet, Dataset | None]:
    """Read the folder that holds `paths`."""
    documents = _documents(paths)
    found = [(dataset, table) for dataset in DATASETS if (table := _find(dataset.files[0], documents))]
    if len(found) > 1:
        names = listing(dataset.name for dataset, _ in found)
        raise DermhouseError(f"{folder} holds several datasets: {names}. Give each one's own folder.")
    if found:
        dataset, table = found[0]
        return _read_dataset(dataset, table, documents, mapping), dataset
    tables = [path for path in documents if path.suffix.lower() in TABLE_SUFFIXES]
    tables = [path for path in tables if path.parent == folder] or tables
    if len(tables) > 1:
        names = listing(path.relative_to(folder) for path in tables)
        raise DermhouseError(f"{folder} holds several tables: {names}. Which lists the images? Give that file.")
    if tables:
        return read_file(tables[0], mapping)
    return _remapped(read_class_folders(folder, images_among(paths)), mapping), None


def _documents(paths: Sequence[str]) -> list[Path]:
    return sorted(Path(path) for path in paths if not path.lower().endswith(IMAGE_SUFFIXES))


def _find(file: MetadataFile, documents: Sequence[Path]) -> Table | None:
    """A dataset's table, under the first of its usual names that is there."""
    for pattern in file.names:
        named = [path for path in documents if path.match(pattern, case_sensitive=False)]
        tables = {path: table for path in named if file.describes(table := read_table(path, _EXPECTED))}
        for path, table in tables.items():
            if not all(filecmp.cmp(path, other, shallow=False) for other in tables if other != path):
                raise DermhouseError(f"{listing(tables)} differ. Which lists the images? Give that file.")
            return table
    return None


def _read_dataset(dataset: Dataset, main: Table, documents: Sequence[Path], mapping: Mapping[str, str]) -> Sheet:
    tables = [main]
    for file in dataset.files[1:]:
        if not (table := _find(file, documents)):
            raise DermhouseError(
                f"{main.origin} is part of {dataset.name}, which also needs {file.names[0]} with the columns "
                f"{', '.join(file.columns)}. Put it in the same folder."
            )
        tables.append(table)
    sheet = dataset.read(*tables)
    # Copies of a dataset differ in their optional columns.
    there = {
        field: source
        for field, source in sheet.fields.items()
        if not isinstance(source, str) or source in sheet.table.cells
    }
    return _remapped(replace(sheet, fields=there), mapping)


def _remapped(sheet: Sheet, mapping: Mapping[str, str]) -> Sheet:
    chosen = chosen_columns(sheet.table, mapping)
    outdated = {follower: "" for field in chosen for follower in _FOLLOWS.get(field, ())}
    fields = {**sheet.fields, **outdated, **chosen}
    return replace(sheet, fields={field: source for field, source in fields.items() if source})
