"""The holidays that fall in each step of a history, by the local date."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trialbook.errors import InputError
from trialbook.io.dates import ONE_DAY, ONE_MONTH
from trialbook.problems.series.countries import Day, calendar_code, days_of, known_years
from trialbook.problems.series.design import Design
from trialbook.problems.series.frequency import DAY, WEEK
from trialbook.problems.series.history import History
from trialbook.problems.series.past import Targets

_FRIDAY = 4
_MONTHS_A_YEAR = 12
_FEW_DAYS = 1.5  # so that up to three holidays without a row may be chance


class StepHolidays(NamedTuple):
    """Each array has an entry for each step, the coming ones too.

    Months have only the holidays that move, since their season has the others.
    """

    kind: np.ndarray  # a `Day`: of a longer step's days, the one that counts most
    name: np.ndarray  # of that day's holiday, or ""
    share: np.ndarray  # of the step's days that are holidays. A bridge day counts half.


def checked_holidays(given: str | None, history: History) -> str | None:
    """Give the code of the calendar that --holidays names, if this history can use it."""
    if given is None:
        return None
    code = calendar_code(given)
    time = history.layout.time.name
    frequency = history.layout.frequency
    if frequency.unit == "number":
        raise InputError(
            f"--holidays needs dates, but {time!r} holds numbered steps. Write its times as "
            "2024-01-31 or 2024-01, or leave --holidays out."
        )
    if frequency.unit == "month" and frequency.step >= _MONTHS_A_YEAR:
        raise InputError(
            f"{time!r} goes by the {frequency.step_name}, and each of those has the same "
            "holidays. Leave --holidays out."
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
    if design.layout.frequency.unit == "month":
        is_counted &= _has_moved(days)[day]
    kind = np.where(is_counted, kinds[day], Day.ORDINARY)
    days_off = (kind >= Day.WEEKEND_HOLIDAY) + (kind == Day.BRIDGE) / 2
    chief = np.lexsort((-kind, step))[starts]
    return StepHolidays(
        kind[chief],
        np.where(kind[chief] == Day.ORDINARY, "", days["name"].to_numpy()[day[chief]]),
        np.bincount(step, days_off) / lengths,
    )


def shut_for_holiday(history: History, design: Design, targets: Targets) -> np.ndarray:
    """Tell which targets fall on a holiday for which their series will have no row.

    Such a series has had a row on under half as many holidays as other days would lead one to
    expect, and on none of that name.
    """
    frequency = design.layout.frequency
    is_shut = np.zeros(len(targets.series), bool)
    if not design.holidays or frequency.unit == "month" or frequency.step > DAY:
        return is_shut
    holidays = step_holidays(history, design)
    kinds = holidays.kind[: history.length]
    dates = history.local_times(np.arange(history.length)).astype("datetime64[D]")
    has_value = ~np.isnan(history.values)
    has_begun = np.logical_or.accumulate(has_value, axis=1)

    def days_with(is_so: np.ndarray, kind: Day) -> np.ndarray:
        by_step = pd.DataFrame(is_so[:, kinds == kind].T)
        return by_step.groupby(dates[kinds == kind]).any().sum().to_numpy()

    open_share = days_with(has_value, Day.ORDINARY) / days_with(has_begun, Day.ORDINARY).clip(1)
    expected = open_share * days_with(has_begun, Day.HOLIDAY)
    shuts = days_with(has_value, Day.HOLIDAY) < expected / 2 - _FEW_DAYS
    is_holiday = holidays.kind >= Day.WEEKEND_HOLIDAY
    for time in np.unique(targets.times[is_holiday[targets.times]]):
        is_alike = is_holiday & (holidays.name == holidays.name[time])
        was_open = has_value[:, is_alike[: history.length]].any(axis=1)
        is_shut |= (targets.times == time) & (shuts & ~was_open)[targets.series]
    return is_shut


def _has_moved(days: pd.DataFrame) -> np.ndarray:
    """Tell which dates have a holiday that they did not have a year before, as with Easter."""
    names = days["name"].where(days["kind"] >= Day.WEEKEND_HOLIDAY)
    a_year_before = names.reindex(days.index - pd.DateOffset(years=1))
    return names.notna().to_numpy() & (names.to_numpy() != a_year_before.to_numpy())


def _dates_covered(history: History) -> tuple[np.ndarray, np.ndarray]:
    """Give each step's first date, and the date after its last.

    A step starts at its time. But a week that is dated by a Friday, Saturday or Sunday ends with
    that day, and months that are dated by a month's end do too.
    """
    frequency = history.layout.frequency
    steps = np.arange(history.row_numbers.shape[1] + 1)
    dates = history.local_times(steps).astype("datetime64[D]")
    if frequency.unit == "microsecond" and frequency.step <= DAY:
        return dates[:-1], dates[:-1] + ONE_DAY
    if frequency.unit == "month" and not frequency.timetable:
        months = dates.astype("datetime64[M]")
        if frequency.day_rule in ("last", "last working"):
            months -= (int(frequency.step) - 1) * ONE_MONTH
        dates = months.astype("datetime64[D]")
    elif frequency.step % WEEK == 0 and pd.Timestamp(dates[0]).day_of_week >= _FRIDAY:
        dates -= (int(frequency.step // DAY) - 1) * ONE_DAY
    return dates[:-1], dates[1:]


def _year(time: np.datetime64) -> int:
    return pd.Timestamp(time).year
