"""Cohorts and their vocabulary."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy import polars as pl

from dermhouse.errors import DermhouseError
lazy from dermhouse import ingest
lazy from dermhouse.warehouse import cohorts, groups, populations, results, store
lazy from dermhouse.warehouse.folder import column, records
lazy from dermhouse.warehouse.writer import Writer

from .base import Commands, PathLike, as_path, require_plain


@dataclass(frozen=True)
class Ingested:
    cohort: str
    added: int
    updated: int
    deleted: int
    n_images: int
    """Rows that the cohort now has."""
    n_files: int
    problems: list[str]
    """Why each row, value or file was left out."""
    unknown_labels: list[str]
    mapping: dict[str, str]
    """The column that each field was read from."""
    notes: list[str]


class Ingesting(Commands):
    def ingest(
        self,
        source: PathLike | Any,
        *,
        cohort: str | None = None,
        images: PathLike | None = None,
        mapping: Mapping[str, str] = frozendict(),
        replace: bool = False,
    ) -> Ingested:
        """Add or update a cohort from a dataset's folder, a table, or a Polars, pandas or Arrow data frame.

        Rows are updated by id. With `replace`, rows that the source no longer has are deleted.
        """
        table = as_table(source)
        with ExitStack() as held:
            # A source that cannot be read must not leave an empty warehouse behind.
            writer = held.enter_context(self._writing()) if self._folder.catalog.exists() else None
            with self._progress("Hashing images") as advance:
                read = ingest.read_cohort(
                    table,
                    name=cohort,
                    images=None if images is None else as_path(images),
                    mapping=mapping,
                    known_files=cohorts.known_files(writer.db) if writer else None,
                    progress=advance,
                )
            name = read.name
            require_plain("a cohort", name)

            writer = writer or held.enter_context(store.writing(self._folder, create=True))
            if populations.roles(writer.db).get(name) == "named":
                raise DermhouseError(f"{name!r} already names a population. Give the cohort another name with --as.")
            role = "source" if name == "source" else read.role
            cohorts.register(writer, name, role=role, dataset=read.dataset, synthetic=read.synthetic)
            changes = cohorts.merge_rows(writer, name, read.rows, read.extra_columns, replace=replace)
            origin = str(table.resolve()) if isinstance(table, Path) else ""
            again = None if replace else read.rows["image_id"]
            fields = {*read.mapping, *read.rows.columns}
            other_problems = cohorts.set_problems(
                writer, name, read.problems, stage="ingest", origin=origin, read_again=again, fields=fields
            )
            if other_problems or any(changes):
                settle_rows(writer)
            [sizes] = records(
                writer.db, "SELECT count(*) AS n_images, count(path) AS n_files FROM _rows WHERE cohort = ?", [name]
            )
            unknown = column(writer.db, "SELECT label FROM unknown_labels WHERE cohort = ?", [name])
        return Ingested(
            name,
            *changes,
            **sizes,
            problems=read.problems["reason"].to_list(),
            unknown_labels=unknown,
            mapping=read.mapping,
            notes=read.notes,
        )

    def vocabulary(self, *, use: PathLike | None = None, unknown: bool = False) -> pl.DataFrame:
        """The labels in use, or only the `unknown` ones. `use` is a table of overrides, in place of any earlier one."""
        if use is not None:
            overrides = ingest.read_vocabulary(as_path(use))
            with store.writing(self._folder, create=True) as writer:
                cohorts.set_overrides(writer, overrides)
                settle_rows(writer)
        with store.reading(self._folder) as db:
            return db.table("unknown_labels" if unknown else "vocabulary").pl()


def as_table(source: PathLike | Any) -> Path | pl.DataFrame:
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "__arrow_c_stream__"):
            raise DermhouseError(f"Got a {type(source).__name__}. Give a path, or a Polars, pandas or Arrow table.")
        return pl.DataFrame(source)
    if not as_path(source).exists():
        raise DermhouseError(f"There is no file or folder {source}.")
    return as_path(source)


def settle_rows(writer: Writer, *, erase: bool = False) -> None:
    """Commit changed rows or labels, with everything that follows from them."""
    cohorts.relabel(writer, ingest.resolve_labels)
    groups.regroup(writer)
    results.settle(writer, erase=erase)
