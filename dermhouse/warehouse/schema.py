"""Creates the relations that the files in `sql/` define, with the comments at their heads."""

import csv
import glob
import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

from duckdb import DuckDBPyConnection

SQL = Path(__file__).parents[1] / "sql"


@dataclass(frozen=True)
class Relation:
    name: str
    folder: str
    """tables, facts (views over Parquet files), views, internal (views) or macros."""
    about: str
    columns: Mapping[str, str]
    """What its columns mean, where `columns.csv` does not say."""
    sql: str

    @property
    def kind(self) -> str:
        if self.folder == "macros":
            return "MACRO TABLE" if " AS TABLE" in self.sql else "MACRO"
        return "TABLE" if self.folder == "tables" else "VIEW"


@cache
def relations() -> dict[str, Relation]:
    """Every relation, each after those that it reads."""
    found = {path.stem: _parse(path) for path in sorted(SQL.glob("*/*.sql"))}
    reads = {
        name: sorted(found.keys() & set(re.findall(r"(?<=FROM |JOIN )\w+|\w+(?=\()|(?<=\(')\w+", r.sql)) - {name})
        for name, r in found.items()
    }
    return {name: found[name] for name in TopologicalSorter(reads).static_order()}


def _parse(path: Path) -> Relation:
    head, start, body = path.read_text(encoding="utf-8").partition("\nCREATE ")
    about, _, columns = re.sub(r"(?m)^-- ?", "", head).partition("\n\n")
    meanings = dict(line.split(": ", 1) for line in columns.splitlines())
    return Relation(path.stem, path.parent.name, about.replace("\n", " "), meanings, start + body)


@cache
def digest() -> str:
    """Changes with any definition, so that a newer release renews the views."""
    return hashlib.sha256(repr([relations(), _glossary()]).encode()).hexdigest()


@cache
def _glossary() -> dict[str, str]:
    return {row[0]: row[1] for row in csv.reader((SQL / "columns.csv").read_text("utf-8").splitlines())}


def literal(text: str | Path) -> str:
    """For the statements that take no parameters: ATTACH, COMMENT and CREATE VIEW."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(*parts: str) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts)


def install(db: DuckDBPyConnection, files: Mapping[str, list[Path]]) -> None:
    """Create what is missing and renew every view. `files` has the Parquet files of each fact relation."""
    for relation in relations().values():
        db.execute(_over_files(relation, files.get(relation.name, [])) if relation.folder == "facts" else relation.sql)
    _comment(db, relations().values())


def point(db: DuckDBPyConnection, name: str, files: list[Path]) -> None:
    """Have one fact relation read these files."""
    db.execute(_over_files(relations()[name], files))
    _comment(db, [relations()[name]])


def _over_files(relation: Relation, files: list[Path]) -> str:
    """With no file there is no Parquet schema to read, so the view's columns and types come from its definition."""
    columns = re.findall(r"(?m)^    (\w+) (.+?),?$", relation.sql)
    selected = ", ".join(
        f"{identifier(name) if files else 'NULL'}::{kind} AS {identifier(name)}" for name, kind in columns
    )
    # A folder's name may look like a glob or a Hive partition.
    paths = ", ".join(literal(glob.escape(str(path))) for path in files)
    # DuckDB holds the side of a join that it takes for the smaller in memory, which must never be the vectors.
    size = f", explicit_cardinality = {10**10}" if relation.name == "_vectors" else ""
    source = f"FROM read_parquet([{paths}], hive_partitioning = false{size})" if files else "WHERE false"
    return f"CREATE OR REPLACE VIEW {relation.name} AS SELECT {selected} {source}"


def _comment(db: DuckDBPyConnection, commented: Iterable[Relation]) -> None:
    statements = []
    for relation in commented:
        statements.append(f"COMMENT ON {relation.kind} {relation.name} IS {literal(relation.about)}")
        if relation.folder != "macros":
            meanings = _glossary() | dict(relation.columns)
            statements += [
                f"COMMENT ON COLUMN {identifier(relation.name, column)} IS {literal(meanings[column])}"
                for column in db.table(relation.name).columns
            ]
    db.execute(";".join(statements))
