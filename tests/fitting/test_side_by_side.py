"""Several fits at once, each on one core."""

import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from tests.support.fitting import complete, context_of, mixed_table
from trialbook.errors import InputError
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.fitting.threads import side_by_side


def thread_limits():
    return {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}


def test_work_overlaps_and_results_keep_their_order():
    both_are_running = threading.Barrier(2, timeout=10)

    def work(item):
        both_are_running.wait()
        return 2 * item

    assert list(side_by_side(work, range(4), 2)) == [0, 2, 4, 6]


def test_each_has_one_thread_and_a_failure_gives_the_threads_back():
    before = thread_limits()

    def work(item):
        if item:
            raise InputError("It cannot be fitted.")
        return thread_limits()

    results = side_by_side(work, [0, 1], 2)
    assert set(next(results).values()) == {1}
    with pytest.raises(InputError):
        next(results)
    assert thread_limits() == before


def test_the_models_are_those_that_fits_in_turn_make():
    context = context_of(mixed_table(1500), cores=2)
    names = ["logistic", "xgboost", "lightgbm", "forest", "mlp", "svm", "scorecard"]

    def outputs(name):
        return FinalFitJob(name, complete(name, {}))(context, threading.Event()).test_outputs

    together = list(side_by_side(outputs, names, 2))
    np.testing.assert_allclose(together, list(map(outputs, names)), atol=1e-5)
