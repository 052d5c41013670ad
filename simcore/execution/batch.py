"""Talking to Slurm, PBS, SGE and LSF: submit a script, read the queue, cancel."""

import getpass
import os
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from simcore.errors import InputError

ANSWER_SECONDS = 120
TAIL_LINES = 8


class BatchError(InputError):
    """The batch system refused, or did not answer."""


class Queued(NamedTuple):
    """A job, or one task of an array, that is waiting or running."""

    name: str
    job: str  # as the cancel command takes it
    task: int
    state: str


def _slurm_queue(text: str) -> Iterator[Queued]:
    for line in text.splitlines():
        job, task, state, reason, name = line.split("|", 4)
        if state != "COMPLETING":
            shown = state.lower() if reason in ("", "None") else f"{state.lower()} ({reason})"
            yield Queued(name, job, int(task) if task.isdigit() else 1, shown)


def _pbs_queue(text: str) -> Iterator[Queued]:
    states = {"Q": "pending", "R": "running", "H": "held", "W": "waiting", "S": "suspended"}
    for fields in map(str.split, text.splitlines()):
        # An array's own row, such as 12[].server, does not match; its tasks' rows do.
        match = re.fullmatch(r"(\d+)(?:\[(\d+)\])?(\.\S+)?", fields[0]) if len(fields) == 11 else None
        if match and fields[9] not in "XFE":
            job = match[1] + "[]" * bool(match[2])
            yield Queued(fields[3], job, int(match[2] or 1), states.get(fields[9], fields[9]))


def _sge_queue(text: str) -> Iterator[Queued]:
    for job in ElementTree.fromstring(text).iter("job_list"):
        name, number, code, task = (job.findtext(tag, "") for tag in ("JB_name", "JB_job_number", "state", "tasks"))
        if "d" not in code:
            yield Queued(name, number, int(task) if task.isdigit() else 1, f"{job.get('state')} ({code})")


def _lsf_queue(text: str) -> Iterator[Queued]:
    for line in text.splitlines():
        if line.count("|") >= 3:
            job, task, state, name = line.split("|", 3)
            if state not in ("DONE", "EXIT", "ZOMBI"):
                shown = {"PEND": "pending", "RUN": "running"}.get(state, state)
                yield Queued(name.partition("[")[0], job, max(int(task), 1), shown)


class BatchSystem(NamedTuple):
    submitter: list[str]
    job_pattern: str
    canceller: str
    lister: list[str]  # takes the user's name
    parse: Callable[[str], Iterator[Queued]]

    def submit(self, script: str, logs: Path) -> str:
        """Returns the job's id. The system's own output goes to the folder that it is submitted from."""
        logs.mkdir(exist_ok=True)
        answer = _call(self.submitter, script, logs)
        match = re.search(self.job_pattern, answer, re.MULTILINE)
        return match[1] if match else answer.strip()

    def queue(self, names: set[str]) -> list[Queued]:
        """By name, since ids are reused, and a submitter may die before it has recorded one."""
        return [each for each in self.parse(_call([*self.lister, getpass.getuser()])) if each.name in names]

    def cancel(self, queued: list[Queued]) -> None:
        if queued:
            _call([self.canceller, *dict.fromkeys(each.job for each in queued)])


SYSTEMS = {
    "slurm": BatchSystem(
        ["sbatch", "--parsable"],
        r"^(\d+)(;|$)",
        "scancel",
        ["squeue", "--noheader", "--all", "--array", "--format=%F|%K|%T|%r|%j", "--user"],
        _slurm_queue,
    ),
    "pbs": BatchSystem(["qsub"], r"^(\d+(\[\])?)", "qdel", ["qstat", "-t", "-w", "-u"], _pbs_queue),
    "sge": BatchSystem(["qsub", "-terse"], r"^(\d+)", "qdel", ["qstat", "-xml", "-g", "d", "-u"], _sge_queue),
    "lsf": BatchSystem(
        ["bsub"],
        r"Job <(\d+)>",
        "bkill",
        ["bjobs", "-noheader", "-o", "jobid jobindex stat job_name delimiter='|'", "-u"],
        _lsf_queue,
    ),
}


def _call(command: list[str], script: str = "", folder: Path | None = None) -> str:
    # A user's own squeue defaults could hide jobs.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        done = subprocess.run(
            command, input=script, capture_output=True, text=True, cwd=folder, env=environment, timeout=ANSWER_SECONDS
        )
    except FileNotFoundError:
        raise BatchError(f"there is no {command[0]} command here; run this on the cluster's login node") from None
    except subprocess.TimeoutExpired:
        raise BatchError(f"{command[0]} did not answer in {ANSWER_SECONDS} seconds") from None
    if done.returncode and "No unfinished job found" not in done.stderr:
        raise BatchError(f"{command[0]} failed: {(done.stderr or done.stdout).strip()}")
    return done.stdout


def describe_queue(queued: list[Queued]) -> str:
    return ", ".join(f"{count} {state}" for state, count in Counter(each.state for each in queued).items()) or "no jobs"


def log_tail(logs: Path, since: float = 0.0) -> str:
    """The last lines of the newest log that has any."""
    written = [(status.st_mtime, path) for path in logs.glob("*") if (status := path.stat()).st_size]
    if not written or max(written)[0] < since:
        return ""
    path = max(written)[1]
    lines = path.read_text(errors="replace").splitlines()[-TAIL_LINES:]
    return "\n".join([f"\nThe last lines of {path}:", *(f"  {line}" for line in lines)])
