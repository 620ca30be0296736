"""Running analysts' own SQL, which may read anything and change only what is theirs."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation, Statement, StatementType

from dermhouse.errors import DermhouseError

from . import schema, store
from .folder import Folder, column
lazy from .results import settle

READ_ONLY = 'on database "warehouse" which is attached in read-only mode'
WRITES_A_FILE = (StatementType.COPY, StatementType.EXPORT, StatementType.ATTACH)
BEFORE_ITS_NAME = ("TO", "ATTACH", "DATABASE", "EXISTS")
DEFINITIONS = """
    SELECT table_name, sql, comment FROM duckdb_tables() WHERE database_name = 'warehouse' AND schema_name = 'main'
    UNION ALL
    SELECT view_name, sql, comment FROM duckdb_views() WHERE database_name = 'warehouse' AND schema_name = 'main'
    UNION ALL
    SELECT table_name, sql, NULL FROM duckdb_indexes() WHERE database_name = 'warehouse' AND schema_name = 'main'
    UNION ALL
    SELECT function_name, macro_definition, comment FROM duckdb_functions() WHERE database_name = 'warehouse'
    ORDER BY ALL
"""


@contextmanager
def run(folder: Folder, script: str, parameters: object = None) -> Iterator[DuckDBPyRelation | None]:
    """Run statements and give the last one's rows, if it has any.

    They are tried read-only first, since only DuckDB can tell whether they write, and a query must need no lock.
    """
    with store.reading(folder) as db, explained(db):
        statements = db.extract_statements(script)
        if not statements:
            raise DermhouseError('The query is empty. Try: dermhouse sql "FROM probe_scores"')
        for statement in statements:
            _refuse_own_files(folder, statement)
        try:
            rows = _execute(db, statements, parameters)
        except duckdb.InvalidInputException as error:
            if READ_ONLY not in str(error):
                raise
            if _can_write_elsewhere(db):
                raise DermhouseError(
                    "The script stopped before it changed the warehouse, since it has another database open for "
                    "writing. Attach that one with (READ_ONLY), or run two scripts."
                ) from None
        else:
            yield rows
            return
    with store.writing(folder) as writer:
        before = _own_relations(writer.db)
        with explained(writer.db):
            rows = _execute(writer.db, statements, parameters)
            kept = None if rows is None else rows.to_arrow_table()
        _refuse_open_transaction(writer.db)
        writer.reconnect()
        if changed := sorted(_hidden_functions(writer.db) or _changed(writer.db, before)):
            raise DermhouseError(
                f"Nothing was changed: {', '.join(changed)} must stay as dermhouse has it. Use another name for a "
                "table, view or macro of your own, and `ingest` or `remove` to change a cohort."
            )
        settle(writer)  # a named population may select by one of their tables
        with explained(writer.db):
            yield None if kept is None else writer.db.from_arrow(kept)


def _execute(db: DuckDBPyConnection, statements: list[Statement], parameters: object) -> DuckDBPyRelation | None:
    for statement in statements[:-1]:
        db.execute(statement.query).fetchall()
    return db.sql(statements[-1].query, params=parameters)


def _can_write_elsewhere(db: DuckDBPyConnection) -> bool:
    """If so, a second run of the script could make a change there twice."""
    with db.cursor() as fresh:  # the failure may have aborted a transaction
        return bool(column(fresh, "FROM duckdb_databases() WHERE path IS NOT NULL AND NOT readonly"))


def _refuse_own_files(folder: Folder, statement: Statement) -> None:
    if statement.type not in WRITES_A_FILE:
        return
    words = [word for word in _words(statement.query) if word.upper() not in ("OR", "REPLACE", "IF", "NOT")]
    for before, word in pairwise(words):
        if before.upper() in BEFORE_ITS_NAME and word.upper() not in BEFORE_ITS_NAME:
            if not (name := re.fullmatch(r"""(?s)'(.*)'|"(.*)"|\$\w*\$(.*)\$\w*\$|([\w.]+)""", word)):
                raise DermhouseError(f"Write the file's name after {before.upper()} as plain text, in quotes.")
            text = name[name.lastindex or 0].replace("''", "'")
            folder.refuse_as_output(Path(re.sub(r"^(duckdb:|file:(//)?)", "", text)))


def _words(query: str) -> list[str]:
    """The tokens outside comments and inside no parentheses."""
    text, tokens = query.encode(), duckdb.tokenize(query)  # its positions count bytes
    words, depth = [], 0
    for (start, kind), (end, _) in pairwise([*tokens, (len(text), None)]):
        word = text[start:end].decode().strip()
        if kind != duckdb.token_type.comment and depth == 0:
            words.append(word)
        if kind == duckdb.token_type.operator:
            depth += word.count("(") - word.count(")")
    return words


def _refuse_open_transaction(db: DuckDBPyConnection) -> None:
    try:
        db.execute("BEGIN; ROLLBACK")
    except duckdb.TransactionException:
        raise DermhouseError("Nothing was changed: the script has a BEGIN and no COMMIT. End it with COMMIT.") from None


def _hidden_functions(db: DuckDBPyConnection) -> set[str]:
    """A macro named like one of DuckDB's functions would stand in for it in our views."""
    functions = db.execute("SELECT function_name, internal FROM system.main.duckdb_functions()").fetchall()
    built_in = {name for name, internal in functions if internal}
    return built_in & {name.lower() for name, internal in functions if not internal}


def _changed(db: DuckDBPyConnection, before: dict[str, list[object]]) -> set[str]:
    after = _own_relations(db)
    return {name for name in before.keys() | after.keys() if before.get(name) != after.get(name)}


def _own_relations(db: DuckDBPyConnection) -> dict[str, list[object]]:
    """The definitions of our relations, with a hash of each table's rows."""
    ours = schema.relations()
    state: dict[str, list[object]] = {}
    for name, *definition in db.execute(DEFINITIONS).fetchall():
        if name.lower() in ours:
            state.setdefault(name, []).append(definition)
    for name in ours.keys() & column(db, "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'"):
        state[name] += db.execute(f"SELECT count(*), sum(hash(row)) FROM {name} AS row").fetchall()
    return state


@contextmanager
def explained(db: DuckDBPyConnection) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        message = str(error)
        if wrong := re.search(r"Table with name \"?(\w+)\"? does not exist", message):
            # DuckDB would suggest one name only, and often one of its own system tables.
            with db.cursor() as fresh:
                names = column(fresh, "SELECT table_name FROM information_schema.tables")
            public = [name for name in names if not name.startswith("_")]
            near = difflib.get_close_matches(wrong[1].lower(), public, cutoff=0.5)
            hint = f"Did you mean {' or '.join(near)}?" if near else f"There are: {', '.join(sorted(public))}."
            message = f"There is no table or view {wrong[1]}. {hint}"
        raise DermhouseError(message) from error
