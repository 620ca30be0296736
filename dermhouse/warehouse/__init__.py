"""The only code that knows the folder's layout or writes to DuckDB."""
