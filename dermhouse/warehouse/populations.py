"""Roles, named populations, and the rows that analyses take."""

from collections.abc import Sequence

import duckdb
from duckdb import DuckDBPyConnection

from dermhouse.errors import DermhouseError

from .folder import column
from .writer import Writer


def roles(db: DuckDBPyConnection) -> dict[str, str | None]:
    """Each population's role. A named population is there even while it has no rows."""
    query = "SELECT population, role FROM _population_cohorts UNION SELECT population, 'named' FROM _named ORDER BY ALL"
    return dict(db.execute(query).fetchall())


def assign_role(writer: Writer, role: str, cohorts: Sequence[str]) -> None:
    """Give the role to these cohorts alone. A cohort named source keeps that role, as its population has that name."""
    if "source" in cohorts and role != "source":
        raise DermhouseError(f"The cohort named source cannot have the role {role}. Ingest it under another name.")
    writer.db.execute(
        """
        UPDATE cohorts SET role = if(list_contains($cohorts, cohort), $role, NULL)
        WHERE (list_contains($cohorts, cohort) OR role = $role) AND cohort <> 'source'
        """,
        {"role": role, "cohorts": list(cohorts)},
    )


def define(writer: Writer, name: str, predicate: str) -> None:
    db = writer.db
    if name == "source" or name in column(db, "SELECT cohort FROM cohorts"):
        raise DermhouseError(f"{name!r} already names a cohort or the source. Give the population another name.")
    try:
        if not len(images_where(db, predicate)):
            raise DermhouseError(f"No image meets the condition {predicate}. Try it with `dermhouse sql` on images.")
    except duckdb.Error as error:
        raise DermhouseError(f"--where must be a condition on the columns of images. {error}") from None
    db.execute("DELETE FROM _named WHERE population = ?", [name])
    db.execute("INSERT INTO _named VALUES (?, ?)", [name, predicate])


def refill(writer: Writer) -> None:
    """Select the named populations' rows again."""
    db = writer.db
    db.execute("DELETE FROM _named_rows")
    for name, predicate in db.execute("FROM _named").fetchall():
        try:
            chosen = images_where(db, predicate).select(duckdb.ConstantExpression(name), "cohort", "image_id")
            rows = chosen.to_arrow_table()
        except duckdb.ProgrammingError, duckdb.DataError, duckdb.IOException:
            # Its condition no longer holds up, say for a table or a file of the analyst's that is gone. That must not
            # stop an ingest or an erasure: the population is left empty, and `analyze` says so.
            continue
        db.from_arrow(rows).insert_into("_named_rows")


def images_where(db: DuckDBPyConnection, predicate: str) -> duckdb.DuckDBPyRelation:
    """Parsed as one expression, so that it cannot be a statement."""
    return db.table("images").filter(duckdb.SQLExpression(predicate))
