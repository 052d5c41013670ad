"""Where compiled kernels are kept.

Numba's own cache misses edits to callees in other files, has no lock, and is made of pickles. So each
combination of sources, versions and CPU gets a private folder, built elsewhere and published by rename.
"""

import hashlib
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# Several times the longest that compiling one kernel takes: a builder this quiet has died.
SILENCE_SECONDS = 60.0


def fingerprint(*facts: object) -> str:
    """A hash of the kernel sources, their place, and whatever else shapes the machine code."""
    digest = hashlib.sha256(repr((sys.version, facts)).encode())
    for source in sorted(Path(__file__).resolve().parent.glob("*.py")):
        digest.update(os.fsencode(source) + source.read_bytes())
    return digest.hexdigest()[:24]


def private_root() -> Path | None:
    """The first candidate folder that is ours alone and writable."""
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    chosen = os.environ.get("SIMCORE_CACHE_DIR") or os.path.join(home_cache, "simcore")
    for root in (Path(chosen), Path(tempfile.gettempdir(), f"simcore-{os.getuid()}")):
        with suppress(OSError):
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = root.stat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o022:
                tempfile.TemporaryFile(dir=root).close()
                return root
    return None


def _claim(claim: Path) -> bool:
    """Try to become the one process that compiles, and clear the claim of a dead one."""
    try:
        claim.symlink_to(f"{os.uname().nodename}:{os.getpid()}")
    except FileExistsError:
        with suppress(OSError):
            if _abandoned(claim):
                claim.unlink()
        return False
    return True


def _abandoned(claim: Path) -> bool:
    host, _, process = os.readlink(claim).rpartition(":")
    if host == os.uname().nodename:
        try:
            os.kill(int(process), 0)
        except ProcessLookupError:
            return True
    progress = [claim, *claim.parent.glob(f"{claim.stem}.build*/*")]
    return time.time() - max(path.lstat().st_mtime for path in progress) > SILENCE_SECONDS


@contextmanager
def cache_folder(name: str) -> Iterator[Path | None]:
    """The folder to load from or compile into, or None where nothing can be written."""
    root = private_root()
    if root is None:
        yield None
        return
    published, claim = root / name, root / f"{name}.claim"
    try:
        while not published.exists() and not _claim(claim):
            time.sleep(0.1)
        folder = published if published.exists() else Path(tempfile.mkdtemp(prefix=f"{name}.build", dir=root))
    except OSError:
        yield None
        return
    try:
        yield folder
        with suppress(OSError):  # someone else published first
            folder.rename(published)
    finally:
        claim.unlink(missing_ok=True)
        if folder != published:
            shutil.rmtree(folder, ignore_errors=True)
