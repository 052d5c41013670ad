"""Feeding shards to workers of any kind: a bounded number in flight, and a few attempts at each."""

import logging
import queue
import time
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from simcore.study.plan import Shard
from simcore.study.progress import Progress
from simcore.study.store import Store
from simcore.study.task import Task

ATTEMPTS = 3
ERRORS_IN_A_ROW = 30  # then it is not the shards that are at fault
TEND_SECONDS = 0.5
FIRST_NOTE_SECONDS, NOTE_SECONDS = 5.0, 60.0


class StoppedError(RuntimeError):
    """The workers cannot go on. What is stored stays."""


class Observer:
    """Hears how a run is going."""

    def started(self, progress: Progress) -> None:
        """Before any work."""

    def finished(self, shard: Shard) -> None:
        """The shard's file is in place."""

    def note(self, text: str) -> None:
        logging.getLogger("simcore").warning(text)


class Workers(ABC):
    @abstractmethod
    def tend(self, remaining: int) -> int:
        """Look after the workers, given the shards that remain. Returns how many tasks they can hold now."""

    @abstractmethod
    def submit(self, task: Task) -> Any:
        """Returns a future, Dask's or the standard library's."""

    def error_of(self, future: Any) -> BaseException | None:
        """Of a task that has ended. It must not wait."""
        return RuntimeError("the task was cancelled") if future.cancelled() else future.exception()

    def why_waiting(self) -> str:
        return "waiting for workers"


def feed(workers: Workers, work: Iterable[tuple[Store, Shard]], observer: Observer) -> None:
    """Returns when each shard is stored or has had its attempts."""
    pending, attempts = deque(work), Counter[Path]()
    flying: dict[Any, tuple[Store, Shard]] = {}
    landed: queue.SimpleQueue[Any] = queue.SimpleQueue()
    room, next_tend, errors, noted = 0, 0.0, 0, set()
    next_note = time.monotonic() + FIRST_NOTE_SECONDS
    while pending or flying:
        if (now := time.monotonic()) >= next_tend:
            room = workers.tend(len(pending) + len(flying))
            next_tend = now + (TEND_SECONDS if room else TEND_SECONDS / 10)
            if room:
                next_note = now + FIRST_NOTE_SECONDS
            elif now >= next_note:
                observer.note(workers.why_waiting())
                next_note = now + NOTE_SECONDS
        while pending and len(flying) < room:
            future = workers.submit(Task.of(*pending[0]))
            flying[future] = pending.popleft()
            future.add_done_callback(landed.put)
        with suppress(queue.Empty):
            future = landed.get(timeout=max(0.0, next_tend - time.monotonic()))
            (store, shard), error = flying.pop(future), workers.error_of(future)
            if error is None:
                errors = 0
                observer.finished(shard)
                continue
            errors += 1
            attempts[store.path_of(shard)] += 1
            if type(error) not in noted:
                noted.add(type(error))
                observer.note(f"shard {shard.name} was not stored: {type(error).__name__}: {error}")
            if errors >= ERRORS_IN_A_ROW + room:
                raise StoppedError(
                    f"{errors} shards in a row were not stored; the last: {type(error).__name__}: {error}"
                )
            if attempts[store.path_of(shard)] < ATTEMPTS:
                pending.append((store, shard))
