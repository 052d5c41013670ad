"""Bringing a study to completion on Dask workers: local ones, a batch system's, or an existing cluster's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from simcore.execution.feed import Observer, StoppedError, Workers, feed
from simcore.execution.profile import Profile
from simcore.study.job import Job
from simcore.study.progress import Progress, survey
from simcore.study.store import Store

if TYPE_CHECKING:
    from distributed import Client


class Venue(NamedTuple):
    """Where to compute. With nothing set, on this machine's cores."""

    workers: int | None = None
    profile: Profile | None = None
    scheduler: "str | Client | None" = None
    dashboard: bool = False


def usable_cores() -> int:
    from dask.system import CPU_COUNT  # heeds affinity masks and cgroup quotas

    return CPU_COUNT


@contextmanager
def _open_workers(venue: Venue, store: Store, progress: Progress, observer: Observer) -> Iterator[Workers]:
    if venue.scheduler is not None:
        from simcore.execution.external import external_workers

        opened = external_workers(venue.scheduler, store)
    elif venue.profile is not None:
        from simcore.execution.pool import batch_workers

        opened = batch_workers(venue.profile, store, venue.workers, progress, venue.dashboard, observer)
    else:
        from simcore.execution.local import local_workers

        opened = local_workers(min(venue.workers or usable_cores(), len(progress.missing)), venue.dashboard, observer)
    with opened as workers:
        yield workers


def complete(job: Job, out: str | os.PathLike[str], venue: Venue, observer: Observer) -> Progress:
    """Compute whatever the folder lacks of the job. Returns the state of the job's part, read from the files."""
    store = Store(out)
    plans, sound = store.adopt(job), {}  # type: ignore[var-annotated]
    progress = survey(store, plans, job, sound)
    for note in job.notes:
        observer.note(note)
    if progress.damaged:
        observer.note(f"computing {len(progress.damaged)} damaged file(s) again, such as {progress.damaged[0]}")
    if not progress.missing:
        return progress
    observer.started(progress)
    try:
        with _open_workers(venue, store, progress, observer) as workers:
            feed(workers, store, progress.missing, observer)
    except StoppedError as error:
        observer.note(f"stopped: {error}")
    return survey(store, plans, job, sound)
