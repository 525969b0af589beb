"""Which kind each column is: number, date or category. Free text is told apart in selection."""

import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.lookalikes import lookalike_warning
from trialbook.data.spelling import Speller
from trialbook.data.table import Column, Kind
from trialbook.errors import InputError
from trialbook.io.cells import (
    MISSING,
    as_categories,
    as_text,
    distinct,
    is_gap,
    is_nested,
    listed,
    rows_named,
    spread,
)
from trialbook.io.dates import (
    NO_DATE,
    Dates,
    from_number,
    is_date,
    read_dates,
    typed_dates,
    zone_of,
)
from trialbook.io.grid import Grid
from trialbook.io.named_months import as_month, first_year_of, month_and_number
from trialbook.io.notation import (
    dash_notation,
    find_notation,
    percent_notation,
    read_in_notation,
)
from trialbook.io.numerals import (
    DURATION,
    Numerals,
    finite,
    is_number,
    typed_numbers,
)
from trialbook.io.options import ReadOptions

_FEW_LEVELS = 12  # so few numbers beside a word are levels: 2, 3, 4, "5more"
_MOST_STRAYS = 1000  # distinct unreadable cells that a saved model will remember as missing
_SAMPLE = 40  # cells that say whether a column is worth reading as numbers or dates
_MOST_COMPARED = 5000  # categories among which lookalikes are sought
_THREADED_ROWS = 50_000
_CODES_FROM = 10**15  # longer whole numbers are codes, which floats would merge
# Shares of a column's cells that are no numbers or dates:
_STRAYS_TOLERATED = 0.1  # up to this, among varied values, they are read as missing
_STRAYS_REPORTED = 0.2  # up to this the column is a category, with a warning
_STRAYS_REPORTED_AMONG_LEVELS = 0.05  # the same, where the other values are few


@dataclass
class _Parsed:
    """A column of text or mixed cells whose distinct values are numbers or dates."""

    codes: np.ndarray
    values: list[Any]
    reading: Numerals | Dates
    notation: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> Kind:
        return "number" if isinstance(self.reading, Numerals) else "date"


@dataclass
class _Typed:
    """A column's values in their final type."""

    kind: Kind
    values: Any
    spelling: dict[str, Any]
    markers: set[str] = field(default_factory=set)  # the words that were read as missing


def type_columns(
    grid: Grid, options: ReadOptions, ignored: Collection[str]
) -> tuple[pd.DataFrame, tuple[Column, ...]]:
    """Type every column of the grid. Doubts about the `ignored` ones go unsaid."""
    cells = dict(zip(grid.names, grid.cells, strict=True))
    declared = dict.fromkeys(grid.categories, "category") | options.kind
    untyped = [name for name in cells if not _is_typed(cells[name], declared.get(name))]
    parsed = {}
    for name in untyped:
        column = _parse(cells[name], name, grid, declared.get(name))
        if column:
            parsed[name] = column
    words = [name for name in untyped if name not in parsed]
    with ThreadPoolExecutor(2 if len(grid.row_numbers) > _THREADED_ROWS else 1) as pool:
        categories = dict(zip(words, pool.map(as_categories, map(cells.get, words)), strict=True))
    speller = _speller_of(parsed.values(), grid, options)

    markers: set[str] = set()
    frame = {}
    columns = []
    for name in grid.names:
        if name in categories:
            typed = _of_categories(*categories[name], cells[name], name, grid)
        elif name in parsed:
            typed = _of_parsed(parsed.pop(name), name, speller, name in ignored)
        else:
            typed = _of_typed_cells(cells[name], grid)
        if typed.kind == "number":
            typed.values = _without_infinities(typed.values, name, grid)
            typed.spelling |= _whole_spelling(typed.values)
        markers |= typed.markers - {""}
        frame[name] = typed.values
        missing = int(np.count_nonzero(pd.isna(typed.values)))
        columns.append(Column(name, typed.kind, missing, spelling=typed.spelling))
    if markers:
        grid.notes.append(f"Read as missing: {listed(sorted(markers), 8)}.")
    grid.warnings = [warning for warning in grid.warnings if warning.column not in ignored]
    return pd.DataFrame(frame, copy=False), tuple(columns)


def _whole_spelling(numbers: np.ndarray) -> dict[str, bool]:
    """Whole numbers show no decimal mark, so a later 1.085 may well be 1085."""
    has_fractions = (numbers > np.floor(numbers)).any()
    return {} if has_fractions else {"whole": True}


def _speller_of(columns: Iterable[_Parsed], grid: Grid, options: ReadOptions) -> Speller:
    marks = {grid.decimal} if grid.decimal else set()
    orders: set[str] = set()
    for column in columns:
        if isinstance(column.reading, Numerals):
            marks |= column.reading.marks
        else:
            orders |= column.reading.orders
    return Speller(grid, options, marks, orders)


