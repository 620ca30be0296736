"""Running analysts' own SQL, which may read anything and change only what is theirs."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation, StatementType

from dermhouse.errors import DermhouseError

from . import schema, store
from .folder import Folder, column
lazy from .results import settle

CHANGES_THE_CATALOG = (
    StatementType.CREATE,
    StatementType.CREATE_FUNC,
    StatementType.INSERT,
    StatementType.UPDATE,
    StatementType.DELETE,
    StatementType.MERGE_INTO,
    StatementType.ALTER,
    StatementType.DROP,
)
DEFINITIONS = """
    SELECT table_name, sql, comment FROM duckdb_tables() WHERE database_name = 'warehouse' AND schema_name = 'main'
    UNION ALL
    SELECT view_name, sql, comment FROM duckdb_views() WHERE database_name = 'warehouse' AND schema_name = 'main'
    UNION ALL
    SELECT function_name, macro_definition, comment FROM duckdb_functions() WHERE database_name = 'warehouse'
"""


@contextmanager
def run(folder: Folder, script: str, parameters: object = None) -> Iterator[DuckDBPyRelation | None]:
    """Run statements and give the last one's rows, if it has any. They are tried read-only first if they might be."""
    with store.reading(folder) as db, explained(db):
        statements = db.extract_statements(script)
        if not statements:
            raise DermhouseError('The query is empty. Try: dermhouse sql "FROM probe_scores"')
        for statement in statements:
            _refuse_own_files(folder, statement)
        if not any(map(_changes_the_catalog, statements)):
            yield _execute(db, statements, parameters)
            return
    with store.writing(folder) as writer, explained(writer.db):
        before = _own_relations(writer.db)
        rows = _execute(writer.db, statements, parameters)
        kept = None if rows is None else rows.to_arrow_table()
        _start_afresh(writer.db)
        after = _own_relations(writer.db)
        if changed := sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name)):
            raise DermhouseError(
                f"Nothing was changed: {', '.join(changed)} must stay as dermhouse has it. Use another name for a "
                "table, view or macro of your own, and `ingest` or `remove` to change a cohort."
            )
        settle(writer)  # a named population may select by one of their tables
        yield None if kept is None else writer.db.from_arrow(kept)


def _execute(db: DuckDBPyConnection, statements: list[duckdb.Statement], parameters: object) -> DuckDBPyRelation | None:
    for statement in statements[:-1]:
        db.execute(statement)
    return db.sql(statements[-1].query, params=parameters)


def _changes_the_catalog(statement: duckdb.Statement) -> bool:
    if statement.type == StatementType.COPY:
        return bool(re.match(r"(?is)\s*COPY\s+[^(\s]+\s*(\([^()]*\))?\s*FROM\b", statement.query))
    # A PIVOT starts by making a temporary type, and temporary objects need no lock.
    temporary = re.match(r"(?is)\s*(CREATE\s+(OR\s+REPLACE\s+)?TEMP|PIVOT|FROM|SELECT|$)", statement.query)
    return statement.type in CHANGES_THE_CATALOG and not temporary


def _refuse_own_files(folder: Folder, statement: duckdb.Statement) -> None:
    if statement.type in (StatementType.COPY, StatementType.EXPORT, StatementType.ATTACH):
        for text in re.findall(
            r"""(?i)\b(?:TO|DATABASE|ATTACH|EXISTS)\s+('(?:[^']|'')*'|"[^"]*"|[\w./]+)""", statement.query
        ):
            folder.refuse_as_output(Path(text.strip("'\"").replace("''", "'")))


def _start_afresh(db: DuckDBPyConnection) -> None:
    """Undo what the script did to the session, so that the checks that follow see the warehouse and nothing else."""
    db.execute("USE warehouse.main")
    for kind, names in {"TABLE": "table_name FROM duckdb_tables()", "VIEW": "view_name FROM duckdb_views()"}.items():
        for name in column(db, f"SELECT {names} WHERE temporary AND NOT internal"):
            db.execute(f"DROP {kind} {schema.identifier('temp', name)}")


def _own_relations(db: DuckDBPyConnection) -> dict[str, object]:
    """The definition of each of our relations with a hash of its rows, and any macro that hides a function of DuckDB's."""
    ours = schema.relations()
    built_in = set(column(db, "SELECT function_name FROM duckdb_functions() WHERE internal"))
    macros = set(column(db, "SELECT lower(function_name) FROM duckdb_functions() WHERE NOT internal"))
    state: dict[str, object] = dict.fromkeys(macros & built_in, "hidden")
    for name, *definition in db.execute(DEFINITIONS).fetchall():
        if name in ours:
            hashed = f"SELECT count(*), sum(hash(row)) FROM {name} AS row"
            state[name] = (definition, ours[name].kind == "TABLE" and db.execute(hashed).fetchall())
    return state


@contextmanager
def explained(db: DuckDBPyConnection) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        message = str(error)
        if wrong := re.search(r"Table with name \"?(\w+)\"? does not exist", message):
            # DuckDB would suggest one name only, and often one of its own system tables.
            public = column(
                db, "SELECT table_name FROM information_schema.tables WHERE table_name NOT LIKE '\\_%' ESCAPE '\\'"
            )
            near = difflib.get_close_matches(wrong[1].lower(), public, cutoff=0.5)
            hint = f"Did you mean {' or '.join(near)}?" if near else f"There are: {', '.join(sorted(public))}."
            message = f"There is no table or view {wrong[1]}. {hint}"
        raise DermhouseError(message) from None
