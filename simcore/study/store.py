"""A study's folder. Its files are the only record of progress: there is no database, and no lock."""

import json
import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from simcore.errors import InputError
from simcore.study.job import Job
from simcore.study.plan import Plan, Shard, next_plan
from simcore.study.schema import FORMAT_VERSION

FAILURES_KEY = b"simcore.failures"
ABANDONED_SECONDS = 3600  # no live writer keeps a temporary file this long


@contextmanager
def _temporary(folder: Path, mark: str = "") -> Iterator[tuple[BinaryIO, Path]]:
    path = folder / f".{mark}{secrets.token_hex(8)}.part"
    try:
        with path.open("xb") as file:
            yield file, path
    finally:
        path.unlink(missing_ok=True)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def publish_new(path: Path, text: str) -> bool:
    """Create the file whole, unless the name is taken."""
    path.parent.mkdir(exist_ok=True)
    # Beside its target, since some cluster file systems link only within a folder.
    with _temporary(path.parent) as (file, temporary):
        file.write(text.encode())
        _sync(file)
        try:
            os.link(temporary, path)
        except FileExistsError:
            return False
    return True


def read_failures(path: Path) -> dict[str, list] | None:
    """A sound shard file's failed cases and first message; None if the file is missing or damaged."""
    try:
        return json.loads(pq.read_metadata(path).metadata[FAILURES_KEY])
    except (OSError, pa.ArrowInvalid, KeyError, TypeError, ValueError):
        return None


def write_shard(store: "Store", path: Path, table: pa.Table) -> None:
    failed = table.filter(table["failure"].is_valid()).select(["classifier", "classifier_sweep", "trial", "failure"])
    cases = sorted({(row["classifier"], row["classifier_sweep"], row["trial"]) for row in failed.to_pylist()})
    failures = json.dumps({"cases": cases, "messages": failed["failure"].unique()[:3].to_pylist()})
    with _temporary(store.scratch, store.mark) as (file, temporary):
        with pq.ParquetWriter(
            file, table.schema, compression="zstd", write_page_checksum=True, store_schema=False
        ) as writer:
            writer.write_table(table)
            writer.add_key_value_metadata({FAILURES_KEY: failures})
        _sync(file)
        path.parent.mkdir(parents=True, exist_ok=True)
        if read_failures(path) is None:
            temporary.replace(path)


class Store:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root).absolute()
        self.results, self.scratch, self.logs = self.root / "results", self.root / "tmp", self.root / "logs"
        self.mark = secrets.token_hex(8)  # tells this run's partial files from those of others in the folder

    def plan_path(self, number: int) -> Path:
        return self.root / "plans" / f"{number:04d}.json"

    def path_of(self, shard: Shard) -> Path:
        return self.results / f"problem={shard.cell.problem.label}" / f"{shard.name}.parquet"

    def plans(self) -> list[Plan]:
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"{self.root} is a file, not a folder")
        paths = self.plan_path(0).parent.glob("[0-9]*.json")
        return sorted(map(_read_plan, paths), key=lambda plan: plan.number)

    def studies(self) -> list["Store"]:
        """This study; or those inside, as `simcore reproduce` leaves them."""
        inner = [Store(path.parent.parent) for path in sorted(self.root.glob("*/plans/0001.json"))]
        return [self] if self.plans() else inner or [self]

    def existing_plans(self) -> list[Plan]:
        if plans := self.plans():
            return plans
        if not self.root.exists():
            raise InputError(f"there is no folder {self.root}")
        inner = [study.root.name for study in self.studies() if study is not self]
        advice = (
            f"it holds the studies {', '.join(inner)}; name one" if inner else "`simcore run JOB --out DIR` makes one"
        )
        raise InputError(f"{self.root} is not a simcore study; {advice}")

    def _extension(self, job: Job) -> tuple[list[Plan], Plan | None]:
        foreign = any(self.results.glob("*"))  # looked at first: another run writes its plan before any result
        plans = self.plans()
        if foreign and not plans:
            raise InputError(f"{self.results} holds files that no simcore plan explains; choose another folder")
        return plans, next_plan(plans, job)

    def preview(self, job: Job) -> list[Plan]:
        """The plans here, and the one that the job would add. Writes nothing."""
        plans, new = self._extension(job)
        return plans if new is None else [*plans, new]

    def adopt(self, job: Job) -> list[Plan]:
        """Publish a plan for whatever the job adds, and return all the plans."""
        while True:
            plans, new = self._extension(job)
            try:
                self.scratch.mkdir(parents=True, exist_ok=True)
                if new is None or publish_new(self.plan_path(new.number), new.model_dump_json()):
                    break
            except OSError as error:
                raise InputError(f"cannot write to {self.root}: {error.strerror}") from None
        for path in self.scratch.glob(".*.part"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    path.unlink()
        return plans if new is None else [*plans, new]

    def remove_partial_files(self) -> None:
        """Those of this run's workers that were killed as they wrote."""
        for path in self.scratch.glob(f".{self.mark}*.part"):
            with suppress(OSError):
                path.unlink()

    def shard_files(self) -> dict[str, Path]:
        return {path.stem: path for path in self.results.glob("problem=*/*.parquet")}


def _read_plan(path: Path) -> Plan:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] <= FORMAT_VERSION:
            return Plan.model_validate(content)
    except (OSError, ValidationError, ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not a simcore plan") from None
    raise InputError(f"{path} has format version {content['format_version']}, which needs a newer simcore")
