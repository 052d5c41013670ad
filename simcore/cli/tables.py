"""What `simcore estimate` needs beyond `simcore.assess`: its progress, its clean output, and a prompt stop."""

import ctypes
import json
import os
import signal
import socket
import sys
import threading
import time
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from simcore.cli.display import duration, meter
from simcore.errors import InputError

if TYPE_CHECKING:
    from simcore.api.assess import Assessment

GRACE_SECONDS = 0.7  # after Ctrl-C, for the work to stop by itself
INTERRUPTED = 130
NOTICE_SECONDS = 5  # longer work says how long, and how far it is, even where there is no terminal
LARGE_BYTES = 5_000_000  # a file that takes a while to read
STOPPING_SIGNALS = {getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")}


def classifier_of(text: str) -> Any:
    """A name, or a table as in a job file: {name = "diagonal", select = 20}."""
    if not text.lstrip().startswith("{"):
        return text
    try:
        return tomllib.loads(f"entry = {text}")["entry"]
    except tomllib.TOMLDecodeError:
        raise InputError(f'--classifier {text}: write it as {{name = "diagonal", select = 20}}') from None


@contextmanager
def output_to_stderr() -> Iterator[None]:
    """So that nothing that a user's classifier prints, even from C or another process, gets into the answer."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        if sys.platform != "win32":
            ctypes.CDLL(None).fflush(None)
        os.dup2(saved, 1)
        os.close(saved)


def _end_after_signal(signals: socket.socket) -> None:
    with signals:
        while number := signals.recv(1):
            if number[0] in STOPPING_SIGNALS:
                break
        else:
            return
    time.sleep(GRACE_SECONDS)
    import psutil

    for child in psutil.Process().children(recursive=True):  # they fit a user's classifier
        with suppress(psutil.NoSuchProcess):
            child.kill()
    if os.isatty(2):
        os.write(2, b"\x1b[?25h\n")  # the progress bar hid the cursor
    os._exit(INTERRUPTED)


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """Python acts on Ctrl-C only between calls into compiled code, and one fit can be long. A thread ends it then."""
    signals, sender = socket.socketpair()
    sender.setblocking(False)
    threading.Thread(target=_end_after_signal, args=(signals,), daemon=True).start()
    with sender:
        previous = signal.set_wakeup_fd(sender.fileno())
        try:
            yield
        finally:
            signal.set_wakeup_fd(previous)


class Display:
    """Progress on stderr, from before the table is read. It is entered for the analysis, and again for the report."""

    def __init__(self, file: Path) -> None:
        self.title = f"Assessing {file.name}"
        self.is_large = file.is_file() and file.stat().st_size > LARGE_BYTES
        self.stack = ExitStack()

    def __enter__(self) -> Self:
        self.meter = self.stack.enter_context(meter(self.title))
        self.meter.start(1.0)
        if self.is_large and not sys.stderr.isatty():
            self.meter.note(self.title)
        return self

    def __exit__(self, *error: Any) -> None:
        self.stack.close()
        self.title = "Drawing the report"

    def show(self, done: float, total: float) -> None:
        if done > 0:
            self.meter.advance(done - self.meter.done)
            return
        from simcore.kernels.jit import load_kernels

        load_kernels(lambda: self.meter.note("Compiling the kernels, once for this machine: about a minute."))
        self.meter.start(total)
        if total > NOTICE_SECONDS:
            self.meter.note(f"{self.title}: about {duration(total)} of work for one core.")
            self.meter.line_seconds = NOTICE_SECONDS


def print_answer(assessment: Assessment, as_json: bool, details: bool) -> None:
    print(json.dumps(assessment.to_dict(), indent=2, allow_nan=False) if as_json else assessment.to_text(details))
