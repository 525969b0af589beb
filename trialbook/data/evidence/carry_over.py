"""How many steps a label carries over within its series, as one that looks ahead does.

An event enters a label that looks H steps ahead, and leaves it H steps later. So a change of the
label tends to be undone after exactly H steps. With s the sign of a change, and 0 for none,

    r(k) = mean of s(t) s(t + k), over the changes at t whose series still has a row at t + k.

This is the autocorrelation of the label's differences. For a moving sum it has one negative spike,
at H. Noise and errors that fade give one that shrinks from k = 1 on, and a season one that returns
above 0.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

_MOST_CHANGES = 10_000
_FEWEST_CHANGES = 10
_LONGEST_WINDOW = 400  # steps: over a year of days
_LAGS_FOR_LEVEL = 80
_ALIKE = 0.75  # how far a row is from the next at most, beside two random rows of its series
_EVIDENCE = 4  # standard errors, since hundreds of lags are tried
_SOME_EVIDENCE = 2.5
_LEAST_SPIKE = 0.05
# The highest r(1) of a class that is cut from a number which wanders. Runs have about 0.
_OF_WANDERING = 2**-0.5 - 1
_OF_LASTING = -1 / 6  # halfway from the r(1) of a sum within its window, 0, to that of noise
# Too few steps for a split by time cannot tell runs from wandering, but only both from noise.
_FEW_STEPS = 6
_OF_LASTING_CLASS = (_OF_WANDERING - 0.5) / 2
_SEASON = 0.25  # a correlation that runs alone do not give
_LEVEL = 0.95  # of the difference at twice the lag


class CarryOver(NamedTuple):
    steps: int
    is_window: bool  # changes are undone after so many steps; else the label only keeps its value


class Series:
    """Rows in order of their `units` and then of their `steps`, with one row to a step."""

    def __init__(self, rows: np.ndarray, units: np.ndarray, steps: np.ndarray, labels: np.ndarray):
        self.rows = rows
        self.units = units
        self.steps = steps
        self.ranks = np.sort(labels).searchsorted(labels) / len(labels)
        self.step_count = int(np.ptp(steps)) + 1
        # A key's series is so far from the next that no lag reaches it.
        self._keys = units * 2 * (int(steps.max()) + 1) + steps

    def pairs(self, lag: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the positions of rows, and of those that are `lag` steps later in their series."""
        later, exists = _find(self._keys, self._keys + lag)
        return np.flatnonzero(exists), later[exists]

    def neighbours_are_alike(self) -> bool:
        if len(self.pairs(1)[0]) < _FEWEST_CHANGES:
            return False
        units = np.unique_inverse(self.units).inverse_indices
        sizes = np.bincount(units)
        deviations = self.ranks - (np.bincount(units, self.ranks) / sizes)[units]
        far = 2 * (deviations @ deviations) / (sizes - 1).sum()
        # In a few steps no two rows are far apart. This is the ratio if no change is ever undone.
        least = 3 / (self.step_count + 1)
        return bool(self._distance(1) < max(_ALIKE, (1 + least) / 2) * far)

    def carry_over(self) -> CarryOver | None:
        correlations, errors = self._change_correlations
        if not len(correlations):
            return None
        keeps_value = self._share_that_differs(1) < 0.5
        for lag, depth in _spikes(correlations, errors):
            if not keeps_value and depth < -correlations[0]:
                continue  # noise with promotions of one length, say, and no sum of a window
            # Labels move apart at least until a window ends, and twice as fast as this.
            if self._distance(lag) >= lag * depth * self._distance(1):
                return CarryOver(lag, is_window=True)
        is_in_runs = correlations[0] - _SOME_EVIDENCE * errors[0] > _OF_WANDERING
        if keeps_value and is_in_runs and not _has_season(correlations, errors, _SEASON):
            return CarryOver(self._lag_of_levelling_off(), is_window=False)
        return None

    def changes_last(self) -> bool:
        """Tell whether changes are seldom undone, as within a window that outlasts the rows.

        A level that wanders with no noise does the same.
        """
        correlations, errors = self._change_correlations
        if not len(correlations) or _has_season(correlations, errors, 0):
            return False
        least = _OF_LASTING
        if self.step_count < _FEW_STEPS and self._share_that_differs(1) < 0.5:
            least = _OF_LASTING_CLASS
        return bool(correlations[0] - _SOME_EVIDENCE * errors[0] > least)

    @cached_property
    def _change_correlations(self) -> tuple[np.ndarray, np.ndarray]:
        """Give r(1), r(2), ... and their standard errors, as far as there are enough changes."""
        first, second = self.pairs(1)
        signs = np.sign(self.ranks[second] - self.ranks[first])
        changed = np.flatnonzero(signs)[:_MOST_CHANGES]
        signs = signs[changed]
        at = second[changed]
        keys = self._keys[at]
        steps = np.unique_inverse(self.steps[at]).inverse_indices
        last_rows = self.units.searchsorted(self.units[at], side="right") - 1
        steps_left = self.steps[last_rows] - self.steps[at]
        correlations = []
        errors = []
        for lag in range(1, _LONGEST_WINDOW + 1):
            followed = steps_left >= lag
            count = np.count_nonzero(followed)
            if count < _FEWEST_CHANGES:
                break
            later, exists = _find(keys, keys[followed] + lag)
            products = signs[followed] * signs[later] * exists
            deviations = products - products.mean()
            # What happens to all series at once is one piece of evidence, and not many.
            by_step = np.bincount(steps[followed], deviations)
            correlations.append(products.mean())
            errors.append(np.sqrt(max(deviations @ deviations, by_step @ by_step, 1)) / count)
        return np.array(correlations), np.array(errors)

    def _distance(self, lag: int) -> float:
        first, second = self.pairs(lag)
        return float(((self.ranks[first] - self.ranks[second]) ** 2).sum() / max(len(first), 1))

    def _share_that_differs(self, lag: int) -> float:
        first, second = self.pairs(lag)
        return np.count_nonzero(self.ranks[first] != self.ranks[second]) / max(len(first), 1)

    def _lag_of_levelling_off(self) -> int:
        """Find the lag from which rows that are further apart hardly differ more often."""
        lags = np.unique(np.geomspace(1, self.step_count - 1, _LAGS_FOR_LEVEL).round().astype(int))
        shares = np.array([self._share_that_differs(lag) for lag in lags])
        for lag, share in zip(lags, shares, strict=True):
            further = shares[(lags > lag) & (lags <= 2 * lag)]
            if len(further) and share >= _LEVEL * np.median(further):
                return int(lag)
        return self.step_count


