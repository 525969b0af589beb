"""Kaplan and Meier's curve, and the intervals of time into which it is cut.

A model's outputs for a row are its mean duration, and then its chance of outlasting each interval.
Within an interval, a row's curve falls when the training rows' curve does. So every answer is a
weighted sum of the outputs, also for a blend, and whole months or years are read rightly.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trialbook.data.extremes import ordinary_ranges

_MOST_STEPS = 250  # of the curve that is saved
_INTERVALS = (4, 16)  # the fewest and the most
_EVENTS_AN_INTERVAL = 10
_MOST_ROW_INTERVALS = 200_000  # rows × intervals, which a classifier is fitted on
FOLLOWED = 0.1  # a score ends where a row's chance of still being watched falls below this


def records(durations: np.ndarray, ended: np.ndarray) -> np.ndarray:
    labels = np.empty(len(durations), [("duration", float), ("ended", bool)])
    labels["duration"] = durations
    labels["ended"] = ended
    return labels


class Steps(NamedTuple):
    """A curve that begins at 1, and has a new value from each of its times on."""

    times: np.ndarray
    values: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.append(1.0, self.values)[self.times.searchsorted(times, "right")]

    def just_before(self, times: np.ndarray) -> np.ndarray:
        return np.append(1.0, self.values)[self.times.searchsorted(times, "left")]


def kaplan_meier(labels: np.ndarray, weights: np.ndarray | None = None) -> Steps:
    """Give the chance of lasting beyond each time."""
    times, ended, _, at_risk = _counts(labels, weights)
    return Steps(times, np.cumprod(1 - _share(ended, at_risk)))


def still_watched(labels: np.ndarray, weights: np.ndarray | None = None) -> Steps:
    """Give the same for censoring. At one time, events come before it."""
    times, ended, censored, at_risk = _counts(labels, weights)
    return Steps(times, np.cumprod(1 - _share(censored, at_risk - ended)))


def followed_until(labels: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Give the time from which on too few of the rows are watched to score a model."""
    watched = still_watched(labels, weights)
    too_few = watched.times[watched.values < FOLLOWED]
    return float(too_few[0]) if len(too_few) else np.inf


def surprises(labels: np.ndarray) -> np.ndarray:
    """Give the martingale residuals: each row's event, less the hazard that it has been through."""
    times, ended, _, at_risk = _counts(labels, None)
    hazards = np.cumsum(_share(ended, at_risk))
    return labels["ended"] - hazards[times.searchsorted(labels["duration"])]


def _counts(labels: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """Give the distinct times, and at each the rows that end, are censored, and are at risk."""
    times, places = np.unique(labels["duration"], return_inverse=True)
    weights = np.ones(len(labels)) if weights is None else weights
    ended = np.bincount(places, weights * labels["ended"])
    censored = np.bincount(places, weights * ~labels["ended"])
    return times, ended, censored, np.cumsum((ended + censored)[::-1])[::-1]


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0).clip(0, 1)


@dataclass(frozen=True)
class Timeline:
    times: tuple[float, ...] = ()  # at which the training rows' curve falls
    survival: tuple[float, ...] = ()  # from each of those on
    ends: tuple[float, ...] = ()  # of the intervals
    scored_until: float = 0.0

    @classmethod
    def of(cls, labels: np.ndarray, weights: np.ndarray | None) -> Timeline:
        """It ends at the longest duration, unless that is far from all others, as 9999 is."""
        _, (horizon,) = ordinary_ranges(np.sort(labels["duration"])[None])
        curve = kaplan_meier(labels, weights)
        events = labels["duration"][labels["ended"] & (labels["duration"] <= horizon)]
        times = np.unique(events)
        if len(times) > _MOST_STEPS:
            times = times[_even_places(1 - curve.at(times), _MOST_STEPS)]
        survival = curve.at(times)
        count = min(len(events) // _EVENTS_AN_INTERVAL, _MOST_ROW_INTERVALS // len(labels))
        # The root keeps the hazard of late intervals, which few rows reach, from growing large.
        ends = times[_even_places(1 - np.sqrt(survival), int(np.clip(count, *_INTERVALS)))]
        ends[-1] = horizon
        ordinary = np.quantile(labels["duration"], 1 - FOLLOWED / 2)
        scored_until = min(followed_until(labels, weights), ordinary or horizon, horizon)
        steps = (tuple(times.tolist()), tuple(survival.tolist()))
        return cls(*steps, tuple(ends.tolist()), float(scored_until))

    @property
    def horizon(self) -> float:
        return self.ends[-1]

    def outputs(self, at_ends: np.ndarray) -> np.ndarray:
        """Put each row's mean before its (rows, intervals) chances of lasting."""
        return np.column_stack([self.mean_after(at_ends, np.zeros(1)), at_ends])

    def curves(self, outputs: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Give the (rows, times) chances of lasting beyond some times."""
        return _from_start(outputs[:, 1:]) @ self._mixtures(times).T

    def survival_at(self, outputs: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Give each row's chance of lasting beyond its own time."""
        return (_from_start(outputs[:, 1:]) * self._mixtures(times)).sum(axis=1)

    def mean_after(self, at_ends: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Give the area under each row's curve, from its own time to the horizon."""
        edges, areas = self._areas
        left = np.column_stack([np.interp(times, edges, area) for area in areas.T])
        return (_from_start(at_ends) * left).sum(axis=1)

    def exposures(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give (rows, intervals): whether a row ended there, and what share of it was watched."""
        intervals = np.arange(len(self.ends))
        last = np.searchsorted(self.ends, labels["duration"])
        events = labels["ended"][:, None] & (last[:, None] == intervals)
        watched = (self._progress(labels["duration"])[:, None] - intervals).clip(0, 1)
        return events, np.where(events, 1.0, watched)

    @cached_property
    def _steps(self) -> Steps:
        return Steps(np.array(self.times), np.array(self.survival))

    @cached_property
    def _areas(self) -> tuple[np.ndarray, np.ndarray]:
        """The times of all steps, and from each the area to the horizon, as a mixture."""
        edges = np.unique([0, *self.times, self.horizon])
        slices = np.diff(edges, append=self.horizon)[:, None] * self._mixtures(edges)
        return edges, np.cumsum(slices[::-1], axis=0)[::-1]

    def _progress(self, times: np.ndarray) -> np.ndarray:
        """Count the intervals that have passed, the last one by the share of its fall."""
        fallen = 1 - np.append(1.0, self._steps.at(np.array(self.ends)))
        return np.interp(1 - self._steps.at(times), fallen, np.arange(len(fallen)))

    def _mixtures(self, times: np.ndarray) -> np.ndarray:
        """Give (times, 1 + intervals) weights, of the start and of the intervals' ends."""
        distances = self._progress(times)[:, None] - np.arange(len(self.ends) + 1)
        return (1 - np.abs(distances)).clip(0)


def _from_start(at_ends: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(at_ends)), at_ends])


def _even_places(rising: np.ndarray, count: int) -> np.ndarray:
    """Find where some values first reach each of `count` even steps up to their last."""
    places = rising.searchsorted(np.linspace(0, rising[-1], count + 1)[1:])
    return np.unique([*places[:-1], len(rising) - 1])
