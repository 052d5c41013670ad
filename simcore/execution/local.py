"""Dask workers on this machine."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from distributed import Client

from simcore.execution.child import ChildNode
from simcore.execution.dispatch import Observer, StoppedError, Workers
from simcore.execution.scheduler import Connection, DaskWorkers, private_scheduler

STARTS = 3  # without a shard being finished in between


class LocalWorkers(DaskWorkers):
    def __init__(self, client: Client, connection: Connection, node: ChildNode) -> None:
        super().__init__(client)
        self.connection = connection
        self.node = node
        self._starts = 1
        self._remaining = 0
        node.join(connection)

    def tend(self, remaining: int) -> int:
        if remaining < self._remaining:
            self._starts = 1
        self._remaining = remaining
        if (status := self.node.process.poll()) is not None:
            if self._starts >= STARTS:
                raise StoppedError(f"the workers keep ending, last with status {status}")
            self.node.close()
            self.node.start()
            self.node.join(self.connection)
            self._starts += 1
        return super().tend(remaining)

    def why_waiting(self) -> str:
        return "starting the workers; the first run on a machine compiles the kernels, which takes about a minute"


@contextmanager
def local_workers(node: ChildNode, dashboard: bool, observer: Observer) -> Iterator[Workers]:
    # The workers end before their scheduler does.
    with private_scheduler("127.0.0.1", dashboard, observer) as (client, connection), closing(node):
        yield LocalWorkers(client, connection, node)
