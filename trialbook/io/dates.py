"""Dates as people write them, read both day first and month first."""

import contextlib
import datetime as dt
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trialbook.io.arrow import has_arrow
from trialbook.io.cells import as_text, is_gap

DATE_TYPE = "datetime64[us]"
NO_DATE = np.datetime64("NaT", "us")
ONE_DAY = np.timedelta64(1, "D")
ONE_MONTH = np.timedelta64(1, "M")

_MONTH_NAMES = (  # English, German, French, Spanish, Italian, Portuguese and Dutch
    "january januar janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mars marzo março maart mrz mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
}
_CLOCK = re.compile(
    r"(?:t|,? +(?:at )?|[:_])(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)? ?(?:([+-])(\d\d):?(\d\d)?)?$"
)
_ZONE = re.compile(r":\d\d(?:[.,]\d+)? ?(?:[ap]\.?m\.?)? ?((?:z|utc|gmt)? ?(?:[+-]\d\d:?\d*)?)$")
OFFSET = "offset"  # as a zone: the times state their distance from UTC, but name no place
_SERIAL_EPOCH = dt.datetime(1899, 12, 30)  # a spreadsheet counts days from here
_SERIALS = (10_000, 80_000)  # 1927 to 2119
_LENGTHS = (6, 60)  # of a text that can be a date, in characters
_FIRST_SHORT_YEAR = 69  # of two digits that is in the 1900s, as for strptime's %y
_WEEKDAY = re.compile(r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +")
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th|er|\.)?"
_NAME = r"(?P<m>[^\W\d_]{3,10})\.?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_PLAIN_ORDER = [
    re.compile(pattern)
    for pattern in (
        r"(?P<y>\d{4})(?P<s>[-/.]) ?(?P<m>\d\d?)(?P=s) ?(?P<d>\d\d?)\.?",
        r"(?P<y>\d{4}) ?[年년] ?(?P<m>\d\d?) ?[月월](?: ?(?P<d>\d\d?) ?[日일])?",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
        r"(?P<m>\d\d)/(?P<y>(?:19|20)\d\d)",
        rf"{_DAY}(?: de | of |[-/ ])?{_NAME}(?: de |, |[-/ ])?{_YEAR}",
        rf"{_NAME}[-/ ]{_DAY}(?:, ?|[-/ ]){_YEAR}",
        rf"(?P<y>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        rf"{_NAME},?[-/ ]?(?P<y>\d{{4}})",
        rf"(?P<y>\d{{4}})[-/ ]?{_NAME}",
    )
]
_EITHER_ORDER = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")

Moment = dt.datetime | None


def read_date(text: str) -> tuple[Moment, Moment]:
    """Read a date day first and month first. Either is None where there is no such date."""
    if not _LENGTHS[0] <= len(text) <= _LENGTHS[1]:
        return None, None
    text = unicodedata.normalize("NFKC", text).lower()
    weekday = _WEEKDAY.match(text)
    if weekday:
        text = text[weekday.end() :]
    clock = _CLOCK.search(text)
    if clock:
        text = text[: clock.start()]
    match = _EITHER_ORDER.fullmatch(text)
    if match:
        first, _, second, year = match.groups()
        return _moment(year, second, first, clock), _moment(year, first, second, clock)
    for pattern in _PLAIN_ORDER:
        match = pattern.fullmatch(text)
        if match:
            moment = _moment(match["y"], match["m"], match.groupdict().get("d") or "1", clock)
            return moment, moment
    return None, None


def _moment(year: str, month: str, day: str, clock: re.Match[str] | None) -> Moment:
    try:
        date = dt.datetime(_full_year(year), _MONTHS.get(month) or int(month), int(day))
        return _at_time(date, clock) if clock else date
    except ValueError, OverflowError:
        return None


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) == 4:
        return year
    return year + (1900 if year >= _FIRST_SHORT_YEAR else 2000)


def _at_time(date: dt.datetime, clock: re.Match[str]) -> dt.datetime:
    """Add the clock's time to the date, in UTC if it has a zone."""
    hours, minutes, seconds, fraction, half, sign, zone_hours, zone_minutes = clock.groups()
    hour = int(hours)
    if half:
        hour = hour % 12 + (12 if half == "p" else 0)
    microseconds = int((fraction or "")[:6].ljust(6, "0"))
    if (hour, int(minutes), int(seconds or 0)) == (24, 0, 0):  # the midnight that ends the day
        date += dt.timedelta(days=1)
        hour = 0
    local = dt.datetime.combine(date, dt.time(hour, int(minutes), int(seconds or 0), microseconds))
    offset = dt.timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
    return local + offset if sign == "-" else local - offset


