"""How far apart a table's times are, and which seasons follow from that.

A *position* counts steps, so that consecutive steps differ by 1 whatever the calendar does.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from trialbook.errors import InputError
from trialbook.io.dates import DATE_TYPE

# Lengths of time are in microseconds, as dates are.
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
_UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
_MONTH_STEPS = {1: "month", 3: "quarter", 12: "year"}
_FIRST_MONDAY = 4 * DAY  # 5 January 1970
_WEEKS_A_YEAR = 52
_SHORTEST_MONTH = 28 * DAY

# A clock change moves a day by 4% of its length, and a logger's clock drifts by less.
_UNIT_TOLERANCE = 0.05
# A weekly figure may be dated a day early for a holiday, which is 14% of its step.
_STEP_TOLERANCE = 0.2
_REGULAR_SHARE = 0.9  # of the times must keep to a rule for it to be the table's
_WEEKS_TO_SEE_CLOSURES = 3
_RARE_SLOT = 0.1  # of the commonest slot's count: a shop that opened on one Sunday is shut on them
_MOST_STEPS_BETWEEN_ROWS = 30  # in the median; sparser times are events, and no series
_MOST_STEPS_IN_USUAL_GAP = 5  # Mondays and Thursdays are days; the 1st and the 15th are not

DayRule = Literal["day", "last", "first working", "last working"]


@dataclass(frozen=True)
class Frequency:
    """A step is `step` months, microseconds or plain numbers, counted from `anchor`."""

    unit: Literal["month", "microsecond", "number"]
    step: float
    anchor: float
    # The steps of a week that are in use, such as working days. It is empty if all are.
    slots: tuple[int, ...] = ()
    day_rule: DayRule = "day"  # where in its month a monthly step is dated
    day: int = 1

    def positions(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each time's nearest position, and whether the time really is on that step."""
        exact = (_ticks(times, self.unit) - self.anchor) / self.step
        nearest = np.round(exact).astype(np.int64)
        on_step = np.abs(exact - nearest) <= _STEP_TOLERANCE
        if not self.slots:
            return nearest, on_step
        weeks, slot = np.divmod(nearest, self._steps_a_whole_week)
        place = np.searchsorted(self.slots, slot)
        return weeks * len(self.slots) + place, on_step & np.isin(slot, self.slots)

    def times(self, positions: np.ndarray) -> np.ndarray:
        """Give the time of each position."""
        if self.slots:
            weeks, place = np.divmod(positions, len(self.slots))
            positions = weeks * self._steps_a_whole_week + np.array(self.slots)[place]
        if self.unit == "number":
            numbers = self.anchor + self.step * positions
            is_whole = float(self.anchor).is_integer() and float(self.step).is_integer()
            return numbers.astype(np.int64) if is_whole else numbers
        ticks = int(self.anchor) + int(self.step) * positions.astype(np.int64)
        if self.unit == "microsecond":
            return ticks.astype(DATE_TYPE)
        return _dated(ticks.astype("datetime64[M]"), self.day_rule, self.day).astype(DATE_TYPE)

    @property
    def is_counted_in_utc(self) -> bool:
        """Whether, in a table with a time zone, steps run on through a clock change."""
        return self.unit == "microsecond" and self.step <= HOUR and not self.slots

    @property
    def seasons(self) -> dict[str, int]:
        """The calendar's cycles, shortest first, each with its number of steps."""
        if self.unit == "number":
            return {}
        if self.unit == "month":
            lengths = {"year": 12 / self.step}
        else:
            steps_a_week = len(self.slots) or WEEK / self.step
            lengths = {"day": steps_a_week / self._days_a_week, "week": steps_a_week}
            if self.step < MINUTE:
                lengths = {"hour": HOUR / self.step, "day": lengths["day"]}
            elif self.step >= DAY:
                lengths["year"] = _WEEKS_A_YEAR * steps_a_week
        return {name: int(steps) for name, steps in lengths.items() if steps > 1 and steps % 1 == 0}

    @property
    def step_name(self) -> str:
        """One step in words, such as `working day` or `15-minute step`."""
        if self.unit == "number":
            return "step"
        if self.unit == "month":
            return _MONTH_STEPS.get(int(self.step), f"{self.step:g}-month step")
        if self.slots and self.step == DAY:
            return "working day"
        for name, length in _UNITS.items():
            if self.step == length:
                return f"opening {name}" if self.slots else name
            if self.step % length == 0:
                return f"{self.step / length:g}-{name} step"
        return f"{self.step / SECOND:g}-second step"

    def steps_in_words(self, count: int) -> str:
        return f"1 {self.step_name}" if count == 1 else f"{count:,} {self.step_name}s"

    @property
    def _steps_a_whole_week(self) -> int:
        return int(WEEK // self.step)

    @property
    def _days_a_week(self) -> int:
        return len({int(slot * self.step // DAY) for slot in self.slots}) or 7


def find_frequency(times: np.ndarray, series: np.ndarray, column: str) -> Frequency:
    """Find the step of dates or numbers from the gaps within each series."""
    is_dated = times.dtype.kind == "M"
    gaps = _gaps(_ticks(times, "microsecond" if is_dated else "number"), series)
    if not len(gaps):
        raise InputError(
            f"No series has two different times in {column!r}. Name another --time column, or "
            "fewer --series columns."
        )
    distinct = np.unique(times)
    if not is_dated:
        found = _evenly_spaced("number", distinct, np.round(gaps, 9))
    elif np.median(gaps) >= _SHORTEST_MONTH and np.mean(gaps % WEEK == 0) < _REGULAR_SHARE:
        found = _monthly(distinct, _gaps(_ticks(times, "month"), series))
    else:
        found = _evenly_spaced("microsecond", distinct, _in_whole_units(gaps))
    if found is None:
        raise InputError(
            f"The times in {column!r} are not evenly spaced, so they have no next steps. Sum or "
            "average the rows by hour, day, week or month first."
        )
    return _without_closures(found, distinct) if found.unit == "microsecond" else found


def _ticks(times: np.ndarray, unit: str) -> np.ndarray:
    if unit == "number":
        return times.astype(float)
    return times.astype("datetime64[M]" if unit == "month" else DATE_TYPE).astype(np.int64)


def _gaps(ticks: np.ndarray, series: np.ndarray) -> np.ndarray:
    order = np.lexsort((ticks, series))
    gaps = np.diff(ticks[order])
    return gaps[(np.diff(series[order]) == 0) & (gaps > 0)]


def _commonest(values: np.ndarray) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts.argmax()].item()


def _in_whole_units(gaps: np.ndarray) -> np.ndarray:
    """Round the gaps to the longest unit of which nearly all are multiples."""
    for length in (DAY, HOUR, MINUTE, SECOND):
        multiples = np.round(gaps / length).astype(np.int64)
        is_whole = (np.abs(gaps / length - multiples) <= _UNIT_TOLERANCE) & (multiples > 0)
        if is_whole.mean() >= _REGULAR_SHARE:
            return multiples[is_whole] * length
    return gaps


def _evenly_spaced(
    unit: Literal["month", "microsecond", "number"], distinct: np.ndarray, gaps: np.ndarray
) -> Frequency | None:
    """Try the commonest gap as the step, and then the longest that divides all gaps."""
    ticks = _ticks(distinct, unit)
    steps = [_commonest(gaps)]
    divisor = int(np.gcd.reduce(gaps.astype(np.int64)))
    if not (gaps % 1).any() and steps[0] <= _MOST_STEPS_IN_USUAL_GAP * divisor:
        steps.append(divisor)
    for step in steps:
        # For dates, the anchor is the first step of a week, which `slots` are counted from.
        start = _FIRST_MONDAY if unit == "microsecond" else 0
        offsets = np.round((ticks - start) % step, 9)
        if np.mean(offsets == _commonest(offsets)) < 0.5:  # a logger is never quite on time
            offsets = np.round(offsets / step * 4) % 4 * step / 4
        anchor = start + _commonest(offsets)
        frequency = Frequency(unit, step, anchor)
        _, on_step = frequency.positions(distinct)
        if on_step.mean() >= _REGULAR_SHARE and np.median(gaps) <= _MOST_STEPS_BETWEEN_ROWS * step:
            return frequency
    return None


def _monthly(distinct: np.ndarray, gaps: np.ndarray) -> Frequency | None:
    found = _evenly_spaced("month", distinct, gaps) if len(gaps) else None
    if found is None:
        return None
    days = distinct.astype("datetime64[D]")
    months = distinct.astype("datetime64[M]")
    day = int(_commonest(pd.DatetimeIndex(days).day.to_numpy()))
    rules: tuple[DayRule, ...] = ("last", "day", "first working", "last working")
    rule = max(rules, key=lambda rule: np.count_nonzero(_dated(months, rule, day) == days))
    return replace(found, day_rule=rule, day=day)


def _dated(months: np.ndarray, rule: DayRule, day: int) -> np.ndarray:
    first = months.astype("datetime64[D]")
    last = (months + 1).astype("datetime64[D]") - 1
    if rule == "day":
        return np.minimum(first + (day - 1), last)
    if rule == "first working":
        return np.busday_offset(first, 0, roll="forward")
    if rule == "last working":
        return np.busday_offset(last, 0, roll="backward")
    return last


def _without_closures(frequency: Frequency, distinct: np.ndarray) -> Frequency:
    """Leave out the steps of the week that have no rows, such as weekends or nights."""
    if not MINUTE <= frequency.step <= DAY or DAY % frequency.step:
        return frequency
    steps_a_week = int(WEEK // frequency.step)
    positions = np.unique(frequency.positions(distinct)[0])
    counts = np.bincount(positions % steps_a_week, minlength=steps_a_week)
    is_open = counts > _RARE_SLOT * counts.max()
    if is_open.all() or np.median(counts[is_open]) < _WEEKS_TO_SEE_CLOSURES:
        return frequency
    return replace(frequency, slots=tuple(np.flatnonzero(is_open).tolist()))
