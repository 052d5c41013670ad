"""Dask workers on this machine."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from distributed import Client

from simcore.execution.feed import Observer, StoppedError, Workers
from simcore.execution.node import node_command
from simcore.execution.scheduler import Connection, DaskWorkers, private_scheduler

STARTS = 3  # without a shard being finished in between


def _start_node(count: int) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C reaches only the launcher and one signal ends them all."""
    command = node_command(sys.executable, "workers", count, connection="-", parent=os.getpid())
    # Workers must find a user's modules wherever the caller does.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True)


class LocalWorkers(DaskWorkers):
    def __init__(self, client: Client, connection: Connection, count: int) -> None:
        super().__init__(client)
        self.connection, self.count, self._starts, self._remaining = connection, count, 0, 0
        self._start()

    def _start(self) -> None:
        self.node = _start_node(self.count)
        self._starts += 1
        assert self.node.stdin is not None
        with suppress(BrokenPipeError), self.node.stdin as pipe:
            pipe.write(json.dumps(self.connection).encode())

    def stop(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.node.pid, signal.SIGKILL)
        self.node.wait()

    def tend(self, remaining: int) -> int:
        if remaining < self._remaining:
            self._starts = 1
        self._remaining = remaining
        if self.node.poll() is not None:
            if self._starts >= STARTS:
                raise StoppedError(f"the workers keep ending, last with status {self.node.returncode}")
            self.stop()
            self._start()
        return super().tend(remaining)

    def why_waiting(self) -> str:
        return "starting the workers; the first run on a machine compiles the kernels, which takes about half a minute"


@contextmanager
def local_workers(count: int, dashboard: bool, observer: Observer) -> Iterator[Workers]:
    with private_scheduler("127.0.0.1", dashboard, observer) as (client, connection):
        workers = LocalWorkers(client, connection, count)
        try:
            yield workers
        finally:
            workers.stop()