def is_date(value: Any) -> bool:
    if isinstance(value, str):
        return any(read_date(value))
    return isinstance(value, dt.date | np.datetime64 | pd.Period)


def from_number(value: Any) -> Any:
    """Give the date that a spreadsheet's serial number or 20240131 stands for; else the value."""
    if isinstance(value, str) and re.fullmatch(r"(\d{5}|\d{8})(\.\d+)?", value, re.ASCII):
        number = float(value)
    elif isinstance(value, int | float):
        number = value
    else:
        return value
    if _SERIALS[0] <= number <= _SERIALS[1]:
        return _SERIAL_EPOCH + dt.timedelta(seconds=round(number * 86_400))
    if 1e7 <= number < 1e8:
        digits = str(int(number))
        return _moment(digits[:4], digits[4:6], digits[6:], None) or value
    return value


def as_period(value: Any, frequency: str) -> Any:
    """Read a period as pandas writes it, such as 2024Q1, if it is written just so."""
    text = as_text(value)
    with contextlib.suppress(ValueError, OverflowError):
        period = pd.Period(text, frequency)
        if str(period) == text:
            return period
    return value


def zone_of(value: Any) -> str | None:
    """Give the time zone of a date, or of a column's dtype: its name, OFFSET, or None."""
    if isinstance(value, str):
        match = _ZONE.search(value.lower())
        if not (match and match[1].strip()):
            return None
        return OFFSET if re.search("[1-9]", match[1]) else "UTC"
    dtype = getattr(value, "pyarrow_dtype", value)
    zone = getattr(value, "tzinfo", None) or getattr(dtype, "tz", None)
    if zone is None:
        return None
    return str(zone) if re.fullmatch(r"UTC|\w+(/[\w+-]+)+", str(zone)) else OFFSET


@dataclass(frozen=True)
class Dates:
    """Distinct values read in both orders. NaT where a reading does not exist."""

    dmy: np.ndarray
    mdy: np.ndarray

    @property
    def readable(self) -> np.ndarray:
        return ~(np.isnat(self.dmy) & np.isnat(self.mdy))

    @property
    def ambiguous(self) -> np.ndarray:
        return (self.dmy < self.mdy) | (self.dmy > self.mdy)

    @property
    def orders(self) -> set[str]:
        """The orders that some value proves."""
        no_dmy = np.isnat(self.dmy)
        no_mdy = np.isnat(self.mdy)
        proofs = {"dmy": no_mdy & ~no_dmy, "mdy": no_dmy & ~no_mdy}
        return {order for order, proof in proofs.items() if proof.any()}

    def under(self, order: str | None) -> np.ndarray:
        """Give the dates in this order; with none, only those that can be read one way."""
        if order:
            return self.dmy if order == "dmy" else self.mdy
        either = np.where(np.isnat(self.dmy), self.mdy, self.dmy)
        return np.where(self.ambiguous, NO_DATE, either)


def read_dates(values: Sequence[Any]) -> Dates:
    moments = _read_iso_dates(values) if has_arrow() else None
    if moments is not None:
        return Dates(moments, moments)
    pairs = [_read_any(value) for value in values]
    day_first = pd.DatetimeIndex([pair[0] for pair in pairs], dtype=DATE_TYPE)
    month_first = pd.DatetimeIndex([pair[1] for pair in pairs], dtype=DATE_TYPE)
    return Dates(day_first.to_numpy(), month_first.to_numpy())


def _read_iso_dates(values: Sequence[Any]) -> np.ndarray | None:
    """Read the common case at Arrow's speed: ISO 8601, all with a zone or all without."""
    import pyarrow as pa

    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid, pa.ArrowTypeError):
            texts = pa.array([None if is_gap(value) else value for value in values], pa.string())
            return texts.cast(pa.timestamp("us", zone)).to_numpy(zero_copy_only=False)
    return None


def _read_any(value: Any) -> tuple[Moment, Moment]:
    if isinstance(value, str):
        return read_date(value)
    if not is_date(value):
        return None, None
    if isinstance(value, pd.Period):
        value = value.to_timestamp()
    stamp = pd.Timestamp(value).as_unit("us")
    moment = (stamp.tz_convert(None) if stamp.tz else stamp).to_pydatetime()
    return moment, moment


def typed_dates(cells: pd.Series) -> np.ndarray | None:
    """Give a Series that already holds dates, as naive UTC; None for any other.

    A period stands for its start.
    """
    if isinstance(cells.dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    if cells.dtype.kind != "M":
        return None
    return pd.to_datetime(cells, utc=True).dt.tz_convert(None).to_numpy(dtype=DATE_TYPE)
