"""Raw rows → the typed rows that a model was trained on, by the saved kinds and spellings.

This runs inside a served model, so it and its imports need only NumPy and pandas.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from trialbook.data.rows import Categories, TypedRows
from trialbook.data.table import Column, LeftOut, given_columns
from trialbook.errors import InputError, Notice
from trialbook.io.cells import (
    MISSING,
    as_categories,
    as_text,
    distinct,
    folded,
    is_gap,
    is_nested,
    listed,
    spread,
)
from trialbook.io.dates import (
    DATE_TYPE,
    NO_DATE,
    OFFSET,
    as_period,
    from_number,
    read_dates,
    typed_dates,
    zone_of,
)
from trialbook.io.named_months import as_month
from trialbook.io.nesting import unnested
from trialbook.io.notation import minus_notation, read_in_notation
from trialbook.io.numerals import DURATION, finite, read_duration, typed_numbers

Ranges = Mapping[str, tuple[float, float]]  # of the number columns in training

_FEW_ROWS = 200  # up to here, plain Python finds a column's categories sooner than Arrow does
_EPOCH_MILLISECONDS = (1e10, 2.54e14)  # from April 1970 until 9999
_ANY_ZONE = "unknown"  # format 1 did not record whether times had one


def conform(
    frame: pd.DataFrame,
    columns: Sequence[Column],
    ranges: Ranges | None = None,
    row_numbers: np.ndarray | None = None,
) -> tuple[TypedRows, list[Notice]]:
    """Give just these columns of the frame, typed, and the warnings about how they were read.

    `frame_of` leaves two things in `frame.attrs`: "spelling", with the file's separator and the
    flags that overrule the saved one, and the rows' numbers, so that an error can name a row as the
    file does.
    """
    if any(column.formula for column in columns):
        given, warnings = conform(frame, given_columns(columns), ranges, row_numbers)
        return completed(given, columns), warnings
    names = [column.name for column in columns]
    frame = unnested(frame, set(names))
    positions = locate(frame.columns, names)
    stated = frame.attrs.get("spelling", {})
    numbers = row_numbers_of(frame) if row_numbers is None else row_numbers
    reader = ColumnReader(numbers, stated, ranges or {})
    absent = [column for column in columns if column.name not in positions]
    needed = [column.name for column in absent if not is_optional(column)]
    if needed or len(absent) == len(columns):
        raise InputError(
            f"The rows lack {listed(needed or names, 10)}, which the model "
            f"needs; their columns are {listed(frame.columns, 10) or 'none'}. Add or rename what "
            "is missing."
        )
    plain = frame.copy(deep=False)
    plain.attrs = {}  # pandas would copy them into every column
    cells = [series for _, series in plain.items()]
    typed = {}
    for column in columns:
        if column.name in positions:
            typed[column.name] = reader.read(cells[positions[column.name]], column)
        else:
            typed[column.name] = reader.absent(column)
    return TypedRows(typed, len(frame)), reader.warnings


def row_numbers_of(frame: pd.DataFrame) -> np.ndarray:
    """Give the numbers that the rows have in their file, where blank ones may lie between."""
    numbers = np.frombuffer(frame.attrs.get("row_numbers", b""), np.int64)
    if len(numbers) == len(frame):
        return numbers
    return frame.attrs.get("first_row", 1) + np.arange(len(frame))


def completed(given: TypedRows, columns: Sequence[Column]) -> TypedRows:
    """Give these columns, of which the derived ones are worked out from the given rows."""
    from trialbook.data.derived import derived_values  # only then does a server need DuckDB

    values = {
        column.name: derived_values(column, given) if column.formula else given[column.name]
        for column in columns
    }
    return TypedRows(values, len(given))


def is_optional(column: Column) -> bool:
    """Free text and the --time column were not always used, so programs may not send them."""
    return column.kind == "text" or column.reason is LeftOut.RESERVED


def as_of_format_1(column: Column, levels: Iterable[str]) -> Column:
    """Return the column with the spelling that keeps its reading as it was in that format."""
    if column.kind == "date":
        return replace(column, spelling=column.spelling | {"zone": _ANY_ZONE})
    if any(level.startswith(("[", "{", "(")) for level in levels):
        return replace(column, spelling={"nested": True})
    return column


def locate(labels: Sequence[object], names: Sequence[str]) -> dict[str, int]:
    """Find each name among the labels: exactly, or else but for letter case and spaces."""
    texts = [as_text(label) for label in list(labels)]
    if all(map(str.isdecimal, texts)) and not set(names) & set(texts):  # as pandas numbers them
        texts = [f"column_{int(text) + 1}" for text in texts]
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    wanted = set(names)
    for position, text in enumerate(texts):
        exact.setdefault(text, []).append(position)
        if text not in wanted:
            loose.setdefault(folded(text), []).append(position)
    found = {}
    for name in names:
        matches = exact.get(name) or loose.pop(folded(name), [])
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are named {name!r}. Keep only one of them.")
        if matches:
            found[name] = matches[0]
    return found


@dataclass
class ColumnReader:
    row_numbers: Sequence[int] | np.ndarray
    stated: dict[str, str]
    ranges: Ranges
    warnings: list[Notice] = field(default_factory=list)

    def read(self, cells: pd.Series, column: Column, strict: bool = True) -> Any:
        """Type one column. An unreadable cell is an error if `strict`, or else missing."""
        if column.kind == "number":
            return finite(self._numbers(cells, column, strict))
        if column.kind == "date":
            return self._dates(cells, column, strict)
        if strict and cells.dtype == object and not column.spelling.get("nested"):
            for position in (at for at, cell in enumerate(cells.tolist()) if is_nested(cell)):
                self._refuse(column, position, as_text(cells.iat[position]), "is not one value")
        if len(cells) > _FEW_ROWS:
            categorical = as_categories(cells)[0]
            return Categories(categorical.codes, categorical.categories)
        texts = map(as_text, cells.tolist())
        levels: dict[str, int] = {}
        codes = [-1 if text in MISSING else levels.setdefault(text, len(levels)) for text in texts]
        return Categories(np.array(codes, int), list(levels))

    def absent(self, column: Column) -> Any:
        message = (
            f"The rows have no column {column.name!r}, which the model uses, so it counts as "
            "empty. Add it for better answers."
        )
        self.warnings.append(Notice("column_absent", column.name, message))
        return self.read(pd.Series([None] * len(self.row_numbers), dtype=object), column)

    def _numbers(self, cells: pd.Series, column: Column, strict: bool) -> np.ndarray:
        stated = self.stated.get("decimal")
        numbers = typed_numbers(cells)
        if numbers is not None:
            if strict and cells.dtype.kind != "m":
                self._check_bare(numbers, column)
            if strict and cells.dtype.kind == "f" and not stated:
                self._check_thousands(numbers, column)
            return numbers
        codes, values = distinct(cells)
        parsed, doubtful = _numbers(values, column.spelling, self.stated)
        has_unit = np.array([isinstance(value, str) and "%" in value for value in values], bool)
        if column.spelling.get("unit") == DURATION:
            minutes_first = column.spelling.get("clock") == "m:s"
            seconds = np.array([read_duration(value, minutes_first) for value in values], float)
            has_unit = ~np.isnan(seconds)
            parsed = np.where(has_unit, seconds, parsed)
        elif strict and has_unit.any():
            self._check_percentages(
                spread(np.where(has_unit, parsed, np.nan), codes, np.nan), column
            )
        if strict and not stated and "whole" in column.spelling:
            parsed, are_open = self._with_thousands(parsed, values, column)
            doubtful |= are_open
        if strict:
            self._check_unread(np.isnan(parsed), doubtful, codes, values, column)
            self._check_bare(spread(np.where(has_unit, np.nan, parsed), codes, np.nan), column)
        return spread(parsed, codes, np.nan)

    def _check_bare(self, numbers: np.ndarray, column: Column) -> None:
        """Check bare numbers, where training had durations or percentages."""
        unit = column.spelling.get("unit")
        if unit not in (DURATION, "%") or np.isnan(numbers).all():
            return
        name = column.name
        largest = int(np.nanargmax(np.abs(numbers)))
        shown = as_text(numbers[largest])
        if unit == DURATION:
            if any(self._fits_better(numbers / per, numbers, name) for per in (1e3, 1e6, 1e9)):
                why = (
                    "is far too long in seconds. Give seconds, or durations such as 0 days 01:30:00"
                )
                self._refuse(column, largest, shown, why, remedy="")
            message = (
                f"Training had durations in {name!r}, and these bare numbers are read as seconds. "
                "To be sure, write them as 0 days 01:30:00."
            )
            self.warnings.append(Notice("mixed_spelling", name, message))
        elif "percent" in column.spelling:
            if abs(numbers[largest]) > 1 and self._fits_better(numbers / 100, numbers, name):
                why = "is far above training's percentages. Write 12% with its sign, or as 0.12"
                self._refuse(column, largest, shown, why, remedy="")
        elif abs(numbers[largest]) <= 1 and (numbers % 1 > 0).any():
            message = (
                f"Training read 12% in {name!r} as 12, but these numbers are all 1 or less. If "
                "they are fractions, as a spreadsheet stores them, multiply them by 100."
            )
            self.warnings.append(Notice("mixed_spelling", name, message))

    def _check_percentages(self, numbers: np.ndarray, column: Column) -> None:
        """Where training had no percent sign, it only hinted at whether 12% is 12 or 0.12."""
        if column.spelling.get("unit") == "%" or np.isnan(numbers).all():
            return
        factor = 100 if "percent" in column.spelling else 0.01
        if self._fits_better(numbers * factor, numbers, column.name):
            at = int(np.nanargmax(np.abs(numbers)))
            why = (
                "is what a percentage here would be read as, which is unlike the training table's "
                "bare numbers. Write it as they were written"
            )
            self._refuse(column, at, as_text(numbers[at]), why, remedy="")

    def _check_thousands(self, numbers: np.ndarray, column: Column) -> None:
        """Training wrote 5137 as 5.137, which pandas, as in a served CSV, reads as a fraction."""
        if not column.spelling.get("thousands"):
            return
        known = numbers[~np.isnan(numbers)]
        if not len(known) or np.abs(known).max() >= 1000 or (known != known.round(3)).any():
            return
        grouped = (numbers != numbers.round(2)) & ~np.isnan(numbers)
        too_small = np.abs(numbers) < self.ranges.get(column.name, (0, 0))[0] / 2
        doubtful = grouped | too_small
        if doubtful.any() and (
            column.name not in self.ranges or self._fits(known * 1000, column.name) >= 0.5
        ):
            at = int(doubtful.argmax())
            why = (
                "can be read two ways, since training had points between thousands. Write the "
                "number without them, or as text with a decimal comma"
            )
            self._refuse(column, at, f"{numbers[at]:.3f}", why, remedy="")

    def _with_thousands(
        self, numbers: np.ndarray, texts: list[Any], column: Column
    ) -> tuple[np.ndarray, np.ndarray]:
        """Read 1.120 again, where only 1120 suits training. It is that if the other cells show
        it. If they do not, it becomes NaN, and is marked as one that can be read two ways."""
        none = np.zeros(len(numbers), bool)
        if not (numbers % 1 > 0).any():
            return numbers, none
        numerals = read_in_notation(texts, column.spelling)
        are_open = np.abs(numerals.comma) > np.abs(numbers)
        if not are_open.any():
            return numbers, none
        if not self._fits_better(numerals.comma[are_open], numbers[are_open], column.name):
            return numbers, none
        if "." not in numerals.marks and numerals.show_points_between_thousands(texts):
            return numerals.under(","), none
        return np.where(are_open, np.nan, numbers), are_open

    def _fits(self, numbers: np.ndarray, name: str) -> float:
        """Give the share of the numbers that lie within, or near, those of training."""
        low, high = self.ranges[name]
        known = numbers[~np.isnan(numbers)]
        return float(((known >= low - abs(low) / 2) & (known <= high + abs(high))).mean())

    def _fits_better(self, other: np.ndarray, numbers: np.ndarray, name: str) -> bool:
        return name in self.ranges and self._fits(other, name) > self._fits(numbers, name) + 0.5

    def _dates(self, cells: pd.Series, column: Column, strict: bool) -> np.ndarray:
        dates = typed_dates(cells)
        if dates is not None:
            zoned = np.full(len(dates), bool(zone_of(cells.dtype)))
            return self._in_zone(dates, zoned, zoned, column)
        codes, values = distinct(cells)
        parsed, doubtful = _dates(values, column.spelling, self.stated.get("order"))
        if strict:
            self._check_unread(np.isnat(parsed), doubtful, codes, values, column)
        zoned = np.array([bool(zone_of(value)) for value in values], bool)
        absolute = zoned | np.array([_is_epoch(value) for value in values], bool)
        return spread(self._in_zone(parsed, zoned, absolute, column), codes, NO_DATE)

    def _in_zone(
        self, dates: np.ndarray, zoned: np.ndarray, in_utc: np.ndarray, column: Column
    ) -> np.ndarray:
        """A clock time without a zone is taken to be in the zone that training had."""
        zone = column.spelling.get("zone")
        local = ~in_utc & ~np.isnat(dates)
        if zone == OFFSET and local.any():
            what = "Training had times with a zone, but these have none, and are read as UTC"
        elif zone is None and zoned.any():
            what = "Training had times with no zone, but these have one, and are converted to UTC"
        else:
            if zone not in (None, _ANY_ZONE, "UTC") and local.any():
                summer = np.ones(len(dates), bool)  # for the hour that comes twice in autumn
                placed = pd.DatetimeIndex(dates).tz_localize(zone, summer, "shift_forward")
                return np.where(local, placed.tz_convert(None).to_numpy(DATE_TYPE), dates)
            return dates
        message = f"In {column.name!r}: {what}. Write them as in training."
        self.warnings.append(Notice("mixed_spelling", column.name, message))
        return dates

    def _check_unread(
        self,
        unread: np.ndarray,
        doubtful: np.ndarray,
        codes: np.ndarray,
        values: list[Any],
        column: Column,
    ) -> None:
        known_gaps = set(column.spelling.get("missing", ()))
        for position in np.flatnonzero(unread):
            value = values[position]
            if not is_gap(value) and as_text(value) not in known_gaps:
                at = int(np.argmax(codes == position))
                text = as_text(value)
                if not doubtful[position]:
                    self._refuse(column, at, text, f"is not a {column.kind}")
                self._refuse(column, at, text, _AMBIGUOUS[column.kind], remedy="")

    def _refuse(
        self,
        column: Column,
        position: int,
        value: str,
        why: str,
        remedy: str = " Correct the cell, or leave it blank.",
    ) -> NoReturn:
        row = self.row_numbers[position]
        raise InputError(f"Column {column.name!r}, row {row}: {listed([value])} {why}.{remedy}")


_AMBIGUOUS = {
    "number": "can be read two ways. Write it as in training, or pass --decimal",
    "date": "does not match how the training table wrote its days and months. Write dates as "
    "2024-12-31, or pass --date-order dmy or mdy",
}


def _numbers(
    values: list[Any], spelling: dict[str, Any], stated: dict[str, str]
) -> tuple[np.ndarray, np.ndarray]:
    """Give the numbers, and which of them are NaN because they could be read two ways."""
    numerals = read_in_notation(values, spelling | minus_notation(values))
    saved = spelling.get("decimal", ".")
    proven = numerals.marks
    settled = np.zeros(len(values), dtype=bool)
    if "decimal" in stated:
        return numerals.under(stated["decimal"]), settled
    if len(proven) == 1:  # 2.25 beside 1.234 shows that the point is the decimal mark
        return numerals.under(proven.pop()), settled
    # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
    may_be_comma = saved == "," or ("whole" in spelling and stated.get("separator") == ";")
    if spelling.get("thousands") or not may_be_comma:
        return numerals.under(saved), settled
    if numerals.show_points_between_thousands(values):
        return numerals.under(","), settled
    # Training had no points between thousands, so 1.234 may be a program's own form.
    doubtful = np.abs(numerals.comma) > np.abs(numerals.point)
    return np.where(doubtful, np.nan, numerals.under(saved)), doubtful


def _dates(
    values: list[Any], spelling: dict[str, Any], stated: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Give the dates, and which of them are NaT for want of the right order."""
    if "first_year" in spelling:
        values = [as_month(value, spelling["first_year"]) for value in values]
    if "frequency" in spelling:
        values = [as_period(value, spelling["frequency"]) for value in values]
    dates = read_dates([_date_of_number(value) for value in values])
    proven = dates.orders
    order = stated or spelling.get("order") or (proven.pop() if len(proven) == 1 else None)
    return dates.under(order), dates.readable


def _date_of_number(value: Any) -> Any:
    if _is_epoch(value):  # as pandas' to_json writes a date
        return np.datetime64(int(value), "ms")
    return from_number(value)


def _is_epoch(value: Any) -> bool:
    return (
        isinstance(value, int | float)
        and _EPOCH_MILLISECONDS[0] <= abs(value) < _EPOCH_MILLISECONDS[1]
    )
