"""The cells of a time column as dates or numbers, with their time zone allowed for.

Steps up to an hour are counted in UTC where the table has a zone, so that a clock change leaves
neither a gap nor a repeat. Longer steps are counted by the wall clock, where midnight stays put.
"""

import datetime as dt
import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from trialbook.io.cells import as_text, distinct, is_gap, spread
from trialbook.io.dates import DATE_TYPE, NO_DATE, OFFSET, is_date, read_dates

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_PERIODS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}[-/ ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        rf"{_YEAR}[-/ ]?W(?P<week>\d\d?)",
        rf"{_YEAR}[-/ ]?M?(?P<month>\d\d)",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)",
        rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)/\d{{4}}-\d\d-\d\d",  # a week, as pandas writes it
    )
]
_NAMED_MONTH = re.compile(r"([^\W\d_]{3,9})[- ]\d\d")
_STATED_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?$")

# Clocks go back in autumn, in the small hours of a weekend, in either hemisphere.
_CLOCK_CHANGE_MONTHS = (3, 4, 9, 10, 11)
_CLOCK_CHANGE_HOURS = (23, 0, 1, 2, 3)
_CLOCK_CHANGE_WEEKDAYS = (5, 6)


def with_periods_as_dates(cells: pd.Series) -> pd.Series:
    """Turn a column of periods, such as 2024Q1, 2024-W05 or 202401, into their first days."""
    if cells.dtype.kind == "M":
        return cells
    codes, values = distinct(cells)
    if _are_named_months(values):
        values = [f"1-{value}" for value in values]
        return pd.Series(spread(read_dates(values).dmy, codes, NO_DATE))
    days = []
    for value in values:
        day = _first_day(as_text(value))
        if day is None and not is_gap(value):
            return cells
        days.append(day)
    return pd.Series(spread(np.array(days, DATE_TYPE), codes, NO_DATE))


def wall_clock(moments: np.ndarray, zone: str | None, cells: pd.Series | None = None) -> np.ndarray:
    """Give the local times of moments in UTC. A bare offset is known only from the `cells`."""
    if zone is None or moments.dtype.kind != "M":
        return moments
    if zone != OFFSET:
        local = pd.DatetimeIndex(moments).tz_localize("UTC").tz_convert(zone)
        return local.tz_localize(None).to_numpy(DATE_TYPE)
    if cells is None:
        return moments
    codes, values = distinct(cells)
    minutes = np.array([_offset_minutes(value) for value in values])
    return moments + spread(minutes, codes, 0).astype("timedelta64[m]")


def as_written(times: np.ndarray, zone: str | None, in_utc: bool) -> Any:
    """Give times back in the table's own zone, where that has a name."""
    if zone is None or times.dtype.kind != "M":
        return times
    index = pd.DatetimeIndex(times)
    if in_utc:
        return index.tz_localize("UTC").tz_convert("UTC" if zone == OFFSET else zone)
    if zone == OFFSET:
        return times
    return index.tz_localize(zone, np.ones(len(index), bool), "shift_forward")


def may_be_clock_change(times: np.ndarray) -> np.ndarray:
    """Tell which local times lie in an hour that could have come twice."""
    index = pd.DatetimeIndex(times)
    return (
        index.month.isin(_CLOCK_CHANGE_MONTHS)
        & index.hour.isin(_CLOCK_CHANGE_HOURS)
        & index.day_of_week.isin(_CLOCK_CHANGE_WEEKDAYS)
    )


def time_in_words(time: Any) -> str:
    if isinstance(time, np.datetime64):
        return str(time.astype("datetime64[s]")).removesuffix("T00:00:00").replace("T", " ")
    return as_text(time)


def _are_named_months(values: list[Any]) -> bool:
    """A spreadsheet writes January 2015 as Jan-15. If Jan-16 follows it, those are days."""
    matches = [_NAMED_MONTH.fullmatch(as_text(value)) for value in values]
    months = [match[1] for match in matches if match]
    if len(months) < len(values) or any(first == second for first, second in pairwise(months)):
        return False
    return len(months) > 1 and is_date(f"1-{values[0]}")


def _first_day(text: str) -> dt.date | None:
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _PERIODS)), None)
    if match is None:
        return None
    parts = {name: int(digits) for name, digits in match.groupdict().items()}
    try:
        if "week" in parts:
            return dt.date.fromisocalendar(parts["year"], parts["week"], 1)
        month = 3 * parts["quarter"] - 2 if "quarter" in parts else parts["month"]
        return dt.date(parts["year"], month, parts.get("day", 1))
    except ValueError:
        return None


def _offset_minutes(value: Any) -> int:
    match = _STATED_OFFSET.search(str(value).strip())
    if match is None or ":" not in str(value):
        return 0
    minutes = 60 * int(match[2]) + int(match[3] or 0)
    return -minutes if match[1] == "-" else minutes
