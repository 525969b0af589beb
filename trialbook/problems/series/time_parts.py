"""A time in several columns, such as a year and a month, is joined into one and parted again."""

import calendar
import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.table import Kind
from trialbook.errors import InputError
from trialbook.io.cells import as_text, distinct, is_gap, listed, rows_named, spread
from trialbook.io.dates import from_number, is_date, read_date
from trialbook.io.grid import Grid
from trialbook.io.named_months import full_years
from trialbook.problems.series.fiscal import first_month_of, is_fiscal
from trialbook.problems.series.frequency import DAY, HOUR, MINUTE, SECOND, Frequency
from trialbook.problems.series.periods import LETTERS, Periods

# What each part counts, from the longest to the shortest, with the words that name its column.
_WORDS = {
    "date": "",
    "year": "year|yr|jahr|ann[eé]e|año|\\bfy",
    "half": "half|semester",
    "quarter": "quart|qtr|trimest",
    "month": "mon|mth|mois|\\bmes\\b|\\bmo\\b",
    "period": "",
    "week": "week(?!.?day)|wk|woche|\\bkw\\b|seman|semaine",
    "day of year": "day.?of.?year|doy|yday",
    "day": "day|\\btag\\b|jour|d[ií]a",
    "clock": "",
    "hour": "hour|\\bhr\\b|stunde|heure|hora",
    "minute": "min",
    "second": "sec",
}
_ORDER = list(_WORDS)
_HIGHEST = {"half": 2, "quarter": 4, "month": 12, "period": 13, "week": 54, "day of year": 366}
_HIGHEST |= {"day": 31, "hour": 24, "minute": 59, "second": 59}
_OF_A_YEAR = {"half": "H{}", "quarter": "Q{}", "month": "{:02}", "period": "P{:02}"}
_OF_A_YEAR |= {"week": "W{:02}", "day of year": "{:03}"}
_OF_A_DAY = {"clock": SECOND, "hour": HOUR, "minute": MINUTE, "second": SECOND}
_CLOCKS: list[list[str]] = [[], ["clock"], ["hour"], ["hour", "minute"]]
_CLOCKS += [["hour", "minute", "second"]]
_NUMBERED = re.compile(r"(?P<letters>[^\W\d_]*)[-_ .]?(?P<number>\d{1,4})")
_MIDNIGHT = re.compile(r"[ T]0?0:00(:00(\.0+)?)?Z?$")
_MOST_SPELLINGS = 400  # of one part, that a model keeps


@dataclass(frozen=True)
class TimePart:
    """One of the columns of a time. It is saved with a model."""

    name: str
    counts: str  # a key of _WORDS
    # As a cell was written, by its number. A part of plain numbers has none.
    spellings: dict[str, str] = field(default_factory=dict)
    first_hour: int = 0  # 1, where a day's hours go from 1 to 24
    first_month: int = 1  # of a year. A fiscal one is named after the year in which it ends.

    @property
    def kind(self) -> Kind:
        if self.counts == "date":
            return "date"
        return "category" if self.spellings else "number"

    def written(self, numbers: np.ndarray) -> np.ndarray:
        if not self.spellings:
            return numbers.astype(np.int64)
        distinct_numbers, places = np.unique(numbers, return_inverse=True)
        texts = [
            self.spellings.get(str(number)) or self._new(number) for number in distinct_numbers
        ]
        return np.array(texts, object)[places]

    def _new(self, number: int) -> str:
        """Spell a number that the table did not have."""
        if self.counts == "clock":
            return str(dt.timedelta(seconds=int(number))).zfill(8)
        example = self.spellings[min(self.spellings, key=int)]
        if not _NUMBERED.fullmatch(example):
            return dt.date(2000, number, 1).strftime("%b" if len(example) == 3 else "%B")
        digits = re.sub(r"\D", "", example)
        if self.counts == "year":
            number %= 10 ** len(digits)
        width = len(digits) if digits.startswith("0") else 1
        return f"{example.removesuffix(digits)}{number:0{width}}"


def time_parts(grid: Grid, names: Sequence[str]) -> tuple[TimePart, ...]:
    """Tell what each column counts: by its cells, or else its name, or else its highest number."""
    values = {name: distinct(grid.cells[grid.names.index(name)])[1] for name in names}
    texts = {name: [text for text in _texts(values[name]) if not is_gap(text)] for name in names}
    counted = {name: _told_by_cells(texts[name]) or _told_by_name(name) for name in names}
    highest = {name: np.nanmax([0, *_numbers(texts[name], "")]) for name in names}
    for name in sorted(names, key=highest.__getitem__):
        counted[name] = counted[name] or _told_by_size(highest[name], list(counted.values()))
    _check_combination(counted)
    parts = [_part(name, counted[name], texts[name], values[name], grid) for name in names]
    return _with_first_month(parts, grid)


