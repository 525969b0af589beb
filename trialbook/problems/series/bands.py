"""Bands and quantiles, from the backtests' errors.

    an end = prediction + size · factor

A factor is a quantile of the backtests' errors, in sizes, so a band is as lopsided as they were.
Steps have their own factors, and so does each level of totals. Where series differ in how noisy
they are, so do their factors.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from trialbook.problems.series.estimates import Estimates

_MOST_CLASSES = 5  # of noise
_SERIES_A_CLASS = 30
_OLDEST_WEIGHT = 0.25  # of a backtest, beside the latest one's: errors change over the years
_DRAWS = 20_000
_TAILS_TRIED = 41


class Forecasts(NamedTuple):
    """In the target's units, with an entry a row."""

    prediction: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    quantile: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence[Forecasts]) -> Forecasts:
        answers: list[Any] = [
            None if arrays[0] is None else np.concatenate(arrays)
            for arrays in zip(*parts, strict=True)
        ]
        return cls(*answers)

    def columns(self) -> dict[str, np.ndarray]:
        names = ("prediction", "prediction_low", "prediction_high", "prediction_quantile")
        return {name: part for name, part in zip(names, self, strict=True) if part is not None}


class Factors(NamedTuple):
    """Each list has an entry for a class of noise, and is empty if it was not asked for."""

    noise: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()
    quantile: Sequence[float] = ()
    # A band reaches down to 0 wherever the chance of a 0 is above this.
    likely_zero: float = 1

    @classmethod
    def fit(
        cls, backtests: Estimates, horizon: int, coverage: float | None, quantile: float | None
    ) -> Factors:
        count = np.clip(len(np.unique(backtests.groups)) // _SERIES_A_CLASS, 1, _MOST_CLASSES)
        classes = np.array_split(np.argsort(backtests.noise, kind="stable"), count)
        likely_zero = (1 - (coverage or 0)) / 2
        noise, low, high, quantiles = [], [], [], []
        for rows in classes:
            noise.append(float(np.median(backtests.noise[rows])))
            errors, drawn = _coming_errors(backtests.take(rows), horizon)
            if coverage:
                ends = _ends(errors, _reaches_zero(drawn, likely_zero), coverage)
                low.append(min(ends[0], 0))
                high.append(max(ends[1], 0))
            if quantile:
                quantiles.append(float(np.quantile(errors, quantile)))
        return cls(noise, low, high, quantiles, likely_zero)

    def forecasts(self, estimates: Estimates) -> Forecasts:
        def end(factors: Sequence[float]) -> np.ndarray | None:
            if not factors:
                return None
            distance = estimates.size * np.interp(estimates.noise, self.noise, factors)
            return np.maximum(estimates.prediction + distance, estimates.floor)

        low = end(self.low)
        if low is not None:
            low[_reaches_zero(estimates, self.likely_zero)] = 0
        return Forecasts(estimates.prediction, low, end(self.high), end(self.quantile))


def _reaches_zero(estimates: Estimates, likely_zero: float) -> np.ndarray:
    return (estimates.zero_chance > likely_zero) & (estimates.floor == 0)


def _ends(errors: np.ndarray, reaches_zero: np.ndarray, coverage: float) -> list[float]:
    """Cut the same share off both tails, and as much as the coverage allows.

    No value lies below a band that reaches 0, so for slow series the upper tail gets all misses.
    """
    tails = np.linspace((1 - coverage) / 2, min(1 - coverage, 0.5), _TAILS_TRIED)
    lows = np.quantile(errors, tails)
    below = np.searchsorted(np.sort(errors[~reaches_zero]), lows) / len(errors)
    chosen = np.abs(below + tails - (1 - coverage)).argmin()
    return [float(lows[chosen]), float(np.quantile(errors, 1 - tails[chosen]))]


def _coming_errors(backtests: Estimates, horizon: int) -> tuple[np.ndarray, Estimates]:
    """Draw errors that a coming window may have, each from one of the backtests' forecasts.

    A window's errors share a part, as when all sales are up. The few windows of a history cannot
    show all that this part may be, so it is drawn from Student's t distribution instead.
    """
    origins, window = np.unique_inverse(backtests.origins)
    counts = np.bincount(window)
    shared = pd.Series(backtests.errors).groupby(window).median().to_numpy()
    age = (origins.max() - origins) / max(np.ptp(origins), 1)
    recency = _OLDEST_WEIGHT**age
    weights = recency * np.bincount(window, backtests.completeness) / counts
    freedom = _independent_windows(origins, weights, horizon)

    mean = np.average(shared, weights=weights)
    variance = np.average((shared - mean) ** 2, weights=weights)
    # A bias counts as far as it stands out from the differences between the windows.
    bias = 0.0
    if freedom > 1 and mean:
        bias = mean * max(1 - variance / (freedom - 1) / mean**2, 0)
    spread = np.sqrt(np.average((shared - bias) ** 2, weights=weights) + bias**2 / freedom)

    random = np.random.default_rng(0)
    even_shares = (np.arange(_DRAWS) + 0.5) / _DRAWS
    by_error = np.argsort(backtests.errors, kind="stable")
    reached = np.cumsum(recency[window][by_error])
    rows = by_error[np.searchsorted(reached, even_shares * reached[-1])]
    shares = random.permutation(even_shares)
    own_part = (backtests.errors - shared[window])[rows]
    return own_part + bias + spread * stdtrit(freedom, shares), backtests.take(rows)


def _independent_windows(origins: np.ndarray, weights: np.ndarray, horizon: int) -> float:
    """Count the windows as Satterthwaite does: those that overlap, or weigh little, count less."""
    overlaps = (1 - np.abs(origins[:, None] - origins) / horizon).clip(0)
    return float(weights.sum() ** 2 / (weights @ overlaps**2 @ weights))
