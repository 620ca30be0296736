"""What every reader returns: a table, and where in it each field is."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from dermhouse.ingest.tables import Table


@dataclass(frozen=True)
class Derived:
    """A field that is worked out, as text, rather than copied. The columns that it draws on stay in `extra`."""

    source: str
    text: pl.Expr


@dataclass(frozen=True)
class Sheet:
    """`fields` gives each field's column. The field `path` is a row's file as the source refers to it."""

    table: Table
    fields: Mapping[str, str | Derived]
    notes: tuple[str, ...] = ()


DERMOSCOPIC = Derived("(all dermoscopic)", pl.lit("dermoscopic"))
CLINICAL = Derived("(all clinical)", pl.lit("clinical"))
