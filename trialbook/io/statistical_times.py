"""Stata, SPSS and SAS store a time as a number, and only its display format says so.

pyreadstat's own conversion knows few of the formats, and cuts a duration at 24 hours.
"""

import re

import numpy as np
import pandas as pd

_DAY = 86_400  # seconds
_WEEKS_OF_STATA = 52  # in every year
_MONTHS_IN = {"m": 1, "q": 3, "h": 6, "y": 12}  # Stata's periods
_YEARS = (np.datetime64("0001-01-01", "us"), np.datetime64("10000-01-01", "us"))

_SPSS_DATE = re.compile(r"(?:[AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*")
_SPSS_DURATION = re.compile(r"[DM]?TIME[\d.]*")
_SAS_MOMENT = re.compile(
    r"DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]|NLDATM|EURDFDT|(?:E|B|IS)8601(?:D[NTXZ]|LX)"
)
_SAS_DURATION = re.compile(r"TIME|TOD|HHMM|MMSS|HOUR|NLTIM|(?:E|B|IS)8601(?:T|LZ)")
_SAS_DATE = re.compile(
    r"(?:DATE|(?:DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|WEEKDAT[EX]|WORDDAT[EX]"
    r"|JULIAN|NLDATE[A-Z]*|EURDF[A-Z]+|(?:E|B|IS)8601DA"
    r"|YEAR|QTRR?|MONTH|MONNAME|WEEK[UVW]|DAY|WEEKDAY|DOWNAME)[\d.]*"
)


def as_times(title: str, numbers: pd.Series, display: str) -> pd.Series | None:
    """Give the dates or durations that a column stands for, or None if it holds plain numbers."""
    if title == "Stata":
        return _of_stata(numbers, display)
    if title == "SPSS":
        return _of_spss(numbers, display.upper())
    return _of_sas(numbers, display.upper())


def _of_spss(numbers: pd.Series, display: str) -> pd.Series | None:
    if _SPSS_DATE.fullmatch(display):
        return _after("1582-10-14", numbers)
    if _SPSS_DURATION.fullmatch(display):
        return _durations(numbers)
    return None


def _of_sas(numbers: pd.Series, display: str) -> pd.Series | None:
    if _SAS_MOMENT.match(display):
        return _after("1960-01-01", numbers)
    if _SAS_DATE.fullmatch(display):
        return _after("1960-01-01", numbers * _DAY)
    if _SAS_DURATION.match(display):
        return _durations(numbers)
    return None


def _of_stata(numbers: pd.Series, display: str) -> pd.Series | None:
    match = re.match(r"%-?(?:t([cCdwmqhy])|d)", display)
    if not match:
        return None
    unit = match[1] or "d"
    if unit in "cC":
        return _after("1960-01-01", numbers / 1000)
    if unit == "d":
        return _after("1960-01-01", numbers * _DAY)
    if unit == "w":
        years, weeks = divmod(numbers, _WEEKS_OF_STATA)
        return _first_of_month(years * 12) + _durations(weeks * 7 * _DAY)
    if unit == "y":
        numbers = numbers - 1960
    return _first_of_month(numbers * _MONTHS_IN[unit])


def _durations(seconds: pd.Series) -> pd.Series:
    """Microseconds reach every year, which pandas' nanoseconds do not."""
    microseconds = (seconds * 1e6).round()
    microseconds = microseconds.where(microseconds.abs() < 2**62)
    return pd.Series(microseconds.to_numpy().astype("timedelta64[us]"))


def _after(origin: str, seconds: pd.Series) -> pd.Series:
    return _within_calendar(np.datetime64(origin, "us") + _durations(seconds).to_numpy())


def _first_of_month(months_since_1960: pd.Series) -> pd.Series:
    months = months_since_1960.to_numpy().astype("timedelta64[M]")
    return _within_calendar((np.datetime64("1960-01") + months).astype("datetime64[us]"))


def _within_calendar(dates: np.ndarray) -> pd.Series:
    return pd.Series(dates).where((dates >= _YEARS[0]) & (dates < _YEARS[1]))
