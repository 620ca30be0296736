"""Print relations.md from the comments that a new warehouse holds."""

import duckdb

from dermhouse.warehouse import schema

HEAD = """# Relations

Written by `make docs` from the `COMMENT`s in the warehouse, which any DuckDB client can read with `duckdb_columns()`.
Names that start with an underscore are internal, and are left out here.
"""
DESCRIBED = """
    SELECT name, comment
    FROM (
        SELECT table_name AS name, comment FROM duckdb_tables()
        UNION ALL SELECT view_name, comment FROM duckdb_views() WHERE NOT internal
        UNION ALL SELECT function_name, comment FROM duckdb_functions() WHERE NOT internal
    )
    WHERE NOT starts_with(name, '_')
    ORDER BY name
"""
COLUMNS = "SELECT column_name, data_type, comment FROM duckdb_columns() WHERE table_name = ? ORDER BY column_index"


def page():
    with duckdb.connect() as db:
        schema.install(db, {})
        described = db.execute(DESCRIBED).fetchall()
        lines = [HEAD, " · ".join(f"[{name}](#{name})" for name, _ in described)]
        for name, comment in described:
            lines += [f"\n## {name}\n", comment]
            if columns := db.execute(COLUMNS, [name]).fetchall():
                lines += ["\n| Column | Type | Meaning |", "|---|---|---|"]
                lines += [f"| `{column}` | {kind} | {meaning} |" for column, kind, meaning in columns]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
