"""Time in whole steps, which are days unless the question is about a shorter time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trialbook.io.cells import as_text
from trialbook.io.dates import DATE_TYPE
from trialbook.options.span import SECONDS_IN, STEPS
from trialbook.related.layout import Place
from trialbook.related.store import Store
from trialbook.sql.engine import quoted

_DAY = 24  # hours
_FEWEST_WEEKS = 6  # that do not share a weekday by chance
_FEWEST_STEPS = 3  # in the span that a question is about


@dataclass(frozen=True)
class Clock:
    unit: str  # days, hours or minutes since 1970; or steps, where the times are plain numbers

    @classmethod
    def for_span(cls, seconds: float, has_time_of_day: bool) -> Clock:
        """Give the longest unit that the span has several of, or is made of."""
        if not has_time_of_day:
            return cls("days")
        for unit in ("days", "hours"):
            length = SECONDS_IN[unit]
            if seconds >= _FEWEST_STEPS * length and not seconds % length:
                return cls(unit)
        return cls("minutes")

    @property
    def counts(self) -> bool:
        return self.unit == STEPS

    def step_of(self, time: str) -> str:
        """Give the SQL of the step in which a time lies."""
        if self.counts:
            return f"CAST(floor({time}) AS BIGINT)"
        return f"CAST(floor(epoch({time}) / {SECONDS_IN[self.unit]}) AS BIGINT)"

    def steps(self, times: Any) -> Any:
        """Give times in steps, with their fractions."""
        if self.counts:
            return np.asarray(times, float)
        since_1970 = np.asarray(times, DATE_TYPE) - np.datetime64(0, "s")
        return since_1970 / np.timedelta64(SECONDS_IN[self.unit], "s")

    def times(self, steps: Any) -> Any:
        """Give the time at which each step begins."""
        if self.counts:
            return np.asarray(steps, float)
        seconds = np.asarray(steps, np.int64) * SECONDS_IN[self.unit]
        return seconds.astype("datetime64[s]").astype(DATE_TYPE)

    def shown(self, step: int) -> str:
        return str(step) if self.counts else as_text(pd.Timestamp(self.times([step])[0]))

    def span_in_words(self, steps: int) -> str:
        if self.unit == "hours" and steps > _DAY and not steps % _DAY:
            return f"{steps // _DAY} days"
        return self.unit.removesuffix("s") if steps == 1 else f"{steps} {self.unit}"


def has_time_of_day(store: Store, time: Place) -> bool:
    if store.columns[time.table][time.column].kind != "date":
        return False
    is_midnight = f"{time.sql} = date_trunc('day', {time.sql})"
    return bool(store.rows(f"FROM {quoted(time.table)} WHERE NOT {is_midnight} LIMIT 1"))


def period_of(store: Store, time: Place) -> tuple[int, int]:
    """Give the months and days that each row may sum up, if all are dated as such periods begin."""
    if store.columns[time.table][time.column].kind != "date" or has_time_of_day(store, time):
        return 0, 0
    query = f"SELECT DISTINCT {time.sql} AS x FROM {quoted(time.table)} ORDER BY x"
    dates = store.frame(query)["x"].dropna().dt
    if len(dates.day) > 1 and (dates.day == 1).all():
        return int((12 * dates.year + dates.month).diff().min()), 0
    is_weekly = len(dates.day) >= _FEWEST_WEEKS and dates.day_of_week.nunique() == 1
    return 0, 7 if is_weekly else 0
