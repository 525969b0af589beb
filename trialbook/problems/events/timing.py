"""When a log begins and ends, and at which cut-offs its entities are looked at. All is in steps."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.conform import conform
from trialbook.data.moments import moments_of_parts
from trialbook.data.table import Column
from trialbook.errors import InputError
from trialbook.options.span import MONTHS_IN, SECONDS_IN, STEPS, Span
from trialbook.related.clock import Clock

_DAYS_IN_MONTH = 30
_WEEK = 7
_MONTHS = (30, 31)  # days
_RECENT_STEPS = 60  # with rows, which show what is usual
_THIN = 0.1  # of the usual rows in a step
_UNFINISHED = 0.5  # likewise
_STRAY_ROWS = 0.01  # of all rows, at most
_PLACEHOLDERS = 0.2  # likewise, beyond a silence that is longer than the rest of the log
_MONTH_ENDS = 3  # days by which months differ
_LONG_SILENCE = 3  # times as long as nearly all others
_SHORT_HORIZON = 7  # steps, up to which an unfinished one would spoil the latest features


@dataclass(frozen=True)
class Horizon:
    span: Span
    clock: Clock

    @classmethod
    def of(cls, given: Any, time: Column, has_time_of_day: bool) -> "Horizon":
        span = Span.parse(str(given))
        counts = span.unit in (None, STEPS)
        if counts and time.kind == "date":
            raise InputError(
                f"--horizon {given} needs a unit, since {time.name!r} holds dates. Give it as "
                f"{span.amount:g}d, '{span.amount:g} weeks' or '{span.amount:g} months'."
            )
        if not counts and time.kind != "date":
            raise InputError(
                f"--horizon '{given}' needs dates, but {time.name!r} only counts. Give a plain "
                "number in its own unit, or name a column of dates with --time."
            )
        if counts:
            return cls(Span(span.amount), Clock(STEPS))
        if span.unit in MONTHS_IN:
            horizon = cls(span, Clock("days"))
        else:
            seconds = span.amount * SECONDS_IN[str(span.unit)]
            horizon = cls(span, Clock.for_span(seconds, has_time_of_day))
            if seconds % SECONDS_IN[horizon.clock.unit]:
                raise InputError(
                    f"--horizon '{given}' is finer than the times in {time.name!r} can serve. Give "
                    f"whole {horizon.clock.unit}."
                )
        if not 0 < horizon.steps < 40_000:
            raise InputError(f"--horizon '{given}' is out of range. Give a span such as 90d.")
        return horizon

    @property
    def months(self) -> int:
        return int(self.span.amount * MONTHS_IN.get(str(self.span.unit), 0))

    @property
    def steps(self) -> int:
        """Its usual length."""
        if self.months:
            return self.months * _DAYS_IN_MONTH
        if self.clock.counts:
            return int(self.span.amount)
        return round(
            self.span.amount * SECONDS_IN[str(self.span.unit)] / SECONDS_IN[self.clock.unit]
        )

    @property
    def in_words(self) -> str:
        """As in "the next 90 days", or "the next month"."""
        if self.clock.counts:
            return self.clock.span_in_words(self.steps)
        return str(self.span).removeprefix("1 ")

    def after(self, steps: Any, times: int = 1) -> Any:
        """Give the steps so many horizons later. Months are those of the calendar."""
        if not self.months:
            return steps + times * self.steps
        return self._months_after(steps, times * self.months)

    def stride(self, pace: int) -> int:
        """Cut-offs are about a third of a horizon apart. They move through the days of the week
        and of the month, as the days do on which a model is asked."""
        stride = max(round(self.steps / 3), 1)
        if pace > 1 and pace >= stride:
            return min(pace, self.steps)
        while self.clock.unit == "days" and (not stride % _WEEK or stride in _MONTHS):
            stride -= 1
        return stride

    def cutoffs(self, earliest: int, extent: "Extent", stride: int) -> np.ndarray:
        """Count back from the last cut-off whose window is over. A hole would make everyone
        seem lapsed, so none is within a horizon of one."""
        cutoffs = self._cutoffs(earliest, extent.end, stride, extent.pace in _MONTHS)
        if not extent.hole or not len(cutoffs):
            return cutoffs
        begins, ends = extent.hole
        return cutoffs[(self.after(cutoffs) <= begins) | (self.after(cutoffs, -1) >= ends)]

    def _cutoffs(self, earliest: int, end: int, stride: int, is_monthly: bool) -> np.ndarray:
        last = self.after(end, -1)
        if self.months and is_monthly:
            months = max(round(stride / _DAYS_IN_MONTH), 1)
            count = max((last - earliest) // (4 * _WEEK * months) + 1, 0)
            back = [self._months_after(end, -self.months - months * k) for k in range(count)]
            return np.array([cutoff for cutoff in reversed(back) if cutoff >= earliest], int)
        return np.arange(last, earliest - 1, -stride)[::-1]

    def _months_after(self, steps: Any, months: int) -> Any:
        later = pd.DatetimeIndex(self.clock.times(np.atleast_1d(steps))) + pd.DateOffset(
            months=months
        )
        moved = self.clock.steps(later).astype(int)
        return moved if np.ndim(steps) else int(moved[0])


class Extent(NamedTuple):
    first: int
    end: int  # the steps before it are finished
    now: int  # the cut-off at which it is asked what comes next
    pace: int  # the usual steps from one that has rows to the next
    strays: int  # rows that are dated long before or after all others
    hole: tuple[int, int] | None  # a stretch without rows that is unlike any other

    @classmethod
    def of(cls, rows: pd.Series, horizon: int, as_of: float | None) -> "Extent":
        """`rows` counts those of each step that has any, in order, and before `as_of`."""
        ordinary = _without_strays(rows)
        silences = np.diff(ordinary.index[-_RECENT_STEPS:])
        pace = int(np.median(silences)) if len(silences) else 1
        usual = ordinary.iloc[-_RECENT_STEPS:].median()
        last = int(ordinary.index[-1])
        looks_finished = ordinary.iloc[-1] >= _UNFINISHED * usual
        # Rows that come once a week or a month are written at once. Others trickle in all day.
        end = last + 1 if pace > 1 and looks_finished else last
        now = last + 1 if looks_finished or horizon > _SHORT_HORIZON else last
        if as_of is not None:
            now = math.ceil(as_of)
            end = math.floor(as_of) if now <= last + pace else end
        # If rows come only on the first of each month, any later day knows what the second did.
        if (
            pace > 1
            and np.ptp(silences) <= min(_MONTH_ENDS, pace // _WEEK)
            and now <= last + silences.max()
        ):
            now = end = min(now, last + 1)

        backwards = _without_strays(ordinary[::-1].rename(lambda step: -step))
        ordinary = ordinary.iloc[-len(backwards) :]
        strays = int(rows.sum() - ordinary.sum())
        return cls(int(ordinary.index[0]), end, now, pace, strays, _hole(ordinary, horizon))


def _hole(rows: pd.Series, horizon: int) -> tuple[int, int] | None:
    steps = rows.index.to_numpy()
    silences = np.diff(steps)
    if len(silences) < _RECENT_STEPS:
        return None
    second, longest = np.sort(silences)[-2:]
    if longest <= max(_LONG_SILENCE * second, horizon / 3, 2 * _WEEK):
        return None
    at = silences.argmax()
    return int(steps[at]) + 1, int(steps[at + 1])


def _without_strays(rows: pd.Series) -> pd.Series:
    """Leave out the last few rows, if they follow a long silence or are a mere trickle.

    Else one order that is dated next year would leave everyone else without any until then.
    """
    steps = rows.index.to_numpy()
    from_here = rows[::-1].cumsum()[::-1].to_numpy()
    is_few = from_here <= max(_STRAY_ROWS * from_here[0], 1)
    bulk = int(np.count_nonzero(~is_few))
    if bulk < 2:
        return rows
    silences = np.diff(steps, prepend=steps[0])
    is_cut_off = is_few & (silences > _LONG_SILENCE * np.quantile(silences[1:bulk], 0.99) + 1)
    is_cut_off |= (from_here <= _PLACEHOLDERS * from_here[0]) & (silences > np.ptp(steps) / 2)
    rows = rows.iloc[: is_cut_off.argmax()] if is_cut_off.any() else rows
    is_ordinary = rows.to_numpy() >= _THIN * rows.iloc[:bulk].iloc[-_RECENT_STEPS:].median()
    last_ordinary = max(np.flatnonzero(is_ordinary)[-1], min(bulk, len(rows)) - 1)
    return rows.iloc[: last_ordinary + 2]  # the next may be the unfinished one


def read_as_of(given: str, time: Column) -> Any:
    """Read --as-of as the log's own times are read."""
    number = pd.to_numeric(pd.Series([given]), errors="coerce").astype(float)
    if time.kind == "date" and number.notna().all():
        spelled = moments_of_parts([number])
        value = None if spelled is None else spelled.to_numpy()[0]
    else:
        try:
            value = conform(pd.DataFrame({time.name: [given]}), [time])[0][time.name][0]
        except InputError:
            value = None
    if pd.isna(value):
        example = "a date such as 2025-03-01" if time.kind == "date" else "a number"
        raise InputError(
            f"--as-of {given!r} is no time like those in {time.name!r}. Give {example}."
        )
    return value
