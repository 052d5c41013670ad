"""If these numbers change, raise NUMERICS_VERSION, and write the file anew by running this one."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest
from studies import rows_of

from simcore import settings
from simcore.kernels.jit import REGISTER_BYTES
from simcore.study.numerics import NUMERICS_VERSION, stream_probe

GOLDEN = Path(__file__).with_name("golden.json")
PAPER = settings.read_toml(settings.locate("job", "paper"))


def sums():
    job = {key: PAPER[key] for key in ("seed", "problems", "classifiers", "estimators")}
    rows = rows_of(**job, trials=1, dims=[2, 9], n_per_class=[12, 70, 400], test_points=1000)
    found = {}
    for (classifier, estimator), own in rows.group_by("classifier", "estimator", maintain_order=True):
        found |= {f"{classifier} {estimator}": own["estimate"].sum(), f"{classifier} truth": own["true_error"].sum()}
    return found | {"rows": len(rows), "failures": rows["failure"].count()}


def assert_golden(found):
    golden = json.loads(GOLDEN.read_text())
    if golden["streams"] != stream_probe():
        pytest.skip("this NumPy draws other random numbers")
    assert golden["numerics"] == NUMERICS_VERSION
    assert found == pytest.approx(golden["sums"], abs=1e-6)


def test_the_numbers_have_not_changed():
    assert_golden(sums())


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the other vector widths are x86's")
@pytest.mark.parametrize(("cpu", "features", "width"), [("haswell", "+avx,+avx2,+fma", 32), ("nehalem", "+sse4.2", 16)])
@pytest.mark.slow
def test_other_vector_widths_give_the_same_numbers(cpu, features, width):
    """Nehalem's 16-byte registers are as wide as NEON's."""
    if width == REGISTER_BYTES:
        pytest.skip("it is this machine's own width")
    environment = os.environ | {
        "NUMBA_CPU_NAME": cpu,
        "NUMBA_CPU_FEATURES": features,
        "PYTHONPATH": str(GOLDEN.parents[1]),
    }
    done = subprocess.run([sys.executable, __file__, "-"], env=environment, capture_output=True, text=True, check=True)
    assert_golden(json.loads(done.stdout)["sums"])


if __name__ == "__main__":
    text = json.dumps({"numerics": NUMERICS_VERSION, "streams": stream_probe(), "sums": sums()}, indent=1)
    print(text) if sys.argv[1:] else GOLDEN.write_text(text + "\n")
