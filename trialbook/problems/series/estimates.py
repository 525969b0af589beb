"""Forecasts of steps or of totals, each with the size that its error is expected to have.

    a step's size  = its series' recent error · widening[steps ahead] · Π ratio ** exponent
    a series' total = the sum of its steps' sizes
    a group's total = sqrt((1 - correlation) · Σ size² + correlation · (Σ size)²), over its series

Sizes need only be right in proportion to each other, since `bands.py` scales them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, nnls

from trialbook.problems.series.rows import THETA, SeriesRows

_TRIMMED_SHARE = 0.98  # larger errors count as this quantile, lest one decide a curve's shape
_LEAST_WIDENING = 0.05  # from the first step to the last, where the errors show none
_CORRELATIONS = np.append(0, np.geomspace(1e-5, 1, 41))


@dataclass(frozen=True, eq=False)
class Estimates:
    """Each array has an entry a forecast."""

    origins: np.ndarray
    groups: np.ndarray  # the number of its series, or of its group
    prediction: np.ndarray
    size: np.ndarray
    noise: np.ndarray  # from 0 for a steady series, to 1 for one that sells now and then
    zero_chance: np.ndarray  # as the recent values suggest
    floor: np.ndarray  # 0, or minus infinity
    true: np.ndarray  # NaN for the steps to come
    completeness: np.ndarray  # the share of its group's series that it sums

    @classmethod
    def joined(cls, parts: Sequence[Estimates]) -> Estimates:
        arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*map(np.concatenate, arrays))

    def take(self, rows: np.ndarray) -> Estimates:
        return Estimates(*(array[rows] for array in vars(self).values()))

    @property
    def errors(self) -> np.ndarray:
        """How far the truth lay above the forecast, in sizes."""
        return (self.true - self.prediction) / self.size

    def summed(self, groups: np.ndarray, correlation: float = 1) -> Estimates:
        """Add up those that share an origin and one of `groups`. The sums come in their order."""
        keys = self.origins * (groups.max() + 1) + groups
        _, first, total, counts = np.unique_all(keys)

        def added(values: np.ndarray) -> np.ndarray:
            return np.bincount(total, values)

        variance = (1 - correlation) * added(self.size**2) + correlation * added(self.size) ** 2
        largest = np.zeros(groups.max() + 1)
        np.maximum.at(largest, groups[first], counts)
        with np.errstate(divide="ignore"):
            zero_chance = np.exp(added(np.log(self.zero_chance)))
        return Estimates(
            self.origins[first],
            groups[first],
            added(self.prediction),
            np.sqrt(variance),
            added(self.noise) / counts,
            zero_chance,
            added(self.floor),
            added(self.true),
            counts / largest[groups[first]],
        )


def correlation_of(series_totals: Estimates, groups: np.ndarray) -> float:
    """Give the correlation among a group's series that makes its totals' errors likeliest."""
    apart = series_totals.summed(groups, correlation=0)
    together = series_totals.summed(groups, correlation=1)
    correlations = _CORRELATIONS[:, None]
    variances = (1 - correlations) * apart.size**2 + correlations * together.size**2
    variances *= np.mean(np.abs(series_totals.errors)) ** 2 or 1
    # This is the negative log likelihood of errors with a Laplace distribution.
    losses = np.log(variances) / 2 + np.abs(apart.true - apart.prediction) / np.sqrt(variances)
    return float(_CORRELATIONS[(losses @ apart.completeness).argmin()])


class Sizes(NamedTuple):
    """How a step's error grows with the steps ahead, and with the ratios of `_log_ratios`."""

    widening: Sequence[float]
    exponents: Sequence[float] = (0, 0, 0, 0)

    @classmethod
    def fit(cls, rows: SeriesRows, prediction: np.ndarray, true: np.ndarray, horizon: int) -> Sizes:
        errors = np.abs(true - prediction) / rows.error_size
        errors = np.minimum(errors, np.quantile(errors, _TRIMMED_SHARE))
        widening = _widening(errors, rows.targets.steps, horizon)
        exponents = _exponents(
            errors / widening[rows.targets.steps - 1], _log_ratios(rows, prediction)
        )
        return cls(widening.tolist(), exponents.tolist())

    def of(self, rows: SeriesRows, prediction: np.ndarray) -> np.ndarray:
        widening = np.array(self.widening)[rows.targets.steps - 1]
        return rows.error_size * widening * np.exp(_log_ratios(rows, prediction) @ self.exponents)


def _log_ratios(rows: SeriesRows, prediction: np.ndarray) -> np.ndarray:
    """Errors are larger in a high season or a promotion, after an unusually calm spell, far ahead
    of a short history, and where simple methods disagree."""
    error = np.where(rows.error_size > 0, rows.error_size, 1)
    height = (np.abs(prediction) + error) / (np.abs(rows.level) + error)
    calm = np.where(rows.scale > 0, rows.scale, 1) / error
    youth = 1 + rows.targets.steps / rows.count.clip(1)
    theta = rows.values(rows.frame[THETA].to_numpy())
    disagreement = 1 + np.abs(rows.smoothed - theta) / error
    return np.log(np.column_stack([height, calm, youth, disagreement]))


def _exponents(errors: np.ndarray, log_ratios: np.ndarray) -> np.ndarray:
    """Fit a regression with a log link, by the likelihood of errors with a Laplace distribution."""

    def loss(point: np.ndarray) -> float:
        log_sizes = point[0] + log_ratios @ point[1:]
        return float(np.mean(log_sizes + errors * np.exp(-log_sizes)))

    bounds = [(-10, 10)] + [(0, 1)] * log_ratios.shape[1]
    return minimize(loss, np.zeros(len(bounds)), bounds=bounds).x[1:]


def _widening(errors: np.ndarray, steps_ahead: np.ndarray, horizon: int) -> np.ndarray:
    """Fit the errors' mean size by step, as a sum of curves that all rise and flatten."""
    steps = np.arange(1, horizon + 1)
    levelling = [1 - 0.5 ** (steps / half_life) for half_life in (1, 4)]
    curves = np.column_stack([np.ones(horizon), *levelling, np.log(steps), np.sqrt(steps)])
    counts = np.bincount(steps_ahead - 1, minlength=horizon)
    means = np.bincount(steps_ahead - 1, errors, horizon) / counts.clip(1)
    weights = np.sqrt(counts)
    fitted = curves @ nnls(curves * weights[:, None], means * weights)[0]
    if not fitted.any():
        fitted = np.ones(horizon)
    fitted = np.maximum(fitted, fitted[fitted > 0].min())  # the logarithm is 0 at the first step
    return fitted * (1 + _LEAST_WIDENING * (steps - 1) / horizon)
