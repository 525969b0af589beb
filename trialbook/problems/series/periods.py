"""Times that are written as periods, such as 2024Q1, 202352 or 2019/20, to dates and back.

A period is a year and the number of a part of it. A letter says which part; with none, the highest
number does. Each period stands for its first day, and a forecast is spelled as the table was.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.errors import InputError
from trialbook.io.cells import as_text, distinct, is_gap, spread
from trialbook.io.dates import DATE_TYPE, NO_DATE, is_date, read_dates
from trialbook.io.named_months import as_month, first_year_of, full_years, month_and_number
from trialbook.problems.series.timetables import Numbering, Timetable, week_numberings

_PARTS_A_YEAR = {"year": 1, "half": 2, "quarter": 4, "month": 12, "period": 13}
_PARTS_A_YEAR |= {"week": 54, "day": 366}
LETTERS = {
    **dict.fromkeys(("h", "s"), "half"),
    **dict.fromkeys(("q", "t", "qtr", "quarter"), "quarter"),
    **dict.fromkeys(("m", "month"), "month"),
    **dict.fromkeys(("w", "wk", "week", "kw", "cw"), "week"),
    "p": None,  # there may be 12 or 13
}
_FULL_YEAR = r"(?P<year>(?:18|19|20|21)\d\d)"
_YEAR = r"(?:fy ?)?'?(?P<year>(?:18|19|20|21)?\d\d)"
_NEXT_YEAR = r"[-/–](?P<next>\d{4}|\d\d)"
_GAP = r"[-/_., ]{0,2}"
_PART = rf"(?P<letters>{'|'.join(LETTERS)}){_GAP}(?P<part>\d\d?)"
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"{_YEAR}{_NEXT_YEAR}",
        rf"(?=fy){_YEAR}",
        rf"{_YEAR}(?:{_NEXT_YEAR})?{_GAP}{_PART}",
        rf"{_PART}{_GAP}{_YEAR}(?:{_NEXT_YEAR})?",
        rf"(?P<part>\d)(?P<letters>[qh]){_GAP}{_YEAR}",
        rf"{_FULL_YEAR}[-/_., ]?(?P<part>\d\d?\d?)",
        rf"(?P<part>\d\d?\d?)[-/_. ]?{_FULL_YEAR}",
    )
]
_DIGITS = {8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by their count
# Numbers that count from a day: their unit, that day, and the range in which they are taken so.
_COUNTS = {
    "D": ("1899-12-30", 30_000, 60_000),  # a spreadsheet's dates, from 1982 to 2064
    "s": ("1970-01-01", 10**9, 4 * 10**9),
    "ms": ("1970-01-01", 10**12, 4 * 10**12),
}
# What may stand around the day that names a week: "w/c 4 Jan 2021", "2021-01-04/2021-01-10".
_AROUND_A_DAY = re.compile(
    r"^(?:w/?[ce]\.?|week (?:of|commencing|ending)) | (?:-|–|to) .+|/\d{4}-\d\d-\d\d$",
    re.IGNORECASE,
)
_TYPES = {"int": int, "float": float, "str": str}


@dataclass(frozen=True)
class Periods:
    """How a column spells its periods. It is saved with a model."""

    part: str  # a key of _PARTS_A_YEAR; "digits", as in 20240131; or "count"
    template: str  # for str.format; for digits, for strftime; for a count, its unit
    type: str = "str"
    numbering: Numbering | None = None  # of the parts that are no whole months

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Periods:
        numbering = Numbering(*saved["numbering"]) if saved["numbering"] else None
        return cls(saved["part"], saved["template"], saved["type"], numbering)

    @property
    def timetable(self) -> Timetable | None:
        return self.numbering.timetable if self.numbering else None

    def written(self, times: np.ndarray) -> np.ndarray:
        codes, dates = pd.factorize(pd.DatetimeIndex(times))
        if self.part == "digits":
            texts = list(dates.strftime(self.template))
        elif self.part == "count":
            since = dates - pd.Timestamp(_COUNTS[self.template][0])
            texts = list(since // pd.Timedelta(1, self.template))
        else:
            texts = [self._text(year, part) for year, part in self.numbers_of(dates)]
        return np.array([_TYPES[self.type](text) for text in texts])[codes]

    def numbers_of(self, dates: pd.DatetimeIndex) -> Any:
        """Give each date's year, and the number of its part of that."""
        if self.numbering:
            parts = self.numbering.parts
            return parts.index[parts.searchsorted(dates, "right") - 1]
        return zip(dates.year, (dates.month - 1) * _PARTS_A_YEAR[self.part] // 12 + 1, strict=True)

    def _text(self, year: int, part: int) -> str:
        years = {"year": year, "next": year + 1}
        short_years = {f"short_{name}": number % 100 for name, number in years.items()}
        return self.template.format(part=part, **years, **short_years)


DAY_NUMBERS = Periods("count", "D")  # as a spreadsheet counts them


def read_periods(
    cells: pd.Series, is_typed: bool, like: Periods | None = None, as_dates: bool = True
) -> tuple[pd.Series, Periods | None]:
    """Turn a column of periods into their first days, and leave any other as it is.

    Months such as 2024-01 or Jan-24 are dates, so there is no spelling to give for them. `is_typed`
    says that text was meant as text. `like` is the spelling that a model was trained on.
    Without `as_dates`, the column is known to count plain steps.
    """
    if pd.api.types.infer_dtype(cells) == "period":
        cells = cells.astype("str")
    if cells.dtype.kind == "M" or not as_dates:
        return cells, None
    codes, values = distinct(cells)
    is_filled = np.array([not is_gap(value) for value in values], bool)
    texts = [as_text(value) for value, filled in zip(values, is_filled, strict=True) if filled]
    if not texts:
        return cells, None
    first_day = _AROUND_A_DAY.sub("", texts[0])
    if first_day != texts[0] and is_date(first_day):
        return cells.astype("str").str.replace(_AROUND_A_DAY, "", regex=True), None
    read = _from_digits(texts) or _from_counts(texts, like)
    read = read or _from_years_and_parts(texts, like) or _from_named_months(texts)
    if read is None:
        return cells, None
    days = np.full(len(values), NO_DATE)
    days[is_filled], periods = read
    are_whole = all(text.isdecimal() and not text.startswith("0") for text in texts)
    if periods and are_whole and not (is_typed and isinstance(values[0], str)):
        periods = replace(periods, type="int")
    elif periods and is_typed and isinstance(values[0], float):
        periods = replace(periods, type="float")
    return pd.Series(spread(days, codes, NO_DATE)), periods


def kind_of_time(text: str) -> str | None:
    """Tell whether one text is a year, a period with a letter, or another time; None if no time."""
    text = _AROUND_A_DAY.sub("", text)
    if re.fullmatch(_FULL_YEAR, text):
        return "year"
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None)
    if match and match.groupdict().get("letters"):
        return LETTERS[match["letters"].lower()] or "period"
    if match and text.lower().startswith("fy"):
        return "year"
    is_time = match or is_date(text) or month_and_number(text) or _from_digits([text])
    return "date" if is_time or _from_counts([text], DAY_NUMBERS) else None


