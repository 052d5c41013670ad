"""Tables as files."""

from pathlib import Path

import polars as pl

from simcore.errors import InputError


def check_table_path(path: Path, study: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path} must end in .csv or .parquet")
    if not path.parent.is_dir():
        raise InputError(f"there is no folder {path.parent}")
    if path.resolve().is_relative_to((study / "results").resolve()):
        raise InputError(f"a file in {study / 'results'} would be read as part of the results; save it elsewhere")


def write_table(table: pl.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        if path.suffix.lower() == ".parquet":
            table.write_parquet(file)
        else:  # a spreadsheet would run text that starts like a formula
            table.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")).write_csv(file)
