"""The Dask workers of one node: a process for each core, replaced when it is killed."""

import asyncio
import json
import logging
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import dask.config
from distributed import Worker
from distributed.comm import get_address_host
from distributed.utils import get_ip, get_ip_interface

from simcore.execution.node import PROCESSES, end_with
from simcore.execution.scheduler import HTTP_ADDRESS, QUIET_CONFIG, Connection
from simcore.study.task import prepare_process

JOIN_SECONDS = 60
REPLACEMENTS_PER_CORE = 20


async def _serve(connection: Connection, host: str, retirement: float | None) -> None:
    worker = await Worker(
        connection.address,
        nthreads=1,
        # A retiring worker may be closed twice at once. Dask's own pool then loses its stop signal, and idles 30 s.
        executor=ThreadPoolExecutor(1),
        host=host,
        protocol="tls",
        security=connection.security,
        dashboard_address=HTTP_ADDRESS,
        memory_limit=0,  # results go to files, so there is nothing to spill
        death_timeout=JOIN_SECONDS,
        lifetime=None if retirement is None else max(retirement - time.time(), 1.0),
        lifetime_stagger=0,
        lifetime_restart=False,
    )
    await worker.finished()


def _work(connection: Connection, host: str, retirement: float | None, parent: int) -> None:
    end_with(parent)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        with dask.config.set(QUIET_CONFIG):
            asyncio.run(_serve(connection, host, retirement))
    except (OSError, RuntimeError) as error:
        advice = "set `interface` in the profile, or use `simcore submit`, which needs no network"
        print(f"cannot join {connection.address} from {host}: {error}; {advice}", file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)  # without waiting for a shard that another worker has been given by now


def run_workers(source: str, cores: int, interface: str | None, retirement: float | None) -> int:
    try:
        connection = Connection(*json.loads(sys.stdin.read() if source == "-" else Path(source).read_text()))
    except FileNotFoundError:
        print(f"{source} is not here: the run has ended, or this node does not share its folder", file=sys.stderr)
        return 1
    host = get_ip_interface(interface) if interface else get_ip(get_address_host(connection.address))
    prepare_process()

    def start() -> BaseProcess:
        process = PROCESSES.Process(target=_work, args=(connection, host, retirement, os.getpid()))
        process.start()
        return process

    running, replacements, status = [start() for _ in range(cores)], REPLACEMENTS_PER_CORE * cores, 0
    while running:
        wait([process.sentinel for process in running])
        for process in [process for process in running if process.exitcode is not None]:
            running.remove(process)
            if (code := process.exitcode or 0) < 0 and replacements:
                print(f"a worker was killed by signal {-code}; starting another", file=sys.stderr, flush=True)
                running.append(start())
                replacements -= 1
            elif code:
                status = 1
    return status