_Read = tuple[np.ndarray, Periods | None] | None


def _from_digits(texts: list[str]) -> _Read:
    template = _DIGITS.get(len(texts[0]))
    pattern = re.compile(rf"{_FULL_YEAR}\d{{{max(len(texts[0]) - 4, 0)}}}", re.ASCII)
    if not template or not all(map(pattern.fullmatch, texts)):
        return None
    dates = pd.to_datetime(texts, format=template, errors="coerce")
    return None if dates.hasnans else (dates.to_numpy(DATE_TYPE), Periods("digits", template))


def _from_counts(texts: list[str], like: Periods | None) -> _Read:
    """Days that are evenly spaced could be any numbered steps, and are left as those."""
    if not all(text.isascii() and text.isdecimal() and len(text) < 15 for text in texts):
        return None
    counts = np.array(texts).astype(np.int64)
    is_even = len(np.unique(np.diff(np.unique(counts)))) <= 1
    for unit, (origin, lowest, highest) in _COUNTS.items():
        may_be_steps = unit == "D" and is_even and not like
        if lowest <= counts.min() and counts.max() <= highest and not may_be_steps:
            dates = np.datetime64(origin, "us") + counts.astype(f"timedelta64[{unit}]")
            return dates, Periods("count", unit)
    return None


def _from_named_months(texts: list[str]) -> _Read:
    """Read months as a spreadsheet shows them."""
    first_year = first_year_of(texts)
    if first_year is None:
        return None
    return read_dates([as_month(text, first_year) for text in texts]).dmy, None