def with_joined_time(grid: Grid, parts: Sequence[TimePart], time: str) -> Grid:
    """Put the column `time` in place of its parts, as text that is read as any other time is."""
    columns = dict(zip(grid.names, grid.cells, strict=True))
    cells = {part.counts: columns[part.name] for part in parts}
    numbers = {
        part.counts: _read(part, columns[part.name], grid.row_numbers)
        for part in parts
        if part.counts != "date"
    }
    if first_month := _fiscal_start(parts):
        numbers["year"] -= numbers["month"] >= first_month
    if "date" in cells:
        codes, values = distinct(cells["date"])
        joined = pd.Series(spread(np.array(_dates(values), object), codes, ""), dtype="str")
    elif "day" in numbers:
        joined = _days(numbers, grid.row_numbers)
    else:
        joined = _spelled(numbers["year"], "{}".format)
        for counts in numbers.keys() & _OF_A_YEAR.keys():
            joined += "-" + _spelled(numbers[counts], _OF_A_YEAR[counts].format)
    of_the_day = [numbers[counts] * _OF_A_DAY[counts] for counts in numbers.keys() & _OF_A_DAY]
    if of_the_day:
        joined = (joined + _spelled(np.sum(of_the_day, axis=0), _clock)).where(joined != "", "")
    for part in parts:
        del columns[part.name]
    return replace(grid, names=[time, *columns], cells=[joined, *columns.values()])


def parted(times: np.ndarray, parts: Sequence[TimePart], periods: Periods | None) -> dict[str, Any]:
    """Give the times in the table's own columns."""
    index = pd.DatetimeIndex(times)
    numbers = {
        "year": index.year,
        "month": index.month,
        "day": index.day,
        "clock": 3600 * index.hour + 60 * index.minute + index.second,
        "hour": index.hour,
        "minute": index.minute,
        "second": index.second,
    }
    if periods:
        codes, dates = pd.factorize(index)
        years, of_the_year = np.array(list(periods.numbers_of(dates))).reshape(-1, 2)[codes].T
        numbers = dict.fromkeys(_OF_A_YEAR, of_the_year) | {"year": years}
    if first_month := _fiscal_start(parts):
        numbers["year"] = numbers["year"] + (numbers["month"] >= first_month)
    columns: dict[str, Any] = {}
    for part in parts:
        if part.counts == "date":
            columns[part.name] = index.normalize().to_numpy()
        else:
            columns[part.name] = part.written(np.asarray(numbers[part.counts]) + part.first_hour)
    return columns


def parts_for(parts: Sequence[TimePart], frequency: Frequency) -> tuple[TimePart, ...]:
    """Give the parts that still tell steps apart, once rows are summed to the `frequency`."""
    if frequency.unit == "month":
        needless = {"day", *_OF_A_DAY}
        if frequency.step == 12 and not (frequency.anchor or _fiscal_start(parts)):
            needless |= set(_OF_A_YEAR)
    else:
        cycles = {"second": MINUTE, "minute": HOUR, "hour": DAY, "clock": DAY}
        needless = {counts for counts, length in cycles.items() if frequency.step % length == 0}
    return tuple(part for part in parts if part.counts not in needless)


def _fiscal_start(parts: Sequence[TimePart]) -> int | None:
    return next((part.first_month for part in parts if part.first_month > 1), None)


def _with_first_month(parts: list[TimePart], grid: Grid) -> tuple[TimePart, ...]:
    by_count = {part.counts: part for part in parts}
    if "month" not in by_count:
        return tuple(parts)
    year, month = by_count["year"], by_count["month"]
    years, months = (
        _read(part, grid.cells[grid.names.index(part.name)], grid.row_numbers)
        for part in (year, month)
    )
    first = first_month_of(years, months)
    has_named_months = any(text.isalpha() for text in month.spellings.values())
    if not first and has_named_months and is_fiscal([year.name, *year.spellings.values()]):
        raise InputError(
            f"{year.name!r} is a fiscal year, and the rows' order does not show in which month it "
            "begins. Sort them by time, or give each month as a date."
        )
    if not first or first == 1:
        return tuple(parts)
    grid.notes.append(
        f"By the table's order, {year.name!r} begins in {calendar.month_name[first]}. Each is "
        "taken to be named after the year in which it ends."
    )
    return tuple(replace(part, first_month=first) if part is year else part for part in parts)


def _texts(values: Sequence[Any]) -> list[str]:
    """A duration stands for the time of day that long after midnight."""
    midnight = pd.Timestamp(0)
    return [
        as_text((midnight + value).time() if isinstance(value, dt.timedelta) else value)
        for value in values
    ]


def _dates(values: Sequence[Any]) -> list[str]:
    dates = [from_number(value) for value in values]
    texts = [as_text(date.date() if isinstance(date, dt.datetime) else date) for date in dates]
    return ["" if is_gap(text) else _MIDNIGHT.sub("", text) for text in texts]


def _number(text: str, counts: str) -> float:
    """Give what a cell counts, and for a clock its seconds; NaN if it cannot be read."""
    if counts == "clock":
        moment, _ = read_date(f"2000-01-01 {text}")
        is_clock = moment and ":" in text and not re.search("[-+]", text)
        return (moment - dt.datetime(2000, 1, 1)).seconds if moment and is_clock else np.nan
    numbered = _NUMBERED.fullmatch(text.removesuffix(".0"))
    if numbered:
        return int(numbered["number"])
    date, _ = read_date(f"1 {text} 2000")
    return date.month if date and counts == "month" else np.nan


