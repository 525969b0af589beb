"""A time column's clock: its time zone, and the century of years that have two digits.

Steps up to an hour are counted in UTC where the table has a zone, so that a clock change leaves
neither a gap nor a repeat. Longer steps are counted by the wall clock, where midnight stays put,
unless the table's own rows do not.
"""

import re
import zoneinfo
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from trialbook.io.cells import as_text, distinct, spread
from trialbook.io.dates import DATE_TYPE, OFFSET, ONE_MONTH
from trialbook.io.named_months import full_years

_STATED_OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)?$")
_MINUTE = np.timedelta64(1, "m")

# Clocks go back in autumn, in the small hours of a weekend, in either hemisphere.
_CLOCK_CHANGE_MONTHS = (3, 4, 9, 10, 11)
_CLOCK_CHANGE_HOURS = (23, 0, 1, 2, 3)
_CLOCK_CHANGE_WEEKDAYS = (5, 6)


def in_their_centuries(dates: np.ndarray, cells: pd.Series) -> np.ndarray:
    """Move dates that were written with short years, so that Dec-68 is followed by Jan-69."""
    newest = cells.iat[int(dates.argmax())]
    if not isinstance(newest, str) or re.search(r"\d{4}", _STATED_OFFSET.sub(r"\2\3", newest)):
        return dates
    years = pd.DatetimeIndex(dates).year.to_numpy()
    months = dates.astype("datetime64[M]")
    years_later = full_years(years % 100) - years
    return months + 12 * years_later * ONE_MONTH + (dates - months)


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
    return moments + spread(minutes, codes, 0) * _MINUTE


def zone_of_offsets(moments: np.ndarray, cells: pd.Series, known: str | None = None) -> str:
    """Name a zone that has the cells' offsets, so that its next clock change is known.

    The `known` one is kept if it has them. Where the offsets never change, or change as no zone's
    do, the newest offset serves.
    """
    order = np.argsort(moments, kind="stable")
    offsets = (wall_clock(moments, OFFSET, cells) - moments)[order]
    changes = np.flatnonzero(np.diff(offsets))
    telling = np.unique([0, *changes, *(changes + 1), len(order) - 1])
    moments = moments[order][telling]

    def fits(zone: str) -> bool:
        return bool((wall_clock(moments, zone) - moments == offsets[telling]).all())

    if known and (fits(known) or not offsets.any()):  # times in UTC tell nothing of the place
        return known
    if len(changes) and len(np.unique(moments)) == len(moments):
        zones = sorted(
            zone for zone in zoneinfo.available_timezones() if "/" in zone and fits(zone)
        )
        if zones:  # they differ only in name, so take a short one of the usual region
            ((region, _),) = Counter(zone.split("/")[0] for zone in zones).most_common(1)
            return min((zone for zone in zones if zone.startswith(region)), key=len)
    minutes = int(offsets[-1] / _MINUTE)
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def in_zone(times: np.ndarray, zone: str | None, in_utc: bool) -> Any:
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


def _offset_minutes(value: Any) -> int:
    match = _STATED_OFFSET.search(str(value).strip())
    if match is None or ":" not in str(value):
        return 0
    minutes = 60 * int(match[2]) + int(match[3] or 0)
    return -minutes if match[1] == "-" else minutes
