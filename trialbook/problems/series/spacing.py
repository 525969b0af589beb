"""Finds a table's step. Every calendar that could be meant is tried on its times.

The best has its steps at the rows' very times, and most rows one step after the row before. Of
equals, the plainest wins.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from trialbook.problems.series.frequency import (
    DAY,
    MINUTE,
    UNITS,
    WEEK,
    DayRule,
    Frequency,
    Unit,
    dated,
    ticks_of,
)
from trialbook.problems.series.timetables import DAYS, Timetable, likely_timetables

REGULAR_SHARE = 0.9  # of the times must keep to a rule for it to be the table's
FIRST_MONDAY = 4 * DAY  # 5 January 1970
_SHORTEST_MONTH = 28 * DAY
_NEWEST_TIMES = 15  # that say where the coming steps lie
_MOST_GAPS = 100_000  # that are looked at
_ROUNDING = 0.05  # of a step: how far the usual gap may be from the round length that was meant
# Where rows are missing at random, one step is the commonest gap, or by chance nearly so.
_LEAST_SINGLE_STEPS = 1 / 3  # of the count of the commonest
_MOST_STEPS_BETWEEN_ROWS = 30  # in the median; sparser times are events, and no series
_WEEKS_TO_SEE_CLOSURES = 3
_RARE_SLOT = 0.1  # of the commonest slot's count: a shop that opened on one Sunday is shut on them
_RECENT_WEEKS = 4  # unless it opened on most of the last few


class Fit(NamedTuple):
    """How well a frequency suits the times. The better fit is the greater tuple."""

    holds: bool
    is_exact: bool  # whether most times are their step's own
    single_steps: float  # the share of the rows that are one step after the row before
    exact: float  # if so, their share


class _Times(NamedTuple):
    distinct: np.ndarray  # in order
    # Neighbours within a series, as places in `distinct`:
    earlier: np.ndarray
    later: np.ndarray

    def gaps(self, unit: Unit) -> np.ndarray:
        ticks = ticks_of(self.distinct, unit)
        return ticks[self.later] - ticks[self.earlier]


def find_frequency(
    times: np.ndarray, series: np.ndarray, timetable: Timetable | None = None
) -> tuple[Frequency, Fit] | None:
    """Give the best step for dates or numbers; None if no series has two different times.

    `timetable` is one to try beside the usual ones.
    """
    paired = _with_neighbours(times, series)
    if not len(paired.later):
        return None
    if times.dtype.kind != "M":
        candidates = list(_numbered(paired))
    else:
        candidates = [Frequency.of_timetable(timetable)] if timetable else []
        candidates += _dated(paired)
    fits = {frequency: _fit(frequency, paired) for frequency in dict.fromkeys(candidates)}
    return max(fits.items(), key=lambda pair: pair[1])


def _with_neighbours(times: np.ndarray, series: np.ndarray) -> _Times:
    distinct, places = np.unique(times, return_inverse=True)
    order = np.lexsort((places, series))
    places = places[order]
    pairs = np.flatnonzero((np.diff(series[order]) == 0) & (np.diff(places) > 0))
    if len(pairs) > _MOST_GAPS:
        pairs = np.random.default_rng(0).choice(pairs, _MOST_GAPS, replace=False)
    return _Times(distinct, places[pairs], places[pairs + 1])


def _fit(frequency: Frequency, times: _Times) -> Fit:
    placed = frequency.place(times.distinct)
    steps = placed.positions[times.later] - placed.positions[times.earlier]
    single_steps = np.count_nonzero(steps == 1)
    holds = (
        np.mean(placed.on_step & placed.is_open) >= REGULAR_SHARE
        and single_steps >= _LEAST_SINGLE_STEPS * np.unique_counts(steps).counts.max()
        and np.median(steps) <= _MOST_STEPS_BETWEEN_ROWS
    )
    precision = DAYS if frequency.unit == "month" else times.distinct.dtype
    own = frequency.times(placed.positions).astype(precision)
    exact = float(np.mean(own == times.distinct.astype(precision)))
    is_exact = exact > 0.5
    return Fit(bool(holds), is_exact, single_steps / len(steps), exact * is_exact)


def _numbered(times: _Times) -> Iterator[Frequency]:
    numbers = times.distinct
    gaps = np.round(times.gaps("number"), 9)
    steps = [_commonest(gaps)]
    if not (gaps % 1).any():
        steps.append(_divisor(gaps))
    else:  # such as twelfths of a year, to a few decimals
        usual = _usual(gaps)
        steps = [1 / max(round(1 / usual), 1), *steps, usual]
    decimals = next((count for count in range(10) if (numbers.round(count) == numbers).all()), None)
    for step in filter(None, steps):
        yield replace(_evenly_spaced("number", numbers, step), decimals=decimals)


def _dated(times: _Times) -> Iterator[Frequency]:
    gaps = times.gaps("microsecond")
    usual = _usual(gaps)
    months = times.gaps("month")
    lengths = [*UNITS.values(), 1]
    if usual >= (1 - _ROUNDING) * _SHORTEST_MONTH and months.any():
        lengths = [WEEK]  # 30 days and 10 hours is about a month, but nobody's step
        for step in (_commonest(months[months > 0]), _divisor(months)):
            yield _monthly(times.distinct, step)
    rounded = [round(usual / length) * length for length in lengths]
    steps = [step for step in rounded if abs(step - usual) <= _ROUNDING * usual]
    for step in dict.fromkeys([*steps, _commonest(gaps), _divisor(gaps)]):
        yield _without_closures(_evenly_spaced("microsecond", times.distinct, step), times.distinct)
    for timetable in likely_timetables(times.distinct.astype(DAYS), usual / DAY):
        yield Frequency.of_timetable(timetable)


def _commonest(values: np.ndarray) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()].item()


def _divisor(gaps: np.ndarray) -> int:
    return int(np.gcd.reduce(gaps.astype(np.int64)))


def _usual(gaps: np.ndarray) -> float:
    """Give the mean of the gaps that are about as long as the middle one."""
    middle = np.quantile(gaps, 0.5, method="lower")
    return float(gaps[np.abs(gaps - middle) <= middle / 3].mean())


def _evenly_spaced(unit: Unit, distinct: np.ndarray, step: float) -> Frequency:
    # For dates, the anchor is the first step of a week, which `slots` are counted from.
    start = FIRST_MONDAY if unit == "microsecond" else 0
    offsets = np.round((ticks_of(distinct, unit) - start) % step, 9)
    newest = offsets[-_NEWEST_TIMES:]
    offset = _commonest(newest)
    if unit != "month" and np.mean(newest == offset) <= 0.5:  # a logger is never quite on time
        lengths = [*UNITS.values(), 1] if unit == "microsecond" else [1, step / 2]
        shorter = [length for length in lengths if length < step]
        offset = _roundest(offsets, step, [step, *shorter])
    return Frequency(unit, step, start + offset)


def _roundest(offsets: np.ndarray, step: float, lengths: list[float]) -> float:
    """Give the roundest offset near these, which lie on a circle: just before 0 is near to it."""
    middle = np.angle(np.exp(2j * np.pi * offsets / step).mean()) / (2 * np.pi) * step
    deviations = (offsets - middle + step / 2) % step - step / 2
    spread = min(np.ptp(deviations), _ROUNDING * step)
    for length in lengths:
        rounded = round(middle / length) * length
        if abs(rounded - middle) <= spread:
            return rounded % step
    return float(middle % step)


def _monthly(distinct: np.ndarray, step: float) -> Frequency:
    days = distinct.astype(DAYS)
    months = distinct.astype("datetime64[M]")
    day = int(_commonest(pd.DatetimeIndex(days).day.to_numpy()))
    rules = sorted(get_args(DayRule), key=lambda rule: rule != "last")
    rule = max(rules, key=lambda rule: np.count_nonzero(dated(months, rule, day) == days))
    time_of_day = int(_commonest(ticks_of(distinct, "microsecond") % DAY))
    evenly = _evenly_spaced("month", distinct, step)
    return replace(evenly, day_rule=rule, day=day, time_of_day=time_of_day)


def _without_closures(frequency: Frequency, distinct: np.ndarray) -> Frequency:
    """Leave out the steps of the week that have no rows, such as weekends or nights."""
    if not MINUTE <= frequency.step <= DAY or DAY % frequency.step:
        return frequency
    steps_a_week = int(WEEK // frequency.step)
    positions = np.unique(frequency.place(distinct).positions)
    counts = np.bincount(positions % steps_a_week, minlength=steps_a_week)
    recent = positions[positions > positions[-1] - _RECENT_WEEKS * steps_a_week]
    recent_counts = np.bincount(recent % steps_a_week, minlength=steps_a_week)
    is_open = (counts > _RARE_SLOT * counts.max()) | (recent_counts >= _RECENT_WEEKS / 2)
    if is_open.all() or np.median(counts[is_open]) < _WEEKS_TO_SEE_CLOSURES:
        return frequency
    return replace(frequency, slots=tuple(np.flatnonzero(is_open).tolist()))
