import os

import pytest

from simcore.kernels.jit import load_kernels

# Tests run side by side, so each keeps to one core unless it asks for more.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """So that no test's processes wait for the compiler."""
    load_kernels()


@pytest.fixture
def study(tmp_path):
    from running import Study

    study = Study(tmp_path)
    yield study
    study.kill_everything()