def _spikes(correlations: np.ndarray, errors: np.ndarray) -> Iterator[tuple[int, float]]:
    """Give the lags whose correlation lies clearly below 0 and those just before, and how far."""
    depths = np.zeros(len(correlations))
    certainties = np.zeros(len(correlations))
    for at in range(1, len(correlations)):
        before = slice(at // 2, at)
        depths[at] = min(correlations[before].mean(), 0) - correlations[at]
        error_before = np.linalg.norm(errors[before]) / len(errors[before])
        certainties[at] = depths[at] / np.hypot(errors[at], error_before)
    for at in np.argsort(-certainties).tolist():
        if certainties[at] < _EVIDENCE:
            return
        # Within a window nothing returns. Beyond it, events that come at fixed intervals may.
        within = slice(at // 2 + 1, at)
        returns_within = _has_season(correlations[within], errors[within], depths[at] / 4)
        returns_later = _has_season(correlations[at:], errors[at:], depths[at])
        if depths[at] >= _LEAST_SPIKE and not (returns_within or returns_later):
            # A window such as 60 days is no whole number of weeks, and ends within the next step.
            ends_later = (certainties[at + 1 : at + 2] > _SOME_EVIDENCE).any()
            yield at + 1 + int(ends_later), depths[at]


def _has_season(correlations: np.ndarray, errors: np.ndarray, size: float) -> bool:
    return bool((correlations - _EVIDENCE * errors > size).any())


def _find(keys: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the place of each wanted key among the sorted keys, and whether it is there."""
    places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    return places, keys[places] == wanted
