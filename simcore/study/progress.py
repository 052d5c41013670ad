"""How far a study has come, read from its files."""

import operator
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import reduce
from pathlib import Path

from simcore.study.job import Job
from simcore.study.plan import Plan, Shard, ordered_shards
from simcore.study.store import Store, read_failures

RECENT_SECONDS = 600


@dataclass
class Progress:
    """A case is done when every estimator planned for it is stored. Failed cases are among the stored."""

    cases: int = 0
    missing_cases: int = 0
    failed_cases: int = 0
    messages: list[str] = field(default_factory=list)  # some of the failures'
    done: list[Shard] = field(default_factory=list)
    missing: list[Shard] = field(default_factory=list)
    damaged: list[Path] = field(default_factory=list)

    @classmethod
    def total(cls, parts: Sequence["Progress"]) -> "Progress":
        return cls(*(reduce(operator.add, (getattr(part, own.name) for part in parts)) for own in fields(cls)))

    @property
    def done_cases(self) -> int:
        return self.cases - self.missing_cases

    @property
    def missing_seconds(self) -> float:
        """On one core, by the cost model."""
        return sum(shard.seconds for shard in self.missing)

    @property
    def exit_status(self) -> int:
        return 3 if self.missing else 1 if self.failed_cases else 0


def recent_speed(parts: Mapping[Store, Progress]) -> float | None:
    """Cost-model seconds stored per second lately, from the files' times. None if nothing is being stored."""
    now = time.time()
    ages = sorted(
        (now - store.path_of(shard).stat().st_mtime, shard.seconds)
        for store, part in parts.items()
        for shard in part.done
    )
    recent = [each for each in ages if each[0] < RECENT_SECONDS]
    if len(recent) < 3 or recent[0][0] > max(RECENT_SECONDS / 10, 5 * recent[0][1]):
        return None
    return sum(seconds for _, seconds in recent[:-1]) / max(recent[-1][0], 1.0)


def count_cases(shards: Sequence[Shard]) -> int:
    """Shards of different plans may hold different estimators of the same cases."""
    by_block: dict[tuple[int, int], tuple[Shard, list[range]]] = {}
    for shard in shards:
        _, ranges = by_block.setdefault((shard.plan.number, shard.position), (shard, []))
        trials = shard.trials
        if ranges and ranges[-1].stop == trials.start:
            trials = range(ranges.pop().start, trials.stop)
        ranges.append(trials)
    by_case: dict[object, list[range]] = {}
    for shard, ranges in by_block.values():
        for classifier, _ in shard.pairing:
            by_case.setdefault((shard.cell.key, classifier.key), []).extend(ranges)
    total = 0
    for ranges in by_case.values():
        reached = 0
        for trials in sorted(ranges, key=lambda each: each.start):
            total += max(0, trials.stop - max(trials.start, reached))
            reached = max(reached, trials.stop)
    return total


def survey(
    store: Store, plans: Sequence[Plan], job: Job | None = None, sound: dict[str, dict] | None = None
) -> Progress:
    """Of the whole folder, or of the job's part in it. `sound` remembers the files already read."""
    progress, files, failed = Progress(), store.shard_files(), set()
    shards, sound = list(ordered_shards(plans, job)), {} if sound is None else sound
    for shard in shards:
        name = shard.name
        failures = sound.get(name) or (read_failures(files[name]) if name in files else None)
        if failures is None:
            progress.missing.append(shard)
            progress.damaged += [files[name]] if name in files else []
            continue
        sound[name] = failures
        progress.done.append(shard)
        failed |= {(shard.cell.key, *case) for case in failures["cases"]}
        progress.messages = list(dict.fromkeys(progress.messages + failures["messages"]))[:3]
    progress.cases, progress.missing_cases = count_cases(shards), count_cases(progress.missing)
    progress.failed_cases = len(failed)
    return progress
