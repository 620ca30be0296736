"""CSV, TSV, Excel and Parquet files as tables of text, each row under the number that a spreadsheet shows."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched, islice
from pathlib import Path

import polars as pl
lazy import fastexcel

from dermhouse.errors import DermhouseError
from dermhouse.ingest.spelling import fold, listing

ROW = "\0row"  # a name that no column of the user's has
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES)
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_TEXT_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
HEADER_WITHIN = 30  # rows, which leaves room for a title and a few remarks

type Records = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class Table:
    """Every cell is text without surrounding spaces, or null. Blank rows are gone, and `ROW` numbers the others."""

    origin: str
    cells: pl.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [name for name in self.cells.columns if name != ROW]


def column(name: str) -> pl.Expr:
    """A user's column. `pl.col` would take the names `*` and `^...$` for patterns."""
    return pl.col(f"^{pl.escape_regex(name)}$")


def read_table(source: Path | pl.DataFrame, expected: Collection[str]) -> Table:
    """Read a table whose header is the early row with the most `expected` column names."""
    if isinstance(source, pl.DataFrame):
        return _read_typed("the table", source.lazy())
    suffix = source.suffix.lower()
    with reading(source):
        if suffix in PARQUET_SUFFIXES:
            return _read_typed(str(source), pl.scan_parquet(source, glob=False))
        if suffix in WORKBOOK_SUFFIXES:
            _check_limit(source, source.stat().st_size, MAX_WORKBOOK_BYTES, "bytes")
            return _read_workbook(source, expected)
        _check_limit(source, source.stat().st_size, MAX_TEXT_BYTES, "bytes")
        with open_delimited(source, expected) as (header, records):
            return _tidy(str(source), _collect(source, header, records))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the ways in which a file cannot be read into messages."""
    try:
        yield
    except UnicodeDecodeError:
        raise DermhouseError(
            f"{path} is not UTF-8 text: it is in another encoding, such as UTF-16 or Windows-1252, or is no table. "
            "Save it as 'CSV UTF-8' or as an .xlsx workbook."
        ) from None
    except OSError as error:
        raise DermhouseError(f"Cannot read {path}: {error.strerror or error}. Check the path and the file.") from None
    except pl.exceptions.PolarsError as error:
        raise DermhouseError(f"Cannot read {path}: {str(error).splitlines()[0]}. Export it again.") from None


@contextmanager
def open_delimited(path: Path, expected: Collection[str]) -> Iterator[tuple[list[str], Records]]:
    """The column names of a text table, and its numbered records. The separator is the one that yields a header."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = [line for _ in range(HEADER_WITHIN) if (line := file.readline(2**22))]
        try:
            found = {mark: _find_header(csv.reader(lines, delimiter=mark), expected) for mark in ",;\t|"}
        except csv.Error:
            raise DermhouseError(f"{path} is not a table. Give a CSV, TSV, Excel or Parquet file.") from None
        separator = max(found, key=lambda mark: found[mark][0])
        file.seek(0)
        records = _records(path, file, separator)
        _, header = next(islice(records, found[separator][1], None), (0, []))
        yield _column_names(header), records


def _records(path: Path, lines: Iterable[str], separator: str) -> Records:
    number = 0
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        for number, record in enumerate(reader, 1):
            yield number, record
    except csv.Error as error:
        raise DermhouseError(
            f"{path}, row {number + 1}: {error}. Look there for a quotation mark that is not closed or not doubled."
        ) from None


def _find_header(rows: Iterable[Sequence[str | None]], expected: Collection[str]) -> tuple[tuple[int, int], int]:
    """The best row's merit (expected names, then filled cells) and position."""
    wanted = set(map(fold, expected))
    filled = [[fold(cell) for cell in row if cell] for row in rows]
    merits = [(len(wanted.intersection(cells)), len(cells)) for cells in filled] or [(0, 0)]
    return max(merits), merits.index(max(merits))


