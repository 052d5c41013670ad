"""The cache's protocol, with real processes and a stand-in for the slow compiler."""

import os
import subprocess
import sys
import tempfile

import pytest
from studies import wait_until

from simcore.kernels import cache

BUILDER = """
import runpy, sys, time
with runpy.run_path(sys.argv[1])["cache_folder"]("name") as folder:
    if not (folder / "code").exists():
        print("compiling", flush=True)
        (folder / "code").write_text("half")
        time.sleep(float(sys.argv[2]))
        (folder / "code").write_text("whole")
    print((folder / "code").read_text())
"""


def builder(root, seconds):
    environment = os.environ | {"SIMCORE_CACHE_DIR": str(root)}
    command = [sys.executable, "-c", BUILDER, cache.__file__, str(seconds)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def test_of_many_cold_processes_one_compiles(tmp_path):
    said = [process.communicate()[0] for process in [builder(tmp_path, 1) for _ in range(8)]]
    assert sorted(said) == ["compiling\nwhole\n"] + ["whole\n"] * 7


def test_a_killed_compiler_is_replaced(tmp_path):
    with builder(tmp_path, 600) as first:
        wait_until(lambda: list(tmp_path.glob("*/code")))
        first.kill()
    assert builder(tmp_path, 0).communicate(timeout=30)[0] == "compiling\nwhole\n"


@pytest.mark.parametrize("fault", ["unwritable", "open to others"])
def test_only_a_private_writable_folder_is_used(tmp_path, monkeypatch, fault):
    (shared := tmp_path / "shared").mkdir()
    shared.chmod(0o777)
    monkeypatch.setenv("SIMCORE_CACHE_DIR", "/dev/null/cache" if fault == "unwritable" else str(shared))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert cache.private_root() == tmp_path / f"simcore-{os.getuid()}"
    monkeypatch.setattr(tempfile, "tempdir", "/dev/null")
    with cache.cache_folder("name") as folder:
        assert folder is None
