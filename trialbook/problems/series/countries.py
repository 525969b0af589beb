"""A country's holidays and the days around them, from the `holidays` package.

The package is imported only when it is needed, since a model without holidays is served without it.
"""

import unicodedata
import warnings
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from trialbook.errors import InputError


class Day(IntEnum):
    """The kinds of day. One that is of several kinds counts as the last of them."""

    ORDINARY = 0
    AFTER = 1  # the first working day after a holiday
    EVE = 2  # the last one before it
    LONG_WEEKEND = 3  # a weekend that a holiday or a bridge day makes longer
    BRIDGE = 4  # a lone working day between days off, or one from Christmas to New Year
    WEEKEND_HOLIDAY = 5
    HOLIDAY = 6


def calendar_code(given: str) -> str:
    """Turn a user's `de_by` or `Germany-Bayern` into `DE-BY`."""
    from holidays.registry import COUNTRIES

    codes = {_letters(name): names[1] for names in COUNTRIES.values() for name in names}
    words = given.replace("_", " ").replace("-", " ").split()
    for length in range(len(words), 0, -1):  # a country's name may have several words
        country = codes.get(_letters("".join(words[:length])))
        if country:
            return _with_region(country, " ".join(words[length:]))
    choices = ", ".join(sorted(set(codes.values())))
    raise InputError(
        f"--holidays knows no country {given!r}. Give a code such as DE, or DE-BY with a region. "
        f"The countries are {choices}."
    )


def known_years(code: str) -> range:
    calendar = _calendar(code)
    return range(calendar.start_year, calendar.end_year + 1)


@lru_cache(maxsize=8)
def days_of(code: str, first_year: int, last_year: int) -> pd.DataFrame:
    """Give a row for each date of these years, with its `kind` and the `name` of its holiday."""
    years = range(first_year, last_year + 1)
    calendar = _calendar(code, years)
    dates = pd.date_range(f"{first_year:04}-01-01", f"{last_year:04}-12-31", unit="s")
    name_of = {np.datetime64(date, "s"): min(calendar.get_list(date)) for date in calendar}
    names = pd.Series(name_of, dtype=object).reindex(dates)
    is_holiday = names.notna()
    is_weekend = pd.Series(dates.day_of_week.isin(calendar.weekend), dates)
    is_off = is_holiday | is_weekend

    keeps_christmas = (is_holiday & (dates.month == 12) & (dates.day == 25)).any()
    is_year_end = keeps_christmas & (dates.month == 12) & (dates.day >= 24)
    is_between = _yesterday(is_off) & _tomorrow(is_off)
    is_beside_holiday = _yesterday(is_holiday) | _tomorrow(is_holiday)
    is_bridge = ~is_off & (is_year_end | (is_between & is_beside_holiday))
    names = names.mask(is_year_end & ~is_holiday, "December " + dates.day.astype(str))

    # A *break* is a run of days off. If it has a holiday, its other days take the nearest name.
    is_free = is_off | is_bridge
    breaks = (is_free != _yesterday(is_free)).cumsum()
    names = names.groupby(breaks).ffill().groupby(breaks).bfill()
    is_in_break = names.notna()
    kinds = {
        Day.HOLIDAY: is_holiday & ~is_weekend,
        Day.WEEKEND_HOLIDAY: is_holiday,
        Day.BRIDGE: is_bridge,
        Day.LONG_WEEKEND: is_in_break,
        Day.EVE: _tomorrow(is_in_break),
        Day.AFTER: _yesterday(is_in_break),
    }
    kind = np.select(list(kinds.values()), list(kinds), Day.ORDINARY)
    names = names.fillna(names.shift(-1)).fillna(names.shift(1)).fillna("")
    return pd.DataFrame({"kind": kind, "name": names})


def _calendar(code: str, years: range | None = None) -> Any:
    """Its names are in a fixed language. The package would otherwise use that of the machine."""
    from holidays import country_holidays

    country, _, region = code.partition("-")
    language = country_holidays(country).default_language
    if "en_US" in country_holidays(country).supported_languages:
        language = "en_US"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # some countries warn of each year that they do not know
        return country_holidays(country, region or None, years, expand=False, language=language)


def _with_region(country: str, given: str) -> str:
    if not given:
        return country
    calendar = _calendar(country)
    regions = {region: region for region in calendar.subdivisions} | calendar.subdivisions_aliases
    for name, region in regions.items():
        if _letters(name) == _letters(given):
            return f"{country}-{region}"
    remedy = f"Give {country} alone"
    if calendar.subdivisions:
        remedy += f", or with one of {', '.join(calendar.subdivisions)}"
    raise InputError(f"--holidays knows no region {given!r} of {country}. {remedy}.")


def _letters(name: str) -> str:
    """Leave out case, accents, spaces and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


def _yesterday(is_so: pd.Series) -> pd.Series:
    return is_so.shift(1, fill_value=False)


def _tomorrow(is_so: pd.Series) -> pd.Series:
    return is_so.shift(-1, fill_value=False)
