"""The holidays that fall in each step of a history, by the local date."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trialbook.errors import InputError
from trialbook.problems.series.countries import Day, calendar_code, days_of, known_years
from trialbook.problems.series.design import Design
from trialbook.problems.series.frequency import DAY, WEEK
from trialbook.problems.series.history import History

_FRIDAY = 4


class StepHolidays(NamedTuple):
    """Each array has an entry for each step, the coming ones too."""

    kind: np.ndarray  # a `Day`: of a longer step's days, the one that counts most
    name: np.ndarray  # of that day's holiday, or ""
    share: np.ndarray  # of the step's days that are holidays. A bridge day counts half.
    moving_share: np.ndarray  # that are holidays whose date changes from year to year, as Easter's


def checked_holidays(given: str | None, history: History) -> str | None:
    """Give the code of the calendar that --holidays names, if this history can use it."""
    if given is None:
        return None
    code = calendar_code(given)
    time = history.layout.time.name
    if history.layout.frequency.unit == "number":
        raise InputError(
            f"--holidays needs dates, but {time!r} holds numbered steps. Write its times as "
            "2024-01-31 or 2024-01, or leave --holidays out."
        )
    years = known_years(code)
    last = history.length - 1
    if _year(history.local_times(np.array([last]))[0]) not in years:
        raise InputError(
            f"The holidays of {code} are known from {years[0]} to {years[-1]}, but {time!r} ends "
            f"with {history.when(last)}. Leave --holidays out, or give them in a --known column."
        )
    return code


def holiday_share(history: History, design: Design) -> np.ndarray:
    """Give for each step, the coming ones too, how much of it is a holiday: from 0 to 1."""
    if not design.holidays:
        return np.zeros(history.row_numbers.shape[1])
    return step_holidays(history, design).share


def step_holidays(history: History, design: Design) -> StepHolidays:
    assert design.holidays
    first, end = _dates_covered(history)
    # A year more on each side, for the days around New Year and for the dates of a year before.
    days = days_of(design.holidays, _year(first[0]) - 1, _year(end[-1]) + 1)
    dates = days.index.to_numpy()
    kinds = days["kind"].to_numpy()
    lengths = (end - first).astype(int)
    starts = lengths.cumsum() - lengths
    # These have an entry for each pair of a step and one of its days.
    step = np.arange(len(first)).repeat(lengths)
    day = dates.searchsorted(first)[step] + np.arange(len(step)) - starts[step]
    is_counted = (step < history.length) | history.has_holidays_ahead
    kind = np.where(is_counted, kinds[day], Day.ORDINARY)

    def share_of(weights: np.ndarray) -> np.ndarray:
        return np.bincount(step, weights) / lengths

    is_holiday = kind >= Day.WEEKEND_HOLIDAY
    holiday_names = days["name"].where(kinds >= Day.WEEKEND_HOLIDAY)
    a_year_before = holiday_names.reindex(days.index - pd.DateOffset(years=1))
    has_moved = holiday_names.to_numpy() != a_year_before.to_numpy()
    chief = np.lexsort((-kind, step))[starts]
    return StepHolidays(
        kind[chief],
        np.where(kind[chief] == Day.ORDINARY, "", days["name"].to_numpy()[day[chief]]),
        share_of(is_holiday + (kind == Day.BRIDGE) / 2),
        share_of(is_holiday & has_moved[day]),
    )


def _dates_covered(history: History) -> tuple[np.ndarray, np.ndarray]:
    """Give each step's first date, and the date after its last.

    A step starts at its time. But a week that is dated by a Friday, Saturday or Sunday ends with
    that day, and months that are dated by a month's end do too.
    """
    frequency = history.layout.frequency
    steps = np.arange(history.row_numbers.shape[1] + 1)
    dates = history.local_times(steps).astype("datetime64[D]")
    if frequency.unit == "microsecond" and frequency.step <= DAY:
        return dates[:-1], dates[:-1] + 1
    if frequency.unit == "month" and not frequency.timetable:
        months = dates.astype("datetime64[M]")
        if frequency.day_rule in ("last", "last working"):
            months -= int(frequency.step) - 1
        dates = months.astype("datetime64[D]")
    elif frequency.step % WEEK == 0 and pd.Timestamp(dates[0]).day_of_week >= _FRIDAY:
        dates -= int(frequency.step // DAY) - 1
    return dates[:-1], dates[1:]


def _year(time: np.datetime64) -> int:
    return pd.Timestamp(time).year
