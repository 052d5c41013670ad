"""A CSV, TSV, Parquet or Excel file as named columns. The header is the row that holds a column we were told of."""

import csv
import io
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from simcore.errors import InputError, unknown_name

MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 1_000_000, 2_000, 20_000_000
MOST_BYTES, MOST_WORKBOOK_BYTES = 300 * 10**6, 50 * 10**6
HEADER_ROWS = 100  # in which the header is sought
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


class Sheet(NamedTuple):
    names: list[str]  # as the file has them; some may be empty or repeated
    cells: pl.DataFrame  # text, unless the format has types
    first_row: int  # the number that an editor shows for the first row of cells
    separator: str = ""
    notes: tuple[str, ...] = ()

    def find(self, name: str) -> int:
        """An exact match, or else one that differs in case."""
        found = [i for i, own in enumerate(self.names) if own == name.strip()]
        found = found or [i for i, own in enumerate(self.names) if _key(own) == _key(name)]
        if not found:
            raise InputError(unknown_name("column", name, filter(None, self.names)))
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {name!r}; rename all but one")
        return found[0]


def _key(name: object) -> str:
    return " ".join(str(name).split()).strip('"').casefold()


def _check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"it has {rows:,} rows and {columns:,} columns; the limits are {MOST_ROWS:,} rows, {MOST_COLUMNS:,} "
            f"columns and {MOST_CELLS:,} cells. Take a random sample of its rows"
        )


def _header_score(row: Sequence[object], known: str) -> tuple[bool, int]:
    """A title or a note may hold the word too, but a header is wider."""
    keys = [key for key in map(_key, row) if key]
    return _key(known) in keys, len(keys)


def _names(row: Iterable[object]) -> list[str]:
    return [str(name).strip().strip('"').strip() for name in row]


def _read_text(path: Path, known: str) -> Sheet:
    decoded = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise InputError("it is not text in a known encoding; save it as CSV in UTF-8, Parquet or xlsx")
    lines = io.StringIO(text.removeprefix("\ufeff"), newline=None)
    del decoded, text
    head, rows = list(itertools.islice(lines, HEADER_ROWS)), []
    for separator in SEPARATORS:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows += [(row, separator, reader.line_num) for row in reader]
    if not rows:
        raise InputError("it is empty")
    header, separator, used = max(rows, key=lambda each: _header_score(each[0], known))
    body = ("".join(head[used:]) + lines.read()).encode()
    lines.close()
    _check_size(body.count(b"\n"), len(header))
    # One column more than the header has, to catch rows that are too long.
    names = [*_names(header), ""]
    ruler = separator.join(map(str, range(len(names)))).encode() + b"\n"
    cells = pl.read_csv(ruler + body, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    if (surplus := cells[:, -1].str.strip_chars().fill_null("") != "").any():
        row = used + 1 + surplus.arg_true()[0]
        raise InputError(f"row {row} has more fields than the header; is {separator!r} also used inside values?")
    return Sheet(names, cells, used + 1, separator)


def _read_workbook(path: Path, known: str) -> Sheet:
    with CalamineWorkbook.from_path(path) as book:
        grids = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in book.sheet_names
        }
    scores = {name: [_header_score(row, known) for row in grid[:HEADER_ROWS]] for name, grid in grids.items() if grid}
    if not scores:
        raise InputError("it is empty")
    chosen = max(scores, key=lambda name: max(scores[name]))
    grid, header = grids[chosen], scores[chosen].index(max(scores[chosen]))
    _check_size(len(grid), len(grid[0]))
    columns = {str(i): [str(row[i]) for row in grid[header + 1 :]] for i in range(len(grid[0]))}
    notes = (f"Read the sheet {chosen!r}, of {len(scores)}.",) * (len(scores) > 1)
    return Sheet(
        _names(grid[header]), pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), header + 2, notes=notes
    )


def _read_parquet(path: Path) -> Sheet:
    with path.open("rb") as file:
        metadata = pq.read_metadata(file)
        _check_size(metadata.num_rows, metadata.num_columns)
        file.seek(0)
        cells = pl.read_parquet(file)
    return Sheet(_names(cells.columns), cells.rename({name: str(i) for i, name in enumerate(cells.columns)}), 1)


def read_sheet(path: Path, known: str) -> Sheet:
    if not path.is_file():
        raise InputError("there is no such file")
    suffix = path.suffix.lower()
    if (size := path.stat().st_size) > (limit := MOST_WORKBOOK_BYTES if suffix in WORKBOOKS else MOST_BYTES):
        raise InputError(
            f"it has {size / 1e6:,.0f} MB; the limit is {limit / 1e6:.0f} MB. Take a random sample of its rows"
        )
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        return _read_workbook(path, known) if suffix in WORKBOOKS else _read_text(path, known)
    except (pl.exceptions.PolarsError, pa.ArrowException, CalamineError, csv.Error) as error:
        raise InputError(f"it cannot be read as a table: {str(error).splitlines()[0]}") from None
