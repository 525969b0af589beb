"""Which forecasts are asked for, and what each of them may know of a column."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

SEASONAL_LAGS = 4  # how many seasons count as recent


class Windows(NamedTuple):
    """Some pairs of a series and an origin, and the rows that are forecast from them."""

    series: np.ndarray
    origins: np.ndarray
    rows: np.ndarray  # their places among the targets
    window: np.ndarray  # for each of those rows, its pair's place here


class Targets(NamedTuple):
    """Which values are to be forecast. Each array has an entry a row."""

    series: np.ndarray
    origins: np.ndarray  # the last step that is known
    steps: np.ndarray  # ahead of the origin, from 1

    @classmethod
    def windows(cls, series: np.ndarray, origins: np.ndarray, horizon: int) -> Targets:
        """Give every step up to the horizon, for each pair of a series and an origin."""
        steps = np.tile(np.arange(1, horizon + 1), len(series))
        return cls(series.repeat(horizon), origins.repeat(horizon), steps)

    @classmethod
    def joined(cls, parts: Sequence[Targets]) -> Targets:
        return cls(*np.hstack(parts))

    @property
    def times(self) -> np.ndarray:
        return self.origins + self.steps

    def take(self, rows: np.ndarray) -> Targets:
        return Targets(self.series[rows], self.origins[rows], self.steps[rows])

    @property
    def window_numbers(self) -> np.ndarray:
        """For each row, the number of its pair of series and origin, counted from 0."""
        pairs = self.series * (self.origins.max(initial=0) + 1) + self.origins
        return np.unique_inverse(pairs).inverse_indices

    def largest_series(self, prediction: np.ndarray, most: int) -> np.ndarray:
        """Give the series whose forecasts are largest, the largest first."""
        present, place = np.unique_inverse(self.series)
        sizes = np.bincount(place, np.abs(prediction))
        return present[np.argsort(-sizes, kind="stable")[:most]]

    def by_window(self, most: int) -> Iterator[Windows]:
        """Go through the pairs of series and origin, so many at a time."""
        numbers = self.window_numbers
        order = np.argsort(numbers, kind="stable")
        starts = np.searchsorted(numbers[order], np.arange(0, numbers.max(initial=-1) + 1, most))
        for rows in np.split(order, starts)[1:]:
            _, first, window = np.unique(numbers[rows], return_index=True, return_inverse=True)
            yield Windows(self.series[rows[first]], self.origins[rows[first]], rows, window)


class Past:
    """One column's values as each row's origin knew them."""

    def __init__(self, values: np.ndarray, targets: Targets, clock_shifts: np.ndarray) -> None:
        self._values = values
        self._clock_shifts = clock_shifts
        self._series = targets.series
        self._origins = targets.origins
        self._steps = targets.steps
        is_seen = ~np.isnan(values)
        self._counts = np.pad(is_seen.cumsum(axis=1), [(0, 0), (1, 0)])
        self._sums = np.pad(np.where(is_seen, values, 0).cumsum(axis=1), [(0, 0), (1, 0)])

    def ago(self, steps: Any) -> np.ndarray:
        times = self._origins - steps
        return np.where(times >= 0, self._values[self._series, np.maximum(times, 0)], np.nan)

    def seasons_ago(self, season: int, further: int = 0) -> np.ndarray:
        """Give the latest value at the row's own step of the season, or one `further` back.

        Across a clock change, that is the step at which the clock showed the same.
        """
        steps = -self._steps % season + further * season
        shift_then = self._clock_shifts[np.maximum(self._origins - steps, 0)]
        steps -= self._clock_shifts[self._origins + self._steps] - shift_then
        return self.ago(np.where(steps < 0, steps % season, steps))

    def recent_seasons(self, season: int) -> list[np.ndarray]:
        """Give the last few values at the row's own step of the season, the latest first."""
        return [self.seasons_ago(season, further) for further in range(SEASONAL_LAGS)]

    @cached_property
    def latest(self) -> np.ndarray:
        times = np.where(np.isnan(self._values), 0, np.arange(self._values.shape[1]))
        latest = np.maximum.accumulate(times, axis=1)[self._series, self._origins]
        return self._values[self._series, latest]

    def extreme(self, of_two: np.ufunc) -> np.ndarray:
        """Give the lowest value so far, with `np.fmin`, or the highest, with `np.fmax`."""
        return of_two.accumulate(self._values, axis=1)[self._series, self._origins]

    def count(self) -> np.ndarray:
        return self._counts[self._series, self._origins + 1]

    def mean(self, steps: int | None = None, ago: int = 0) -> np.ndarray:
        """Give the mean of so many steps, or of all, that end `ago` steps before the origin."""
        end = np.maximum(self._origins + 1 - ago, 0)
        start = np.zeros_like(end) if steps is None else np.maximum(end - steps, 0)
        count = self._counts[self._series, end] - self._counts[self._series, start]
        total = self._sums[self._series, end] - self._sums[self._series, start]
        return np.where(count > 0, total / count.clip(1), np.nan)
