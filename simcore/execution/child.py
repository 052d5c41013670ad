"""The node that a local run starts. Dask is not imported here, so that the node and the launcher load it together."""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

from simcore.execution.node import node_command


class ChildNode:
    def __init__(self, cores: int) -> None:
        self.cores = cores
        self.start()

    def start(self) -> None:
        """In a session of its own, so that Ctrl-C reaches only the launcher and one signal ends them all."""
        command = node_command(sys.executable, "workers", self.cores, connection="-", parent=os.getpid())
        # Workers must find a user's modules wherever the caller does.
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True)
        self._open = True

    def join(self, connection: tuple[str, ...]) -> None:
        assert self.process.stdin is not None
        with suppress(BrokenPipeError), self.process.stdin as pipe:
            pipe.write(json.dumps(connection).encode())

    def close(self) -> None:
        if self._open:  # afterwards the number may be another process's
            with self.process, suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self._open = False