def _of_categories(
    values: pd.Categorical, markers: set[str], cells: pd.Series, name: str, grid: Grid
) -> _Typed:
    if len(values.categories) <= min(max(20, len(values) / 2), _MOST_COMPARED):
        grid.warnings += lookalike_warning(name, values.categories.tolist(), "categories")
    has_lists = cells.dtype == object and any(map(is_nested, cells))
    return _Typed("category", values, {"nested": True} if has_lists else {}, markers)


def _of_parsed(column: _Parsed, name: str, speller: Speller, ignored: bool) -> _Typed:
    if isinstance(column.reading, Numerals):
        read, spelling = speller.numbers(column.reading, column.values, name, column.notation)
        values = spread(read, column.codes, np.nan)
    else:
        read, spelling = speller.dates(column.reading, column.values, name, ignored)
        spelling |= column.notation
        values = spread(read, column.codes, NO_DATE)
    unread = [column.values[at] for at in np.flatnonzero(pd.isna(read))]
    spelling |= _report_strays(column, read, name, speller.grid)
    return _Typed(column.kind, values, spelling, set(filter(is_gap, unread)))


def _of_typed_cells(cells: pd.Series, grid: Grid) -> _Typed:
    dates = typed_dates(cells)
    if isinstance(cells.dtype, pd.PeriodDtype):
        return _Typed("date", dates, {"frequency": cells.array.freqstr})
    if dates is not None:
        zone = zone_of(cells.dtype)
        return _Typed("date", dates, {"zone": zone} if zone else {})
    numbers = typed_numbers(cells)
    assert numbers is not None
    spelling = {"decimal": ","} if grid.decimal == "," else {}
    if cells.dtype.kind == "m":
        spelling["unit"] = DURATION
    else:
        spelling |= percent_notation(numbers)
    return _Typed("number", numbers, spelling)


def _is_typed(cells: pd.Series, declared: str | None) -> bool:
    if isinstance(cells.dtype, pd.PeriodDtype):
        return declared in (None, "date")
    if declared:
        return cells.dtype.kind in {"number": "iufm", "date": "M"}.get(declared, "")
    if cells.dtype.kind in "iu":
        return not (cells.notna().any() and cells.max() >= _CODES_FROM)
    return cells.dtype.kind in "fmM"


