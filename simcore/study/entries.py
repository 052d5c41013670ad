"""The problems, classifiers and estimators that a job names."""

import itertools
import json
import math
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from simcore.errors import InputError, unknown_name
from simcore.estimators import ESTIMATORS
from simcore.options import Options
from simcore.problems import PROBLEMS
from simcore.rules import RULES

REGISTRIES: dict[str, Mapping[str, type[Options]]] = {"problem": PROBLEMS, "classifier": RULES, "estimator": ESTIMATORS}
# Parquet readers would take a folder with such a name for a value of another type.
RESERVED_LABELS = ("true", "false", "inf", "infinity", "nan", "null", "epoch")
MOST_SWEEP_POINTS = 10_000


def build(kind: str, name: object, options: Mapping[str, Any], where: str) -> Any:
    registry = REGISTRIES[kind]
    if not isinstance(name, str) or name not in registry:
        raise InputError(f"{where}: {unknown_name(kind, name, registry)}")
    return registry[name].parse(options, f"{where} ({name})")


class Entry(BaseModel, frozen=True):
    """One labelled entry, at one point of its sweep."""

    kind: str
    label: str
    name: str
    options: dict[str, Any]  # those that are not swept, and differ from their defaults
    swept: dict[str, Any]

    @cached_property
    def built(self) -> Any:
        return build(self.kind, self.name, self.options | self.swept, self.label)

    @cached_property
    def sweep(self) -> str:
        """The swept values, as they are stored and shown."""
        shown = {key: value if isinstance(value, str) else json.dumps(value) for key, value in self.swept.items()}
        return ", ".join(f"{key}={value}" for key, value in sorted(shown.items()))

    @property
    def key(self) -> tuple[str, str]:
        return self.label, self.sweep

    @property
    def title(self) -> str:
        return f"{self.label}[{self.sweep}]" if self.swept else self.label

    @property
    def definition(self) -> dict[str, Any]:
        """What the label means. A sweep may gain values and still mean the same."""
        return {"name": self.name, **self.options, **dict.fromkeys(self.swept, "swept")}

    def __getstate__(self) -> dict[str, Any]:
        """Workers build their own."""
        return super().__getstate__() | {"__dict__": self.model_dump()}


def parse_entries(kind: str, given: list[Any]) -> list[Entry]:
    entries: list[Entry] = []
    for position, item in enumerate(given, 1):
        where = f"{kind}s, entry {position}"
        expanded = _expand(kind, {"name": item} if isinstance(item, str) else dict(item), where)
        if any(entry.label == expanded[0].label for entry in entries):
            raise InputError(
                f'{where}: the label {expanded[0].label!r} is used twice; give one a label = "…" of its own'
            )
        entries += expanded
    return entries


def _expand(kind: str, options: dict[str, Any], where: str) -> list[Entry]:
    if "name" not in options:
        raise InputError(f"{where}: the key 'name' is missing; it has {', '.join(options) or 'no keys'}")
    name = options.pop("name")
    label = options.pop("label", name)
    axes = {key: _axis(value, f"{where}: {key}") for key, value in options.items() if _is_sweep(value)}
    if math.prod(map(len, axes.values())) > MOST_SWEEP_POINTS:
        raise InputError(f"{where}: a sweep may have at most {MOST_SWEEP_POINTS:,} points")
    entries = {}
    for values in itertools.product(*axes.values()):
        built = build(kind, name, options | dict(zip(axes, values, strict=True)), where)
        check_label(label, where)
        fixed = {key: value for key, value in built.chosen().items() if key not in axes}
        entry = Entry(kind=kind, label=label, name=name, options=fixed, swept=built.model_dump(include=set(axes)))
        entries[entry.key] = entry
    return list(entries.values())


def _is_sweep(value: object) -> bool:
    return isinstance(value, Mapping)


def _axis(table: Mapping[str, Any], where: str) -> list[Any]:
    for key in table:
        if key != "sweep":
            raise InputError(f"{where}: {unknown_name('key', key, ['sweep'])}")
    if not isinstance(table.get("sweep"), list) or not table["sweep"]:
        raise InputError(f"{where}: sweep takes a list of at least one value")
    return table["sweep"]


def check_label(label: object, where: str) -> None:
    if not isinstance(label, str) or not re.fullmatch("[a-z][a-z0-9_]{0,63}", label) or label in RESERVED_LABELS:
        raise InputError(
            f"{where}: the label {label!r} must be a lower-case letter and up to 63 more, digits or _, "
            f"and none of {', '.join(RESERVED_LABELS)}"
        )
