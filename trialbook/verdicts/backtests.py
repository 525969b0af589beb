"""A forecast's verdicts use all its backtests, since the test's few windows show little.

The errors of nearby steps go together, so the variance comes from equal stretches of time.
"""

from dataclasses import replace

import numpy as np

from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.verdicts.change import Sample
from trialbook.verdicts.rows import Related, difference_on_rows

_STRETCHES = 12


def beats_in_backtests(
    metric: Metric, baseline: Predictions, model: Predictions, times: np.ndarray
) -> bool:
    """This is Diebold and Mariano's test. `times` are those of the values forecast."""
    lead = difference_on_rows(
        metric, _by_time(baseline, times), _by_time(model, times), _stretches(times)
    )
    return lead is not None and lead.b_is_better()


def sample_of_backtests(
    metric: Metric, backtests: Predictions, times: np.ndarray, test: Sample
) -> Sample:
    """Give the loss over all `backtests`, of which the test's rows are the last.

    Where the test's loss was the larger, as when series grow, only a rise beyond that counts.
    """
    pooled = Sample.of(metric, _by_time(backtests, times), _stretches(times))
    if pooled is None:
        return test
    rows = test.rows * len(np.unique(times)) // len(np.unique(times[-test.rows :]))
    return pooled._replace(rows=rows, allowance=max(test.value - pooled.value, 0))


def _by_time(predictions: Predictions, times: np.ndarray) -> Predictions:
    """Let each time count once, from however many origins it was forecast."""
    distinct = np.unique_all(times)
    return replace(predictions, weights=1 / distinct.counts[distinct.inverse_indices])


def _stretches(times: np.ndarray) -> Related:
    distinct, places = np.unique_inverse(times)
    return Related(groups=places * _STRETCHES // len(distinct))