def _sample(cells: pd.Series) -> list[Any]:
    """Pick cells from all over the column that are not missing; none only if there are none."""
    picked = distinct(cells.iloc[:: len(cells) // _SAMPLE + 1])[1]
    if sum(not is_gap(value) for value in picked) < 2:
        picked = distinct(cells)[1]
    present = [value for value in picked if not is_gap(value)]
    return present[:: len(present) // _SAMPLE + 1]


def _parse(cells: pd.Series, name: str, grid: Grid, declared: str | None) -> _Parsed | None:
    """Read the column as numbers or dates, or give None if it is neither."""
    if declared not in (None, "number", "date"):
        return None
    sample = _sample(cells)
    if declared != "number" and sample and all(map(month_and_number, sample)):
        months = _named_months(cells)
        if months:
            return months
    if declared:
        return _parse_as(declared, cells, name)
    if not sample:  # an empty column, or one of dashes
        column = _parse_numbers(cells)
        return column if MISSING.issuperset(column.values) else None
    if any(from_number(value) is not value for value in sample):
        mixed = _dates_among_numbers(cells, name, grid)
        if mixed:
            return mixed
    dates = sum(is_date(value) and not is_number(as_text(value)) for value in sample)
    numbers = 0 if dates > len(sample) / 2 else count_numbers(sample, declared=True)
    if max(numbers, dates) < len(sample) / 4:
        return None
    if dates > numbers:
        codes, values = distinct(cells)
        column = _Parsed(codes, values, read_dates(values))
    else:
        column = _parse_numbers(cells)
    if not _fits(column, name, grid):
        return None
    code = isinstance(column.reading, Numerals) and _code_among(column.values, column.reading)
    if code:
        grid.notes.append(
            f"{name!r} holds codes such as {code!r}, so it is a category; "
            f"{kind_flag(name, 'number')} overrules that."
        )
        return None
    return column


def _named_months(cells: pd.Series) -> _Parsed | None:
    codes, values = distinct(cells)
    first_year = first_year_of(values)
    if first_year is None:
        return None
    dates = read_dates([as_month(value, first_year) for value in values])
    return _Parsed(codes, values, dates, {"first_year": first_year})


def count_numbers(values: Sequence[Any], declared: bool = False) -> int:
    """Count the values that can be read as numbers, in a notation that they share."""
    texts = [as_text(value) for value in values]
    if not re.search(r"[\d-]", "".join(texts)):
        return sum(map(is_number, texts))
    notation = find_notation(texts, declared)
    return int(read_in_notation(texts, notation).readable.sum())


def _parse_numbers(cells: pd.Series, declared: bool = False) -> _Parsed:
    codes, values = distinct(cells)
    notation = find_notation(values, declared) | dash_notation(cells, values)
    return _Parsed(codes, values, read_in_notation(values, notation), notation)


def kind_flag(name: str, kind: str) -> str:
    return f"--kind {shlex.quote(f'{name}={kind}')}"


def _parse_as(kind: str, cells: pd.Series, name: str) -> _Parsed:
    if kind == "number":
        column = _parse_numbers(cells, declared=True)
    else:
        codes, values = distinct(cells)
        column = _Parsed(codes, values, read_dates([from_number(value) for value in values]))
    readable = column.reading.readable
    strays = [value for value in compress(column.values, ~readable) if not is_gap(value)]
    if strays and (len(strays) > _MOST_STRAYS or not readable.any()):
        raise InputError(
            f"{kind_flag(name, kind)} cannot hold: {listed(strays)} are no {kind}s. Correct those "
            "cells, or name another kind."
        )
    return column


def _dates_among_numbers(cells: pd.Series, name: str, grid: Grid) -> _Parsed | None:
    """Read dates of which some have lost their format, and show as a spreadsheet's serials."""
    codes, values = distinct(cells)
    if not any(is_date(value) for value in values if not str(value).isdecimal()):
        return None
    converted = [*map(from_number, values)]
    column = _Parsed(codes, values, read_dates(converted))
    if sum(column.reading.readable) + sum(map(is_gap, values)) < 0.9 * len(values):
        return None
    first = next(at for at, value in enumerate(values) if converted[at] is not value)
    grid.warn(
        "mixed_spelling",
        name,
        f"{name!r} mixes dates with numbers, which are read as dates too: "
        f"{as_text(values[first])} is {as_text(converted[first])}. "
        f"If that is wrong, pass {kind_flag(name, 'category')}.",
    )
    return column


def _code_among(values: list[Any], numerals: Numerals) -> str | None:
    """Find a value that shows a column of digits to be codes: a postcode, or an account number."""
    numbers = numerals.under(".")[numerals.readable]
    if (numbers < 0).any() or (numbers != np.floor(numbers)).any():
        return None
    readable = compress(values, numerals.readable)
    texts = [str(value) for value in readable if isinstance(value, str | int)]
    widths = set(map(len, texts))
    code = r"0\d\d+|\d{16,}" if len(widths) == 1 else r"\d{16,}"  # what a float would not give back
    return next(filter(re.compile(code).fullmatch, texts), None)


def _fits(column: _Parsed, name: str, grid: Grid) -> bool:
    """Tell whether a column is of its kind in spite of the cells that are not."""
    readable = column.reading.readable
    strays = [at for at in np.flatnonzero(~readable) if not is_gap(column.values[at])]
    if not strays:
        return True
    counts = np.bincount(column.codes + 1, minlength=len(readable) + 1)[1:]
    share = counts[strays].sum() / (counts[strays].sum() + counts[readable].sum())
    levels = int(readable.sum())
    varied = levels > _FEW_LEVELS or (levels > 2 and levels > counts[readable].sum() / 2)
    few_words = len(strays) <= min(3, levels / 3)
    if varied and len(strays) <= _MOST_STRAYS and (share <= _STRAYS_TOLERATED or few_words):
        return True
    if share <= (_STRAYS_REPORTED if varied else _STRAYS_REPORTED_AMONG_LEVELS):
        kind = column.kind
        grid.warn(
            "mixed_column",
            name,
            f"{name!r} holds mostly {kind}s, but also {listed(column.values[at] for at in strays)}"
            f", so its values are read as categories. If it should be {kind}s, correct those "
            f"cells, or pass {kind_flag(name, kind)} to read them as missing.",
        )
    return False


def _report_strays(column: _Parsed, read: np.ndarray, name: str, grid: Grid) -> dict[str, Any]:
    """Warn of the cells that became missing, and remember them so that prediction agrees."""
    strays = [at for at in np.flatnonzero(pd.isna(read)) if not is_gap(column.values[at])]
    if not strays:
        return {}
    texts = [as_text(column.values[at]) for at in strays]
    rows = grid.row_numbers[np.isin(column.codes, strays)]
    grid.warn(
        "unreadable_cells",
        name,
        f"{name!r} holds {column.kind}s, so {listed(texts)} in {rows_named(rows)} is read as "
        f"missing. Correct those cells to use them, or pass {kind_flag(name, 'category')}.",
    )
    return {"missing": sorted(texts)[:_MOST_STRAYS]}


def _without_infinities(values: np.ndarray, name: str, grid: Grid) -> np.ndarray:
    cleaned = finite(values)
    if cleaned is not values:
        grid.warn(
            "infinite_values",
            name,
            f"{name!r} is infinite in {rows_named(grid.row_numbers[np.isinf(values)])}, which is "
            "read as missing. Put a finite number there to use it.",
        )
    return cleaned