def _from_years_and_parts(texts: list[str], like: Periods | None) -> _Read:
    texts = _with_lost_zeros(texts, like)
    every = (_matches(pattern, texts) for pattern in _PATTERNS)
    matches = next((found for found in every if found and all(map(_years_follow, found))), None)
    if not matches:
        return None
    years = np.array([int(match["year"]) for match in matches])
    if years.min() < 100:
        years = full_years(years % 100)
    numbers = np.array([int(match.groupdict().get("part", 1)) for match in matches])
    part = _part_counted(matches[0], years, numbers, like)
    if part is None or (part == "month" and all(map(is_date, texts))):
        return None
    periods = Periods(part, _template(matches[numbers.argmin()]))
    if 12 % _PARTS_A_YEAR[part] == 0:
        months = 12 * (years - 1970) + (numbers - 1) * 12 // _PARTS_A_YEAR[part]
        return months.astype("datetime64[M]").astype(DATE_TYPE), periods
    labels = pd.MultiIndex.from_arrays([years, numbers])
    known = like.numbering if like and like.part == part else None
    numbering = _numbering_of(labels, part, known, texts)
    return numbering.parts[labels].to_numpy(DATE_TYPE), replace(periods, numbering=numbering)


def _matches(pattern: re.Pattern[str], texts: list[str]) -> list[re.Match[str]]:
    """Give each text's match, or none unless all have one."""
    matches = []
    for text in texts:
        match = pattern.fullmatch(text)
        if match is None:
            return []
        matches.append(match)
    return matches


def _with_lost_zeros(texts: list[str], like: Periods | None) -> list[str]:
    """As a number, October's 2019.10 becomes 2019.1. Beside 2019.01, that cannot be January."""
    if not re.fullmatch(r"\d{4}[.,]\d\d?", texts[0]):
        return texts
    is_padded = any(text[5:6] == "0" and len(text) == 7 for text in texts)
    if is_padded or (like and like.template.endswith("{part:02}")):
        return [text.ljust(7, "0") for text in texts]
    return texts


def _years_follow(match: re.Match[str]) -> bool:
    following = match.groupdict().get("next")
    return not following or (int(following) - int(match["year"])) % 100 == 1


def _part_counted(
    match: re.Match[str], years: np.ndarray, numbers: np.ndarray, like: Periods | None
) -> str | None:
    """Tell what the numbers count; None if they are no parts of a year, as in 2019.75."""
    if "part" not in match.groupdict():
        return "year"
    letters = match.groupdict().get("letters")
    if letters and LETTERS[letters.lower()]:
        choices = [str(LETTERS[letters.lower()])]
    elif like and like.part in _PARTS_A_YEAR:
        choices = [like.part]
    elif len(match["part"]) == 3 and numbers.max() > _PARTS_A_YEAR["period"]:
        choices = ["day"] if match[0].isdecimal() or "-" in match[0] else []
    elif np.ptp(years):
        choices = ["half", "quarter", "month", "period", "week"]
    else:  # no year's end shows how many there are
        choices = ["month", "period" if letters else "week"]
    if not np.ptp(numbers) and not (letters or like):
        return None
    for part in choices:
        # Some count weeks from 0. Tenths and quarters of a year begin there too, but are fewer.
        lowest = 0 if part == "week" and (letters or like or len(set(numbers)) > 13) else 1
        if lowest <= numbers.min() and numbers.max() <= _PARTS_A_YEAR[part]:
            return part
    return None


def _numbering_of(
    labels: pd.MultiIndex, part: str, known: Numbering | None, texts: list[str]
) -> Numbering:
    """Choose the numbering that has all the labels, and the fewest others between them."""
    others = {"period": [Numbering(28, 13)], "day": [Numbering(1, 366)]}
    choices = [known] if known else others.get(part) or list(week_numberings())
    usual = choices[0].parts.index.get_indexer(labels)
    spans = {}
    for numbering in choices:
        places = numbering.parts.index.get_indexer(labels)
        # A label that is not in the usual numbering must at least follow another.
        if places.min() >= 0 and _have_neighbours(places[usual < 0], places):
            spans[numbering] = np.ptp(places)
            if spans[numbering] < len(labels):
                break
    if not spans:
        whose = "the model's table" if known else "ISO 8601"
        raise InputError(
            f"The time {texts[usual.argmin()]!r} is no {part} of its year, as {whose} counts them. "
            f"Correct its year, or give each {part}'s first day as a date."
        )
    return min(spans, key=spans.__getitem__)


def _have_neighbours(some: np.ndarray, places: np.ndarray) -> bool:
    return bool((np.isin(some - 1, places) | np.isin(some + 1, places)).all())


def _template(match: re.Match[str]) -> str:
    """Put fields in place of the match's numbers, each as wide as it is there."""
    template = match[0]
    present = [name for name in ("year", "next", "part") if match.groupdict().get(name)]
    for name in sorted(present, key=match.start, reverse=True):
        width = len(match[name])
        field = f"short_{name}" if name != "part" and width == 2 else name
        template = (
            f"{template[: match.start(name)]}{{{field}:0{width}}}{template[match.end(name) :]}"
        )
    return template