def _column_names(header: Sequence[str | None]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = " ".join((cell or "").split()) or f"column {position}"
        while name in names:
            name += f" ({position})"
        names[name] = None
    return list(names)


def _collect(path: Path, header: list[str], records: Records) -> pl.DataFrame:
    width = len(header)
    _check_limit(path, width, MAX_COLUMNS, "columns")
    schema = {ROW: pl.Int64} | dict.fromkeys(header, pl.String)
    frames = [pl.DataFrame(schema=schema)]
    for batch in batched(records, 20_000, strict=False):
        for number, record in batch:
            if len(record) != width:
                if any(cell.strip() for cell in record[width:]):
                    raise DermhouseError(
                        f"{path}, row {number}: {len(record)} cells under {width} column names. "
                        "Put quotation marks around any value that holds the separator, or name the extra column."
                    )
                record[:] = (record + [""] * width)[:width]
        numbers, rows = zip(*batch, strict=True)
        _check_limit(path, numbers[-1] - 1, MAX_ROWS, "rows")
        frames.append(pl.DataFrame([numbers, *zip(*rows, strict=True)], schema=schema, orient="col"))
    return pl.concat(frames)


def _read_workbook(path: Path, expected: Collection[str]) -> Table:
    try:
        book = fastexcel.read_excel(path)
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise DermhouseError(
            f"Cannot read {path} as a workbook: {str(error).splitlines()[0]}. Save it again, without a password."
        ) from None
    found = {name: _find_header(sheet.head(HEADER_WITHIN).rows(), expected) for name, sheet in sheets.items()}
    name = max(found, key=lambda name: found[name][0][0])
    sheet, position = sheets.pop(name), found[name][1]
    if sheet.height:
        sheet.columns = _column_names(sheet.row(position))
    others = [other for other, cells in sheets.items() if cells.height]
    notes = [f"Only the sheet '{name}' of {path.name} was read, not {listing(others)}."] if others else []
    return _tidy(str(path), _numbered(sheet).slice(position + 1), *notes)


def _read_typed(origin: str, scan: pl.LazyFrame) -> Table:
    schema = scan.collect_schema()
    _check_limit(origin, scan.select(pl.len()).collect().item(), MAX_ROWS, "rows")
    _check_limit(origin, len(schema), MAX_COLUMNS, "columns")
    vectors = [name for name, kind in schema.items() if isinstance(kind, pl.List | pl.Array) and kind.inner.is_float()]
    frame = scan.select(pl.nth([at for at, name in enumerate(schema) if name not in vectors])).collect()
    cells = pl.DataFrame(dict(zip(_column_names(frame.columns), map(text_of, frame), strict=True)))
    notes = [f"The vectors in {listing(vectors)} were not read. Add them with import-embeddings."] if vectors else []
    return _tidy(origin, _numbered(cells), *notes)


def text_of(values: pl.Series) -> pl.Series:
    """Values of any type as a person would write them, and nested ones as JSON."""
    if values.dtype.is_float():  # pandas turns whole numbers into floats as soon as one is missing
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype.is_nested():
        encoded = values.alias("v").to_frame().to_struct().struct.json_encode()
        return encoded.str.strip_prefix('{"v":').str.strip_suffix("}").replace("null", None)
    if values.dtype == pl.Binary:  # Parquet's JSON arrives as bytes, and so do its UUIDs, which are not text
        try:
            return values.cast(pl.String)
        except pl.exceptions.ComputeError:
            return values.bin.encode("hex")
    if values.dtype == pl.Duration:
        return values.dt.to_string()
    return values.cast(pl.String)


def _numbered(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.int_range(1, frame.height + 1, dtype=pl.Int64, eager=True).alias(ROW))


def _tidy(origin: str, cells: pl.DataFrame, *notes: str) -> Table:
    names = [name for name in cells.columns if name != ROW]
    if not names:
        raise DermhouseError(f"{origin} is empty. It needs a row of column names, and rows under it.")
    stripped = pl.exclude(ROW).str.strip_chars()
    cells = cells.with_columns(pl.when(stripped != "").then(stripped))
    blank = pl.all_horizontal(pl.exclude(ROW).is_null())
    # Files that were pasted end to end repeat their header.
    header = pl.all_horizontal(column(name).eq_missing(name) for name in names)
    return Table(origin, cells.filter(~blank, ~header), notes)


def _check_limit(path: Path | str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise DermhouseError(f"{path} has more than {limit:,} {unit}, which is the limit. Split it into smaller files.")
