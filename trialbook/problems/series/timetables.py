"""Calendars whose steps differ in length, each as the list of all its days.

A rule and a few numbers give the list, so those are what a model saves.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.io.dates import ONE_DAY, ONE_MONTH

DAYS = "datetime64[D]"
MONDAY, THURSDAY, SUNDAY = 0, 3, 6
_YEARS = np.arange("1800", "2200", dtype="datetime64[Y]")
_MONTHS = np.arange("1800", "2200", dtype="datetime64[M]")
_DAYS_A_MONTH = 365.25 / 12
_LAST_DAY = 31
# The weeks of each period of a retail year, which in every fifth or sixth has one more.
_RETAIL_PATTERNS = ((4, 4, 5), (4, 5, 4), (5, 4, 4), (4,), (13,), (52,))
# That year ends on a month's last Saturday, say, or on the one nearest to the month's end. These
# are the earliest such days, counted from the next month's first; and the same for its first day.
_RETAIL_SHIFTS = (-7, -4, -6, -3)


class Timetable(NamedTuple):
    rule: str
    settings: tuple[Any, ...]

    @property
    def days(self) -> np.ndarray:
        return _days_of(self)

    @property
    def steps_a_year(self) -> int:
        return round(len(self.days) / len(_YEARS))


class Numbering(NamedTuple):
    """How the weeks, or other equal parts, of a year are numbered."""

    length: int = 7  # of a part, in days
    highest: int = 54  # the last part takes the days that are left
    starts_on: int | None = None  # a weekday; with none, the parts are counted from 1 January
    lowest: int = 1  # the number of the days before the year's first such weekday
    # A week has the year and the number of this day of it. With none, it is cut at New Year.
    named_after: int | None = None

    @property
    def parts(self) -> pd.Series:
        """The first day of each part, by its year and number."""
        return _parts_of(self)

    @property
    def timetable(self) -> Timetable | None:
        """Whole weeks and single days are evenly spaced, so they need none."""
        is_even = self.named_after is not None or self.length == 1
        return None if is_even else Timetable("numbered parts", tuple(self))


def week_numberings() -> Iterator[Numbering]:
    """Give the numberings in use, the commonest first."""
    yield Numbering(named_after=THURSDAY)  # ISO 8601
    yield Numbering(highest=52)
    for named_after in (None, *range(7)):
        yield Numbering(named_after=named_after)
        # Those of strftime and SQL begin at 0, and those of spreadsheets at 1.
        for starts_on, lowest in product((MONDAY, SUNDAY), (0, 1)):
            yield Numbering(starts_on=starts_on, lowest=lowest, named_after=named_after)


def likely_timetables(days: np.ndarray, usual_gap: float) -> Iterator[Timetable]:
    """Give the timetables that could hold these days, which are `usual_gap` days apart."""
    index = pd.DatetimeIndex(days)
    steps_a_month = round(_DAYS_A_MONTH / usual_gap)
    weekday = int(pd.Series(index.day_of_week).mode()[0])
    keeps_weekday = np.mean(index.day_of_week == weekday) > 0.5
    if steps_a_month == 4 and index.day_of_week.nunique() > 1:  # weeks counted from 1 January
        yield from (
            Timetable("numbered parts", tuple(Numbering(highest=last))) for last in (52, 54)
        )
    if steps_a_month in (1, 2, 3, 4):
        of_month = pd.Series(np.where(index.is_month_end, _LAST_DAY, index.day))
        commonest = of_month.value_counts().index[:steps_a_month]
        yield Timetable("days of the month", tuple(sorted(commonest.tolist())))
    if steps_a_month > 1 or not keeps_weekday:
        return
    months = round(usual_gap / _DAYS_A_MONTH) or 1
    first_month = (index[-1].month - 1) % months
    for week in (0, 1, 2, 3, -1):
        yield Timetable("weekday of the month", (weekday, week, months, first_month))
    patterns = [weeks for weeks in _RETAIL_PATTERNS if round(usual_gap / 7) in weeks]
    for weeks in patterns:
        yield Timetable("weeks in turn", (int(days[-1].astype(int)) % (7 * sum(weeks)), *weeks))
    for is_first, weeks, month, shift in product(
        (False, True), patterns, range(12), _RETAIL_SHIFTS
    ):
        yield Timetable("retail year", (weekday, month, shift, is_first, *weeks))


def _all_days() -> np.ndarray:
    return np.arange(_YEARS[0], _YEARS[-1] + 12 * ONE_MONTH, dtype=DAYS)


def _weekdays(days: np.ndarray) -> np.ndarray:
    return (days.astype(np.int64) + THURSDAY) % 7  # 1970 began on one


def _on_or_after(days: np.ndarray, weekday: int) -> np.ndarray:
    return days + (weekday - _weekdays(days)) % 7 * ONE_DAY


def _days_of_the_month(*days: int) -> np.ndarray:
    first = _MONTHS.astype(DAYS)[:, None]
    last = (_MONTHS + ONE_MONTH).astype(DAYS)[:, None] - ONE_DAY
    return np.unique(np.minimum(first + (np.array(days) - 1) * ONE_DAY, last))


def _weekday_of_the_month(weekday: int, week: int, every: int, first_month: int) -> np.ndarray:
    """The first Monday is in week 0, and the last in week -1."""
    months = _MONTHS[first_month::every] + int(week < 0) * ONE_MONTH
    return _on_or_after(months.astype(DAYS) + 7 * week * ONE_DAY, weekday)


def _weeks_in_turn(start: int, *weeks: int) -> np.ndarray:
    days = _all_days()
    in_cycle = (days.astype(np.int64) - start) % (7 * sum(weeks))
    return days[np.isin(in_cycle, 7 * np.cumsum([0, *weeks]))]


def _retail_year(weekday: int, month: int, shift: int, is_first: bool, *weeks: int) -> np.ndarray:
    """The period that takes a 53rd week is the year's last, unless it `is_first`."""
    new_years = _on_or_after(_MONTHS[month::12].astype(DAYS) + shift * ONE_DAY, weekday)
    lengths = weeks * (52 // sum(weeks))
    offsets = np.cumsum(lengths) - 52 if is_first else np.cumsum([0, *lengths[:-1]])
    return (new_years[:, None] + 7 * offsets * ONE_DAY).ravel()


def _numbered_parts(*numbering: Any) -> np.ndarray:
    return Numbering(*numbering).parts.to_numpy(DAYS)


_RULES: dict[str, Callable[..., np.ndarray]] = {
    "days of the month": _days_of_the_month,
    "weekday of the month": _weekday_of_the_month,
    "weeks in turn": _weeks_in_turn,
    "retail year": _retail_year,
    "numbered parts": _numbered_parts,
}


@lru_cache
def _days_of(timetable: Timetable) -> np.ndarray:
    return _RULES[timetable.rule](*timetable.settings)


@lru_cache
def _parts_of(numbering: Numbering) -> pd.Series:
    days = _all_days()
    if numbering.named_after is not None:
        days = days[_weekdays(days) == numbering.named_after]
    years = days.astype("datetime64[Y]")
    since_new_year = (days - years).astype(np.int64)
    if numbering.starts_on is None:
        numbers = since_new_year // numbering.length + 1
    else:
        since_start = (_weekdays(days) - numbering.starts_on) % 7
        numbers = (since_new_year - since_start - numbering.lowest) // 7 + 1 + numbering.lowest
    numbers = np.minimum(numbers, numbering.highest)
    if numbering.named_after is not None:
        days = days - numbering.named_after * ONE_DAY  # a whole week is dated by its Monday
    parts = pd.Series(days, pd.MultiIndex.from_arrays([years.astype(np.int64) + 1970, numbers]))
    return parts[~parts.index.duplicated()]