def _numbers(texts: Sequence[str], counts: str) -> np.ndarray:
    numbers = np.array([_number(text, counts) for text in texts], float)
    if counts == "clock":  # the midnight that ends a day
        numbers[[text.startswith("24:00") for text in texts]] = DAY // SECOND
    is_short = numbers < 100
    if counts == "year" and is_short.any():
        numbers[is_short] = full_years(numbers[is_short].astype(int))
    return numbers


def _told_by_cells(texts: list[str]) -> str:
    first = next(filter(None, texts), "")
    numbered = _NUMBERED.fullmatch(first)
    if is_date(from_number(first)):
        return "date"
    if not np.isnan(_number(first, "clock")):
        return "clock"
    if not numbered:
        return "" if np.isnan(_number(first, "month")) else "month"
    if numbered["letters"].lower() == "fy" or 1800 <= int(numbered["number"]) < 2200:
        return "year"
    return LETTERS.get(numbered["letters"].lower()) or ""


def _told_by_name(name: str) -> str:
    """The first word counts, as in `week of year`."""
    words = name.casefold().replace("_", " ")
    matches = {counts: re.search(pattern, words) for counts, pattern in _WORDS.items() if pattern}
    starts = {counts: match.start() for counts, match in matches.items() if match}
    return min(starts, key=starts.__getitem__, default="")


def _told_by_size(highest: float, taken: list[str]) -> str:
    choices = ["hour", "minute"]
    if "date" not in taken and len(taken) == 2:
        choices = list(_OF_A_YEAR)
    elif "date" not in taken:
        choices = ["month", "hour", "day", "minute"] if len(taken) > 3 else ["month", "day"]
    return next((part for part in choices if part not in taken and highest <= _HIGHEST[part]), "")


def _check_combination(counted: dict[str, str]) -> None:
    parts = sorted(filter(None, counted.values()), key=_ORDER.index)
    days = (["date"], ["year", "month", "day"])
    possible = [day + clock for day in days for clock in _CLOCKS]
    possible += [["year", part] for part in _OF_A_YEAR]
    if parts not in possible or len(parts) < len(counted):
        taken = ", ".join(f"{name!r} ({part or 'no time'})" for name, part in counted.items())
        raise InputError(
            f"--time cannot make one time of {taken}. Give a year with its quarter, month or week; "
            "a year, month and day; or a date. The last two may have an hour or a clock time."
        )


def _part(name: str, counts: str, texts: list[str], values: list[Any], grid: Grid) -> TimePart:
    if counts == "date":
        return TimePart(name, counts)
    numbers = _numbers(texts, counts)
    spellings = {
        str(int(number)): text
        for number, text in zip(numbers, texts, strict=True)
        if not np.isnan(number)
    }
    is_text = grid.typed and any(isinstance(value, str) for value in values)
    if not is_text and all(number == text for number, text in spellings.items()):
        spellings = {}
    counts_from_one = counts == "hour" and 24 in numbers and 0 not in numbers
    kept = dict(list(spellings.items())[:_MOST_SPELLINGS])
    return TimePart(name, counts, kept, int(counts_from_one))


def _read(part: TimePart, cells: pd.Series, row_numbers: np.ndarray) -> np.ndarray:
    codes, values = distinct(cells)
    numbers = spread(_numbers(_texts(values), part.counts), codes, np.nan) - part.first_hour
    lowest = 0 if part.counts in (*_OF_A_DAY, "week") else 1
    is_valid = (numbers >= lowest) & (numbers <= _HIGHEST.get(part.counts, np.inf))
    if not is_valid.all():
        cell = as_text(cells.iat[is_valid.argmin()])
        raise InputError(
            f"{part.name!r} is {listed([cell]) if cell else 'empty'} in "
            f"{rows_named(row_numbers[~is_valid])}, which is no {part.counts}. Correct those cells."
        )
    return numbers.astype(np.int64)


def _days(numbers: dict[str, np.ndarray], row_numbers: np.ndarray) -> pd.Series:
    parts = pd.DataFrame({counts: numbers[counts] for counts in ("year", "month", "day")})
    dates = pd.to_datetime(parts, errors="coerce")
    if dates.hasnans:
        year, month, day = parts[dates.isna()].iloc[0]
        raise InputError(
            f"There is no date {year}-{month:02}-{day:02} "
            f"({rows_named(row_numbers[dates.isna()])}). Correct or remove those rows."
        )
    return _spelled(dates.to_numpy("datetime64[D]"), str)


def _clock(length: int) -> str:
    return f" {length // HOUR:02}:{length % HOUR // MINUTE:02}:{length % MINUTE // SECOND:02}"


def _spelled(numbers: np.ndarray, spell: Any) -> pd.Series:
    distinct_numbers, places = np.unique(numbers, return_inverse=True)
    return pd.Series(pd.array([*map(spell, distinct_numbers)], dtype="str").take(places))
