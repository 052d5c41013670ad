"""The program that a batch job or a local run starts: it loads the kernels once, and then fills its cores.

Each role imports what it needs only after the threads are pinned.
"""

import argparse
import ctypes
import multiprocessing
import os
import platform
import signal
import sys
import threading
import time

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
# Forked workers share the loaded libraries and kernels. Only Linux's system libraries are safe to fork.
PROCESSES = multiprocessing.get_context("fork") if sys.platform == "linux" else multiprocessing.get_context("spawn")


def node_command(python: str, role: str, cores: int, **options: object) -> list[str]:
    """-P keeps the working folder's files from shadowing modules."""
    given = [f"--{name}={value}" for name, value in options.items() if value is not None]
    return [python, "-P", "-m", __name__, role, f"--cores={cores}", *given]


def end_with(parent: int) -> None:
    """Leave no orphan, even when the parent is killed outright."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _keep_freed_memory() -> None:
    """glibc would hand each freed array back to the system, and pay for page faults on the next."""
    if platform.libc_ver()[0] == "glibc":
        for setting, size in ((M_TRIM_THRESHOLD, 2**28), (M_TOP_PAD, 2**26), (M_MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(setting, size)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("role", choices=["workers", "share"])
    parser.add_argument("--cores", type=int, required=True)
    parser.add_argument("--parent", type=int, help="end when this process does")
    parser.add_argument("--connection", help="a file with the scheduler's address and key, or - for standard input")
    parser.add_argument("--interface")
    parser.add_argument("--lifetime", type=float, help="seconds from the job's start until the workers retire")
    parser.add_argument("--elapsed", type=float, default=0.0, help="seconds that the job's set-up took")
    parser.add_argument("--study")
    parser.add_argument("--submission", type=int)
    parser.add_argument("--task", type=int, default=1)
    given = parser.parse_args()
    retirement = None if given.lifetime is None else time.time() + given.lifetime - given.elapsed
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    _keep_freed_memory()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if given.parent:
        end_with(given.parent)
    if given.role == "share":
        from simcore.execution.share import run_share

        return run_share(given.study, given.submission, given.task, given.cores)
    from simcore.execution.worker import run_workers

    return run_workers(given.connection, given.cores, given.interface, retirement)


if __name__ == "__main__":
    sys.exit(main())
