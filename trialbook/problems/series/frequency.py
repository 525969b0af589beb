"""A table's step: which times it has, and which seasons follow from it.

A *position* counts steps, so that consecutive steps differ by 1 whatever the calendar does.
"""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from trialbook.io.dates import DATE_TYPE, ONE_DAY, ONE_MONTH
from trialbook.problems.series.timetables import Timetable

# Lengths of time are in microseconds, as dates are.
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
WEEK = 7 * DAY
_AVERAGE_MONTH = 365.25 / 12 * DAY
UNITS = {"week": WEEK, "day": DAY, "hour": HOUR, "minute": MINUTE, "second": SECOND}
_MONTH_STEPS = {1: "month", 3: "quarter", 12: "year", 1 / 2: "half month", 1 / 3: "10-day period"}
_MONTH_STEPS |= {1 / 4: "quarter month", 12 / 13: "4-week period", 12 / 52: "week", 12 / 53: "week"}
_WEEKS_A_YEAR = 52
# A weekly figure may be dated a day early for a holiday, which is 14% of its step.
_STEP_TOLERANCE = 0.2
_DRIFT = 0.002  # a logger that takes 1,201 seconds for 20 minutes still has 72 steps a day

Unit = Literal["month", "microsecond", "number"]
DayRule = Literal["day", "last", "first working", "last working"]


class Placed(NamedTuple):
    """Where some times lie."""

    positions: np.ndarray  # of the nearest steps
    on_step: np.ndarray  # whether the time is close to that step
    is_open: np.ndarray  # whether that step of the week is in use; if not, it has no position


@dataclass(frozen=True)
class Frequency:
    """A step is `step` months, microseconds or plain numbers, counted from `anchor`."""

    unit: Unit
    step: float
    anchor: float
    # The steps of a week that are in use, such as working days. It is empty if all are.
    slots: tuple[int, ...] = ()
    day_rule: DayRule = "day"  # where in its month a monthly step is dated
    day: int = 1
    time_of_day: int = field(default=0, compare=False)
    timetable: Timetable | None = None  # lists the steps, which are then `step` months on average
    ignores_clock: bool = False  # steps of over an hour keep their length through a clock change
    decimals: int | None = field(default=None, compare=False)  # of numbered steps

    @classmethod
    def of_timetable(cls, timetable: Timetable) -> Frequency:
        return cls("month", 12 / timetable.steps_a_year, 0, timetable=timetable)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Frequency:
        saved = saved | {"slots": tuple(saved["slots"])}
        if saved.get("timetable"):
            rule, settings = saved["timetable"]
            saved["timetable"] = Timetable(rule, tuple(settings))
        return cls(**saved)

    def place(self, times: np.ndarray) -> Placed:
        if self.timetable:
            days = ticks_of(self.timetable.days, "microsecond")
            ticks = ticks_of(times.astype("datetime64[D]"), "microsecond")
            exact = np.interp(ticks, days, np.arange(len(days)), left=0.5, right=0.5)
        else:
            exact = (ticks_of(times, self.unit) - self.anchor) / self.step
        nearest = np.round(exact).astype(np.int64)
        on_step = np.abs(exact - nearest) <= _STEP_TOLERANCE
        if not self.slots:
            return Placed(nearest, on_step, np.ones(len(times), bool))
        weeks, slot = np.divmod(nearest, self._steps_a_whole_week)
        place = np.searchsorted(self.slots, slot)
        return Placed(weeks * len(self.slots) + place, on_step, np.isin(slot, self.slots))

    def times(self, positions: np.ndarray) -> np.ndarray:
        """Give the time of each position."""
        if self.timetable:
            return self.timetable.days[positions].astype(DATE_TYPE)
        if self.slots:
            weeks, place = np.divmod(positions, len(self.slots))
            positions = weeks * self._steps_a_whole_week + np.array(self.slots)[place]
        if self.unit == "number":
            numbers = self.anchor + self.step * positions
            if float(self.anchor).is_integer() and float(self.step).is_integer():
                return numbers.astype(np.int64)
            return numbers if self.decimals is None else numbers.round(self.decimals)
        ticks = int(self.anchor) + int(self.step) * positions.astype(np.int64)
        if self.unit == "microsecond":
            return ticks.astype(DATE_TYPE)
        days = dated(ticks.astype("datetime64[M]"), self.day_rule, self.day)
        return days.astype(DATE_TYPE) + np.timedelta64(self.time_of_day, "us")

    @property
    def length(self) -> float:
        """The microseconds that a step of dates has, on average."""
        return self.step * _AVERAGE_MONTH if self.unit == "month" else self.step

    @property
    def is_counted_in_utc(self) -> bool:
        """Whether, in a table with a time zone, steps run on through a clock change."""
        is_short = self.unit == "microsecond" and self.step <= HOUR and not self.slots
        return is_short or self.ignores_clock

    @property
    def seasons(self) -> dict[str, int]:
        """The calendar's cycles, shortest first, each with its number of steps."""
        if self.unit == "number":
            return {}
        if self.timetable:
            lengths: dict[str, float] = {"year": self.timetable.steps_a_year}
        elif self.unit == "month":
            lengths = {"year": 12 / self.step}
        else:
            steps_a_week = len(self.slots) or WEEK / self.step
            lengths = {"day": steps_a_week / self._days_a_week, "week": steps_a_week}
            if self.step < MINUTE:
                lengths = {"hour": HOUR / self.step, "day": lengths["day"]}
            elif self.step >= DAY:
                lengths["year"] = _WEEKS_A_YEAR * steps_a_week
        tolerance = _DRIFT if self.unit == "microsecond" and self.step < DAY else 0
        return {
            name: round(steps)
            for name, steps in lengths.items()
            if round(steps) > 1 and abs(steps - round(steps)) <= tolerance * steps
        }

    @property
    def step_name(self) -> str:
        """One step in words, such as `working day` or `15-minute step`."""
        if self.unit == "number":
            return "step"
        if self.unit == "month":
            return _MONTH_STEPS.get(self.step, f"{self.step:g}-month step")
        if self.slots and self.step == DAY:
            return "working day"
        for name, length in UNITS.items():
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


def ticks_of(times: np.ndarray, unit: Unit) -> np.ndarray:
    """Give times as plain numbers of the unit."""
    if unit == "number":
        return times.astype(float)
    return times.astype("datetime64[M]" if unit == "month" else DATE_TYPE).astype(np.int64)


def dated(months: np.ndarray, rule: DayRule, day: int) -> np.ndarray:
    first = months.astype("datetime64[D]")
    last = (months + ONE_MONTH).astype("datetime64[D]") - ONE_DAY
    if rule == "day":
        return np.minimum(first + (day - 1) * ONE_DAY, last)
    if rule == "first working":
        return np.busday_offset(first, 0, roll="forward")
    if rule == "last working":
        return np.busday_offset(last, 0, roll="backward")
    return last
