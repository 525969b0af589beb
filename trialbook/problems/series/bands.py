"""A forecast's interval, from the errors of its backtests.

    half width = the series' recent error size × `half_widths`[steps ahead - 1]

Those rise with the steps ahead as the backtests' errors did. They are scaled together, so
that the band holds the share of those errors that was asked for, and then widened a little, since
the next period may be unlike the few that were tried.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.special import stdtrit

from trialbook.tasks.conformal import conformal_cut

_TRIMMED_SHARE = 0.98  # larger errors count as this quantile, lest one decide the curve's shape
_LEAST_WIDENING = 0.05  # from the first step to the last, where the errors show none
# Without an allowance, bands of 90% held about 80% of the next values of five real tables.
_OPTIMISM = 1.05  # the folds' errors are those that the model was chosen on
_PERIODS = 6
_SPREADS_ALLOWED = 0.5  # standard deviations of the periods' errors, on a logarithmic scale
_MOST_ALLOWANCE = 1.5


class BacktestErrors(NamedTuple):
    origins: np.ndarray
    steps: np.ndarray
    sizes: np.ndarray  # each absolute error, as a multiple of its series' recent error size

    @classmethod
    def joined(cls, parts: Sequence["BacktestErrors"]) -> "BacktestErrors":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def half_widths_of(errors: BacktestErrors, horizon: int, coverage: float) -> tuple[float, ...]:
    widening = _widening(errors, horizon)
    scores = errors.sizes / widening[errors.steps - 1]
    count = len(scores)
    if (count + 1) * coverage <= count:
        cut = conformal_cut(scores, None, count, coverage)
    else:  # too few errors to show so high a quantile, so they are taken to be normal
        cut = max(np.sqrt(np.mean(scores**2)) * stdtrit(count, (1 + coverage) / 2), scores.max())
    return tuple((cut * _allowance(errors.origins, scores) * widening).tolist())


def _allowance(origins: np.ndarray, scores: np.ndarray) -> float:
    """Give a factor that is the larger, the more the errors' size differed between periods."""
    periods = np.array_split(np.unique(origins), _PERIODS)
    means = [scores[np.isin(origins, period)].mean() for period in periods if len(period)]
    if min(means) <= 0:
        return _MOST_ALLOWANCE
    return min(_OPTIMISM * np.exp(_SPREADS_ALLOWED * np.log(means).std()), _MOST_ALLOWANCE)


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
    fitted = np.maximum(fitted, fitted[fitted > 0].min())  # the logarithm is 0 at the first step
    return fitted * (1 + _LEAST_WIDENING * (steps - 1) / horizon)
