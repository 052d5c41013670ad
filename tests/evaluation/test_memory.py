import tracemalloc

import numpy as np

from simcore.data.resamples import Resamples
from simcore.data.sample import Sample
from simcore.data.splitters import BootstrapSplitter
from simcore.evaluation.case import Case
from simcore.rules import RULES
from simcore.rules.interface import Needs
from simcore.streams import Streams


def test_retuned_resamples_leave_no_copies_of_their_rows_behind():
    X = np.random.default_rng(0).normal(size=(200, 12))
    sample = Sample(X, np.arange(200) % 2)
    sample.batch_size = 20
    case = Case(RULES["parzen"](), Resamples(sample, Streams(0)))
    case.apparent()
    tracemalloc.start()
    n_fits = sum(found.fits for _, found in case.stream(BootstrapSplitter(200), True, Needs.DECISIONS))
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert n_fits == 200
    assert kept < n_fits * X.nbytes / 2
