"""TOML files of settings: the user's own, or those that ship with simcore."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from simcore.errors import InputError, unknown_name

_FOLDERS = {"job": "simcore.jobs", "profile": "simcore.cluster"}


def builtin_files(kind: str) -> dict[str, Path]:
    paths = sorted(Path(str(path)) for path in files(_FOLDERS[kind]).iterdir())
    return {path.stem: path for path in paths if path.suffix == ".toml"}


def locate(kind: str, name: str | Path) -> Path:
    """A file at that path, or else the built-in one of that name."""
    path, builtin = Path(name), builtin_files(kind)
    if path.is_file():
        return path
    if str(name) in builtin:
        return builtin[str(name)]
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"there is no {kind} file {str(name)!r}; the built-in {kind}s are {', '.join(builtin)}")
    raise InputError(unknown_name(kind, str(name), builtin))


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, OSError) as error:
        raise InputError(f"{path} cannot be read as TOML: {error}") from None
