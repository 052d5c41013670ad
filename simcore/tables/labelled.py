"""A user's table as features, classes and groups. Whatever is left out, or kept together, gets a note."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from simcore.errors import InputError
from simcore.kernels.jit import Array
from simcore.tables.files import Sheet, read_sheet
from simcore.tables.values import names_in, numbers_in, trimmed

MOST_DROPPED = 0.2  # of the rows
MOST_CLASSES = 100
_ID_NAME = re.compile(r"(?i:^(|#|row|no\.?|nr|unnamed: 0|__index_level_0__)$|(^|[\W_])(id|idx|index)$)|[a-z](Id|ID)$")


@dataclass(frozen=True)
class LabelledTable:
    """Rows are in the file's order."""

    features: Array
    labels: Array  # positions among the classes
    classes: list[str]
    feature_names: list[str]
    groups: Array | None
    notes: list[str]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:10])) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _filled(sheet: Sheet) -> tuple[Sheet, Array]:
    """Without its empty rows; and the numbers of the others."""
    filled = pl.repeat(False, len(sheet.cells), eager=True)
    for column in sheet.cells:
        if not filled.all():
            filled |= (trimmed(column) != "").fill_null(False) if column.dtype == pl.String else column.is_not_null()
    if not filled.any():
        raise InputError("it has no rows below its header")
    return sheet._replace(cells=sheet.cells.filter(filled)), sheet.first_row + np.flatnonzero(filled.to_numpy())


def _is_row_id(name: str, values: Array) -> bool:
    values = np.sort(values[~np.isnan(values)])
    if (values != np.round(values)).any() or not (steps := np.diff(values)).all():
        return False
    return bool(_ID_NAME.search(name)) or (len(values) >= 20 and np.mean(steps == 1) > 0.8)


def _complete_rows(missing: dict[str, Array], rows: Array, notes: list[str]) -> Array:
    lacking = np.logical_or.reduce(list(missing.values()))
    if lacking.any():
        worst = sorted((name for name in missing if missing[name].any()), key=lambda name: -missing[name].sum())
        found = f"{lacking.sum():,} of {len(rows):,} rows have missing values, in {_listed(worst)}"
        if lacking.mean() > MOST_DROPPED:
            raise InputError(f"{found}. That is too many to drop; fill them in, or ignore those columns")
        notes.append(f"{found} (first in row {rows[lacking][0]}). They are dropped.")
    return ~lacking


def _codes(names: Array) -> tuple[list[str], Array]:
    """Classes that are all numbers are sorted as numbers."""
    distinct, codes = np.unique(names, return_inverse=True)
    order = np.argsort(pl.Series(distinct).cast(pl.Float64, strict=False).fill_null(np.inf).to_numpy(), kind="stable")
    return distinct[order].tolist(), np.argsort(order)[codes]


def _splittable_rows(names: Array, groups: Array | None, label: str, notes: list[str]) -> Array:
    classes, labels = _codes(names)
    units = labels if groups is None else np.unique(np.column_stack([labels, groups]), axis=0)[:, 0]
    small, unit = np.bincount(units) < 2, "row" if groups is None else "group"
    if len(classes) > MOST_CLASSES:
        raise InputError(f"{label!r} has {len(classes):,} different values; the limit is {MOST_CLASSES} classes")
    if len(classes) < 2:
        raise InputError(f"{label!r} has only one class, {classes[0]!r}; two or more are needed")
    if small.any():
        found = f"A class with only one {unit} is too small to split: {_listed(np.array(classes)[small].tolist())}"
        if small[labels].mean() > MOST_DROPPED or (~small).sum() < 2:
            raise InputError(f"{found}. Too little is left without it")
        notes.append(f"{found}. Dropped {small[labels].sum()} row(s).")
    if len({name.casefold() for name in classes}) < len(classes):
        alike = [name for name in classes if sum(name.casefold() == other.casefold() for other in classes) > 1]
        notes.append(f"These classes differ only in case, and are kept apart: {_listed(alike)}.")
    return ~small[labels]


def read_labelled(
    path: Path, label: str, ignore: Sequence[str] = (), groups: str | None = None, keep: Sequence[str] = ()
) -> LabelledTable:
    """`keep` names columns that are features although they look like row ids."""
    with _naming(path):
        sheet = read_sheet(path, label)
        named = [sheet.find(name) for name in ([label] if groups is None else [label, groups])]
        if len(set(named)) < len(named):
            raise InputError("the label column cannot also give the groups")
        skipped, kept = {*named, *map(sheet.find, ignore)}, set(map(sheet.find, keep))
        (sheet, rows), notes = _filled(sheet), list(sheet.notes)
        titles = [name or f"column {i + 1}" for i, name in enumerate(sheet.names)]
        features: dict[int, Array] = {}
        left_out: dict[str, list[str]] = {"text": [], "empty": [], "a row id": [], "constant": []}
        for i, values in numbers_in(sheet, [i for i in range(len(titles)) if i not in skipped], rows).items():
            if values is None:
                left_out["text"].append(titles[i])
            elif np.isnan(values).all():
                left_out["empty"] += [titles[i]] * bool(sheet.names[i])
            elif np.nanmin(values) == np.nanmax(values):
                left_out["constant"].append(titles[i])
            elif i not in kept and _is_row_id(sheet.names[i], values):
                left_out["a row id"].append(titles[i])
            else:
                features[i] = values
        for kind, columns in left_out.items():
            advice = {"text": " Code it as numbers to use it.", "a row id": " Ask to keep it if it is a feature."}
            notes += [f"Left out, as {kind}: {_listed(columns)}.{advice.get(kind, '')}"] * bool(columns)
        if not features:
            raise InputError(" ".join(["it has no column of numbers to classify by.", *notes]))
        texts = {titles[i]: names_in(sheet.cells[:, i]) for i in named}
        missing = {title: text.is_null().to_numpy() for title, text in texts.items()}
        missing |= {f"{titles[i]}{' ' * titles[:i].count(titles[i])}": np.isnan(own) for i, own in features.items()}
        used = np.flatnonzero(_complete_rows(missing, rows, notes))
        names, *grouping = (text.to_numpy()[used].astype(str) for text in texts.values())
        codes = np.unique(grouping[0], return_inverse=True)[1] if grouping else None
        large = _splittable_rows(names, codes, titles[named[0]], notes)
        classes, labels = _codes(names[large])
        matrix = np.column_stack([values[used[large]] for values in features.values()])
        return LabelledTable(
            matrix, labels, classes, [titles[i] for i in features], None if codes is None else codes[large], notes
        )


def read_unlabelled(path: Path, feature_names: list[str]) -> tuple[Array, list[str]]:
    """The named columns' complete rows, and notes."""
    with _naming(path):
        sheet, notes = read_sheet(path, feature_names[0]), list[str]()
        columns = [sheet.find(name) for name in feature_names]
        sheet, rows = _filled(sheet)
        found = {}
        for i, values in numbers_in(sheet, columns, rows).items():
            if values is None:
                raise InputError(f"column {sheet.names[i]!r} holds text")
            found[sheet.names[i]] = values
        used = _complete_rows({name: np.isnan(values) for name, values in found.items()}, rows, notes)
        return np.column_stack(list(found.values()))[used], [f"{path.name}: {note}" for note in notes]
