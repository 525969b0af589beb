"""How far a question looks ahead, and from which cut-offs. All is in steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import conform
from trialbook.data.moments import moments_of_parts
from trialbook.data.table import Column
from trialbook.errors import InputError
from trialbook.options.span import MONTHS_IN, SECONDS_IN, STEPS, Span
from trialbook.problems.events.extent import WEEK, Extent
from trialbook.related.clock import Clock

_DAYS_IN_MONTH = 30
_MONTHS = (30, 31)  # days


@dataclass(frozen=True)
class Horizon:
    span: Span
    clock: Clock

    @classmethod
    def of(cls, given: Any, time: Column, has_time_of_day: bool) -> Horizon:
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
        while self.clock.unit == "days" and (not stride % WEEK or stride in _MONTHS):
            stride -= 1
        return stride

    def cutoffs(self, earliest: int, extent: Extent, stride: int) -> np.ndarray:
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
            count = max((last - earliest) // (4 * WEEK * months) + 1, 0)
            back = [self._months_after(end, -self.months - months * k) for k in range(count)]
            return np.array([cutoff for cutoff in reversed(back) if cutoff >= earliest], int)
        return np.arange(last, earliest - 1, -stride)[::-1]

    def _months_after(self, steps: Any, months: int) -> Any:
        later = pd.DatetimeIndex(self.clock.times(np.atleast_1d(steps))) + pd.DateOffset(
            months=months
        )
        moved = self.clock.steps(later).astype(int)
        return moved if np.ndim(steps) else int(moved[0])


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
