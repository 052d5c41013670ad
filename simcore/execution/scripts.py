"""Job scripts. dask-jobqueue writes the directives; it quotes nothing, so no path ever goes into one."""

import importlib
import math
import os
import shlex
import signal
import threading
from pathlib import Path
from typing import Any

from dask.utils import parse_bytes

from simcore.execution.profile import Profile

TASK_VARIABLES = {"slurm": "SLURM_ARRAY_TASK_ID", "pbs": "PBS_ARRAY_INDEX", "sge": "SGE_TASK_ID", "lsf": "LSB_JOBINDEX"}


def _job_class(system: str) -> Any:
    """Importing dask-jobqueue makes Ctrl-C exit with status 0, so the handler is put back."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        module = importlib.import_module(f"dask_jobqueue.{system}")
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
    return getattr(module, f"{system.upper()}Job")


def _header(profile: Profile, name: str, tasks: int) -> str:
    minutes, seconds = divmod(profile.seconds, 60)
    memory = parse_bytes(profile.memory or "1GB")
    array, account = tasks > 1, profile.account or None
    options: dict[str, Any] = {"walltime": f"{minutes // 60:02d}:{minutes % 60:02d}:{seconds:02d}"}
    skipped: list[str] = []
    match profile.system:
        case "slurm":
            options |= {"account": account}
            extra, skipped = [f"--array=1-{tasks}"] * array, ["--mem="] * (not profile.memory)
        case "pbs":
            options |= {
                "account": account,
                "resource_spec": None if profile.memory else f"select=1:ncpus={profile.cores}",
            }
            extra = ["-j oe", "-S /bin/bash", "-r y"] + [f"-J 1-{tasks}"] * array
        case "sge":  # its memory limit is for each slot
            per_slot = f"h_vmem={math.ceil(memory / profile.cores / 2**20)}M"
            options |= {"project": account, "resource_spec": per_slot if profile.memory else None}
            slots = [f"-pe {profile.parallel_environment} {profile.cores}"] * (profile.cores > 1)
            extra = ["-S /bin/bash", *slots] + [f"-t 1-{tasks}"] * array
        case "lsf":
            minutes += seconds > 0
            options |= {"project": account, "walltime": f"{minutes // 60}:{minutes % 60:02d}"}
            extra = [f"-o {name}-%J-%I.out"] + [f'-J "{name}[1-{tasks}]"'] * array
            skipped = ["#BSUB -M "] * (not profile.memory) + ["#BSUB -J "] * array
    job = _job_class(profile.system)(
        scheduler="",
        name=name,
        job_name=name,
        cores=profile.cores,
        processes=1,
        memory=memory,
        queue=profile.queue or None,
        job_directives_skip=skipped,
        job_extra_directives=extra + profile.directives,
        **options,
    )
    return job.job_header


def job_script(profile: Profile, name: str, tasks: int, command: list[str], logs: Path) -> str:
    """The script of a job, or of an array of several. The set-up lines run in the folder that it was made in."""
    lines = [
        "#!/bin/bash",
        _header(profile, name, tasks),
        "",
        f'task="${TASK_VARIABLES[profile.system]}"' if tasks > 1 else "task=1",
        f'exec >>{shlex.quote(str(logs / name))}"-$task.log" 2>&1',
        f"cd {shlex.quote(os.getcwd())}",
        *profile.setup,
        f'exec {shlex.join(command)} --task="$task" --elapsed="$SECONDS"',
    ]
    return "\n".join(lines) + "\n"
