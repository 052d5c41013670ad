"""The workers of a Dask cluster that someone else started."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client

import simcore
from simcore.errors import InputError
from simcore.execution.feed import Workers
from simcore.execution.scheduler import TASKS_PER_THREAD, DaskWorkers
from simcore.study.store import Store

CONNECT_SECONDS = 10


def _fitness_check(folder: str, token: str, version: str) -> Callable[[], str]:
    """A closure travels by value, so it also runs on a worker that lacks simcore."""

    def check() -> str:
        import importlib
        import os
        import tempfile

        try:
            own = importlib.import_module("simcore").__version__
        except (ImportError, AttributeError) as error:
            return f"cannot import simcore ({error}); install it there"
        if own != version:
            return f"has simcore {own}, and this is {version}; install the same version there"
        try:
            tempfile.TemporaryFile(dir=os.path.join(folder, "tmp")).close()
            os.stat(token)
        except OSError as error:
            return f"cannot write to {folder} ({error.strerror}); it must be on a file system that all workers share"
        return ""

    return check


class ExternalWorkers(DaskWorkers):
    def __init__(self, client: Client, store: Store) -> None:
        super().__init__(client)
        self.store, self._checked = store, set[str]()

    def _check(self, addresses: list[str]) -> None:
        token = self.store.scratch / f".{secrets.token_hex(8)}.part"
        token.touch()
        try:
            check = _fitness_check(str(self.store.root), str(token), simcore.__version__)
            verdicts = self.client.run(check, workers=addresses, on_error="return")
        finally:
            token.unlink(missing_ok=True)
        for address, verdict in verdicts.items():
            if verdict and not isinstance(verdict, OSError):  # which only says that the worker has left
                raise InputError(f"the worker {address} {verdict}")
        self._checked.update(addresses)

    def tend(self, remaining: int) -> int:
        threads = self.threads()
        if new := sorted(threads.keys() - self._checked):
            self._check(new)
        # An adaptive cluster starts workers only once it has tasks.
        return TASKS_PER_THREAD * sum(threads.values()) or int(
            getattr(self.client.cluster, "_adaptive", None) is not None
        )

    def why_waiting(self) -> str:
        return f"waiting: the scheduler at {self.client.scheduler.address} has no workers"


def _connect(scheduler: str) -> Client:
    if Path(scheduler).is_file():
        where = {"scheduler_file": scheduler}
    elif scheduler.rpartition(":")[2].isdigit():
        where = {"address": scheduler}
    else:
        raise InputError(f"{scheduler!r} is neither a scheduler file nor an address such as tcp://host:8786")
    try:
        return Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot connect to the scheduler {scheduler}: {error}") from None


@contextmanager
def external_workers(scheduler: str | Client, store: Store) -> Iterator[Workers]:
    """A client that the caller gave stays open."""
    with ExitStack() as stack:
        yield ExternalWorkers(
            stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler, store
        )
