"""What the cells of a sheet mean: numbers as people write them, class names, and missing values."""

import numpy as np
import polars as pl

from simcore.errors import InputError
from simcore.kernels.jit import Array
from simcore.tables.arrays import LARGEST_VALUE
from simcore.tables.files import Sheet

NO_NAME = ["", "na", "n/a", "#n/a", "nan", "null", "?"]
NO_NUMBER = [*NO_NAME, "none", "<na>", "missing", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!"]
_GROUPED = r"^[+-]?([1-9]\d{{0,2}}([{group} \u00a0\u202f'’]\d{{3}})+|\d*)([{decimal}]\d*)?([eE][+-]?\d+)?$"


def trimmed(column: pl.Series) -> pl.Series:
    return column.cast(pl.String).str.strip_chars().str.strip_chars('"').str.strip_chars()


def _without(column: pl.Series, blanks: list[str]) -> pl.Series:
    return column.set(column.str.to_lowercase().is_in(blanks).fill_null(False), None)


def names_in(column: pl.Series) -> pl.Series:
    """Classes or groups. A spreadsheet's 1.0 is the 1 that its user typed."""
    return _without(trimmed(column).str.replace(r"^(-?\d+)[.,]0{1,2}$", "$1"), NO_NAME)


def _parse(text: pl.Series, decimal: str) -> pl.Series:
    pattern = _GROUPED.format(decimal=decimal, group="," if decimal == "." else ".")
    digits = text.str.replace_all(f"[^0-9eE+{decimal}-]", "").str.replace(",", ".", literal=True)
    return digits.set(~text.str.contains(pattern).fill_null(False), None).cast(pl.Float64, strict=False)


def _decimal_mark(texts: list[pl.Series], separator: str) -> str:
    """One for the whole table, since 1,234 alone could be either."""
    only: dict[str, str] = {}
    doubtful = None
    for text in texts if any(text.str.contains(r"^[^a-df-zA-DF-Z]*,\d").any() for text in texts) else []:
        point, comma = _parse(text, "."), _parse(text, ",")
        for mark, own, other in ((".", point, comma), (",", comma, point)):
            if len(sure := text.filter(own.is_not_null() & other.is_null())):
                only.setdefault(mark, sure[0])
        doubtful = doubtful or text.filter(point != comma).first()
    if len(only) == 2:
        raise InputError(f"it has both decimal points ({only['.']}) and decimal commas ({only[',']}); use one kind")
    if doubtful and not only and separator != ";":
        raise InputError(f"{doubtful!r} may have a decimal comma or a thousands separator; save it with neither")
    return next(iter(only), "," if doubtful else ".")


def numbers_in(sheet: Sheet, columns: list[int], rows: Array) -> dict[int, Array | None]:
    """Each column's numbers, with NaN where one is missing, or None for a column of text. `rows` number the cells."""
    found: dict[int, Array | None] = {}
    texts = {}
    for i in columns:
        column = sheet.cells[:, i]
        if column.dtype.is_nested() or column.dtype == pl.Binary:
            found[i] = None
        elif column.dtype.is_numeric() or column.dtype == pl.Boolean:
            found[i] = column.cast(pl.Float64).to_numpy()
        else:
            texts[i] = column if column.dtype == pl.String else column.cast(pl.String)
    plain = {i: text.cast(pl.Float64, strict=False) for i, text in texts.items()}
    if any(plain[i].null_count() > text.null_count() and text.str.contains(",").any() for i, text in texts.items()):
        mark = _decimal_mark(
            [_without(trimmed(text), NO_NUMBER).str.replace("−", "-") for text in texts.values()], sheet.separator
        )
    else:
        mark = "."
    for i, text in texts.items():
        sound = mark == "." and plain[i].null_count() == text.null_count()
        found[i] = plain[i].to_numpy() if sound else _as_written(text, mark, sheet.names[i], rows)
    for i, values in found.items():
        if values is not None and (huge := np.abs(values) > LARGEST_VALUE).any():
            raise InputError(
                f"column {sheet.names[i]!r} holds {values[huge][0]:g} in row {rows[huge][0]}, which is too large"
            )
    return {i: found[i] for i in columns}


def _as_written(column: pl.Series, mark: str, name: str, rows: Array) -> Array | None:
    text = _without(trimmed(column), NO_NUMBER).str.replace("−", "-")
    text = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    numbers = _parse(text, mark)
    wrong = text.is_not_null() & numbers.is_null()
    # Numbers with units are a feature that must not be lost; words are not.
    if text.str.contains(r"^[^\p{L}\d]*\d[\d.,\s]*[^\d]{0,4}$").sum() + numbers.count() < (text.count() + 1) / 2:
        return None if text.count() else numbers.to_numpy()
    if wrong.any():
        first = wrong.arg_true()[0]
        raise InputError(
            f"column {name!r} holds {column[first]!r} in row {rows[first]}, which is not a number; "
            "fix it, or ignore the column"
        )
    return numbers.to_numpy()
