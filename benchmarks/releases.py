"""This checkout beside an earlier commit, on one core: `python -m benchmarks.releases [REF] [--scale FACTOR]`.

The two take turns, shard by shard. The times are those of computing the shards, without start-up, Dask and files.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.timing import markdown, publish, shown, times

ROOT = Path(__file__).resolve().parents[1]
RELEASE = "bf963c0"
TARGET = 2
# As in a worker: one thread, and freed memory is kept.
ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")} | {
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
    "MALLOC_TOP_PAD_": str(2**26),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}
TUNED = ["parzen", "knn_volume", "knn_vote"]
# Jobs whose resamples retune, and the trials of each cell: enough for many turns, since the machine's speed drifts.
RETUNING = {
    "five classifiers, 40 to 240 rows": (
        {
            "problems": ["nn"],
            "dims": [2, 6, 12],
            "n_per_class": [20, 50, 120],
            "classifiers": ["linear", "quadratic", *TUNED],
            "estimators": ["resubstitution", "holdout", "kfold", "bootstrap_632_plus"],
        },
        10,
    ),
    "four classes, 48 to 120 rows": (
        {
            "problems": [{"name": "mixture", "classes": [{"mean": [x, y]} for x in (0.0, 2.5) for y in (0.0, 2.0)]}],
            "dims": [3, 7],
            "n_per_class": [12, 30],
            "classifiers": ["linear", *({"name": name, "metric": ["euclidean", "pooled"]} for name in TUNED)],
            "estimators": [{"name": "kfold", "folds": 5}, "leave_one_out", "bootstrap"],
        },
        20,
    ),
    "outliers, 500 rows": (
        {
            "problems": [{"name": "ii", "outliers": 0.05}],
            "dims": [4, 24],
            "n_per_class": [250],
            "classifiers": [{"name": name, "metric": "standardized"} for name in TUNED],
            "estimators": ["holdout_mean", "kfold", {"name": "bootstrap_632", "resamples": 50}, "bolstered"],
        },
        24,
    ),
    "three classifiers, 16 to 70 rows": (
        {
            "problems": ["ilambda"],
            "dims": [3, 5],
            "n_per_class": [8, 35],
            "classifiers": ["quadratic", "parzen", "knn_vote"],
            "estimators": ["holdout", "bootstrap_oob", "risk_resubstitution"],
        },
        32,
    ),
    "32 features, 160 rows": (
        {
            "problems": ["i4i"],
            "dims": [32],
            "n_per_class": [80],
            "classifiers": ["linear", "parzen", {"name": "knn_volume", "metric": ["euclidean", "pooled"]}],
            "estimators": [{"name": "kfold", "repeats": 3}, "bootstrap_632_plus"],
        },
        64,
    ),
    "three classes, 300 rows": (
        {
            "problems": [{"name": "mixture", "classes": [{"mean": [x]} for x in (0.0, 2.0, 4.5)]}],
            "dims": [5],
            "n_per_class": [100],
            "classifiers": TUNED,
            "estimators": ["holdout", "kfold", {"name": "bootstrap", "resamples": 30}],
        },
        48,
    ),
    "12 features, 30 and 120 rows": (
        {
            "problems": ["i4i"],
            "dims": [12],
            "n_per_class": [15, 60],
            "classifiers": ["linear", "knn_volume", {"name": "parzen", "metric": ["euclidean", "class"]}],
            "estimators": ["resubstitution", {"name": "kfold", "folds": 5}, {"name": "bootstrap_632", "resamples": 60}],
        },
        64,
    ),
    "five classes, 200 rows": (
        {
            "problems": [{"name": "mixture", "classes": [{"mean": [1.5 * c, c % 2]} for c in range(5)]}],
            "dims": [9],
            "n_per_class": [40],
            "classifiers": ["quadratic", "parzen", "knn_vote"],
            "estimators": ["holdout", {"name": "bootstrap_oob", "resamples": 40}],
        },
        64,
    ),
    "20 features, 700 rows": (
        {
            "problems": ["ilambda"],
            "dims": [20],
            "n_per_class": [350],
            "classifiers": TUNED,
            "estimators": ["holdout", {"name": "bootstrap_632_plus", "resamples": 25}],
        },
        48,
    ),
    "10 features, 600 rows": (
        {
            "problems": ["ii"],
            "dims": [10],
            "n_per_class": [300],
            "classifiers": ["quadratic", *TUNED],
            "estimators": [{"name": "kfold", "folds": 5}, {"name": "bootstrap_632", "resamples": 30}],
        },
        32,
    ),
}
PAPER_TRIALS = 16
SHARD_TRIALS = 8


@contextmanager
def timer_for(tree: Path, **environment: str) -> Iterator[subprocess.Popen]:
    core = min(os.sched_getaffinity(0))
    with subprocess.Popen(
        [sys.executable, "-P", ROOT / "benchmarks" / "shard_timer.py"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | ENVIRONMENT | environment | {"PYTHONPATH": str(tree)},
        preexec_fn=lambda: os.sched_setaffinity(0, [core]),
    ) as timer:
        yield timer


def ask(timer: subprocess.Popen, *request: object) -> list:
    print(json.dumps(request), file=timer.stdin, flush=True)
    return json.loads(timer.stdout.readline())


def seconds_per_trial(timers: list[subprocess.Popen], job: dict, trials: int) -> list[float]:
    """For each timer: of one trial in every cell."""
    seconds = [0.0] * len(timers)
    n_cells = ask(timers[0], job, 0, 0, 1)[1]
    for first in range(0, trials, SHARD_TRIALS):
        for cell in range(n_cells):
            replies = [ask(timer, job, cell, first, min(first + SHARD_TRIALS, trials)) for timer in timers]
            spent, _, estimates = zip(*replies, strict=True)
            assert max(estimates) - min(estimates) < 0.02, f"they did different work in cell {cell}: {estimates}"
            seconds = [before + more / trials for before, more in zip(seconds, spent, strict=True)]
    return seconds


def compare(ref: str = RELEASE, scale: float = 1.0) -> str:
    """A table. `scale` multiplies the trials."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder, "tree")
        tree.mkdir()
        archive = subprocess.check_output(["git", "-C", ROOT, "archive", ref])
        subprocess.run(["tar", "-x", "-C", tree], input=archive, check=True)
        paper = tomllib.loads((tree / "jobs" / "paper.toml").read_text())
        with timer_for(tree, SIMCORE_CACHE_DIR=f"{folder}/kernels") as earlier, timer_for(ROOT) as current:
            for name, (job, trials) in {"`paper`": (paper, PAPER_TRIALS), **RETUNING}.items():
                before, now = seconds_per_trial([earlier, current], job, max(1, round(trials * scale)))
                rows.append([name, shown(before), shown(now), times(before / now, TARGET)])
    return markdown(["One trial of every cell", ref, "This checkout", "Ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ref", nargs="?", default=RELEASE)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the trials")
    given = parser.parse_args()
    table = compare(given.ref, given.scale)
    if given.ref == RELEASE:
        publish("speed.md", "releases", table)
    else:
        print(table)
