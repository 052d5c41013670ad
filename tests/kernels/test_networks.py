import numba
import numpy as np
import pytest

from simcore.kernels.networks import sort_all, sortable
from simcore.kernels.vectors import LANES, LANES32


@numba.njit
def sorted_slots(keys, count):
    n_slots = sortable(count)
    sort_all(keys, n_slots)
    return n_slots


@pytest.mark.parametrize(("dtype", "lanes", "least"), [(np.float64, LANES, -20), (np.float32, LANES32, 1)])
def test_every_length_is_sorted_in_every_lane(dtype, lanes, least):
    rng = np.random.default_rng(0)
    for count in [*range(140), 511, 512, 513, 700]:
        keys = rng.integers(least, 60, size=(2 * count + 8, lanes)).astype(dtype)
        before = keys.copy()
        n_slots = sorted_slots(keys.ravel(), count)
        assert count <= n_slots
        np.testing.assert_array_equal(keys[:n_slots], np.sort(before[:n_slots], axis=0))
        np.testing.assert_array_equal(keys[n_slots:], before[n_slots:])
