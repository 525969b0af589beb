"""A forecast's interval, from the errors of its backtests.

    reach = the series' recent error size × `reaches`[steps ahead - 1]

The reaches rise with the steps ahead as the backtests' errors did. They are scaled together, so
that the band holds the share of those errors that was asked for.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import stdtrit

from trialbook.tasks.conformal import conformal_cut

_TRIMMED_SHARE = 0.98  # larger errors count as this quantile, lest one decide the curve's shape
_LEAST_WIDENING = 0.05  # from the first step to the last, where the errors show none


class BacktestErrors(NamedTuple):
    steps: np.ndarray
    sizes: np.ndarray  # each absolute error, as a multiple of its series' recent error size

    @classmethod
    def joined(cls, parts: Sequence["BacktestErrors"]) -> "BacktestErrors":
        steps = np.concatenate([part.steps for part in parts])
        return cls(steps, np.concatenate([part.sizes for part in parts]))


def reaches_of(errors: BacktestErrors, horizon: int, coverage: float) -> tuple[float, ...]:
    widening = _widening(errors, horizon)
    scores = errors.sizes / widening[errors.steps - 1]
    count = len(scores)
    if (count + 1) * coverage <= count:
        cut = conformal_cut(scores, None, count, coverage)
    else:  # too few errors to show so high a quantile, so they are taken to be normal
        cut = max(np.sqrt(np.mean(scores**2)) * stdtrit(count, (1 + coverage) / 2), scores.max())
    return tuple((cut * widening).tolist())


def _widening(errors: BacktestErrors, horizon: int) -> np.ndarray:
    """Fit the errors' mean size by step, as a sum of curves that all rise and flatten."""
    steps = np.arange(1, horizon + 1)
    levelling = [1 - 0.5 ** (steps / half_life) for half_life in (1, 4)]
    curves = np.column_stack([np.ones(horizon), *levelling, np.log(steps), np.sqrt(steps)])
    sizes = np.minimum(errors.sizes, np.quantile(errors.sizes, _TRIMMED_SHARE))
    counts = np.bincount(errors.steps - 1, minlength=horizon)
    means = np.bincount(errors.steps - 1, sizes, horizon) / counts.clip(1)
    weights = np.sqrt(counts)
    fitted = curves @ nnls(curves * weights[:, None], means * weights)[0]
    if not fitted.any():
        fitted = np.ones(horizon)
    return fitted * (1 + _LEAST_WIDENING * (steps - 1) / horizon)
