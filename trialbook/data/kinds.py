"""Which kind each column is: number, date or category. Free text is told apart in selection."""

import re
import shlex
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.lookalikes import lookalike_warning
from trialbook.data.spelling import settle_dates, settle_numbers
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
from trialbook.io.numerals import (
    DURATION,
    Numerals,
    finite,
    is_number,
    read_numerals,
    typed_numbers,
)
from trialbook.io.options import ReadOptions

_FEW_LEVELS = 12  # so few numbers beside a word are levels: 2, 3, 4, "5more"
_MOST_STRAYS = 1000  # distinct unreadable cells that a saved model will remember as missing
_SAMPLE = 40  # cells that say whether a column is worth reading as numbers or dates
_MOST_COMPARED = 5000  # categories among which lookalikes are sought
_THREADED_ROWS = 50_000


@dataclass
class _Parsed:
    """A column of text or mixed cells whose distinct values are numbers or dates."""

    codes: np.ndarray
    values: list[Any]
    reading: Numerals | Dates


def type_columns(
    grid: Grid, options: ReadOptions, ignored: Collection[str]
) -> tuple[pd.DataFrame, tuple[Column, ...]]:
    """Type every column of the grid. Doubts about the `ignored` ones go unsaid."""
    cells = dict(zip(grid.names, grid.cells, strict=True))
    declared = dict.fromkeys(grid.categories, "category") | options.kind
    untyped = [name for name in cells if not _is_typed(cells[name], declared.get(name))]
    parsed = {
        name: column
        for name in untyped
        if (column := _parse(cells[name], name, grid, declared.get(name)))
    }
    words = [name for name in untyped if name not in parsed]
    with ThreadPoolExecutor(2 if len(grid.row_numbers) > _THREADED_ROWS else 1) as pool:
        categories = dict(zip(words, pool.map(as_categories, map(cells.get, words)), strict=True))

    readings = [column.reading for column in parsed.values()]
    marks = {mark for r in readings if isinstance(r, Numerals) for mark in r.marks}
    marks |= {grid.decimal} if grid.decimal else set()
    orders = {order for r in readings if isinstance(r, Dates) for order in r.orders}
    markers: set[str] = set()
    frame = {}
    columns = []
    for name in grid.names:
        kind: Kind
        values: Any
        spelling: dict[str, Any] = {}
        if name in categories:
            kind = "category"
            (values, found) = categories[name]
            markers |= found
            if cells[name].dtype == object and any(map(is_nested, cells[name])):
                spelling = {"nested": True}
            if len(values.categories) <= min(max(20, len(values) / 2), _MOST_COMPARED):
                grid.warnings += lookalike_warning(name, values.categories.tolist(), "categories")
        elif column := parsed.pop(name, None):
            if isinstance(column.reading, Numerals):
                kind = "number"
                null = np.float64("nan")
                read, spelling = settle_numbers(
                    column.reading, column.values, name, grid, options, marks
                )
            else:
                kind, null = "date", NO_DATE  # type: ignore[assignment]
                read, spelling = settle_dates(
                    column.reading, column.values, name, grid, options, orders, name in ignored
                )
            values = spread(read, column.codes, null)
            markers.update(
                filter(is_gap, (column.values[at] for at in np.flatnonzero(pd.isna(read))))
            )
            spelling |= _report_strays(column, read, name, kind, grid)
        elif (values := typed_dates(cells[name])) is not None:
            kind = "date"
            zone = zone_of(cells[name].dtype)
            spelling = {"zone": zone} if zone else {}
        else:
            kind = "number"
            values = typed_numbers(cells[name])
            spelling = {"decimal": ","} if grid.decimal == "," else {}
            spelling |= {"unit": DURATION} if cells[name].dtype.kind == "m" else {}
        frame[name] = values = (
            _without_infinities(values, name, grid) if kind == "number" else values
        )
        missing = int(np.count_nonzero(pd.isna(values)))
        columns.append(Column(name, kind, missing, spelling=spelling, format=options.format))
    if markers - {""}:
        grid.notes.append(f"Read as missing: {listed(sorted(markers - {''}), 8)}.")
    grid.warnings = [warning for warning in grid.warnings if warning.column not in ignored]
    return pd.DataFrame(frame, copy=False), tuple(columns)


def _is_typed(cells: pd.Series, declared: str | None) -> bool:
    if declared:
        return cells.dtype.kind in {"number": "iufm", "date": "M"}.get(declared, "")
    if cells.dtype.kind in "iu":  # longer whole numbers are codes, which floats would merge
        return not (cells.notna().any() and cells.max() >= 10**15)
    return cells.dtype.kind in "fmM"


def _sample(cells: pd.Series) -> list[Any]:
    """Cells from all over the column that are not missing; none only if there are none."""
    picked = distinct(cells.iloc[:: len(cells) // _SAMPLE + 1])[1]
    if sum(not is_gap(value) for value in picked) < 2:
        picked = distinct(cells)[1]
    present = [value for value in picked if not is_gap(value)]
    return present[:: len(present) // _SAMPLE + 1]


def _parse(cells: pd.Series, name: str, grid: Grid, declared: str | None) -> _Parsed | None:
    """The column as numbers or dates; None if it is neither."""
    if declared:
        return _parse_as(declared, cells, name) if declared in ("number", "date") else None
    sample = _sample(cells)
    serials = sum(from_number(value) is not value for value in sample)
    if serials and (column := _dates_among_numbers(cells, name, grid)):
        return column
    numbers = sum(is_number(as_text(value)) for value in sample)
    dates = 0 if numbers > len(sample) / 2 else sum(map(is_date, sample))
    if max(numbers, dates) < len(sample) / 4:
        return None
    codes, values = distinct(cells)
    if not sample:  # an empty column, or one of dashes
        return _Parsed(codes, values, read_numerals(values)) if MISSING.issuperset(values) else None
    column = _Parsed(
        codes, values, read_dates(values) if dates > numbers else read_numerals(values)
    )
    if not _fits(column, name, grid, "date" if dates > numbers else "number"):
        return None
    if isinstance(column.reading, Numerals) and (code := _code_among(values, column.reading)):
        grid.notes.append(
            f"{name!r} holds codes such as {code!r}, so it is a category; "
            f"{kind_flag(name, 'number')} overrules that."
        )
        return None
    return column


def kind_flag(name: str, kind: str) -> str:
    return f"--kind {shlex.quote(f'{name}={kind}')}"


def _parse_as(kind: str, cells: pd.Series, name: str) -> _Parsed:
    codes, values = distinct(cells)
    reading = read_numerals(values) if kind == "number" else read_dates([*map(from_number, values)])
    strays = [
        v for v, read in zip(values, reading.readable, strict=True) if not (read or is_gap(v))
    ]
    if strays and (len(strays) > _MOST_STRAYS or not reading.readable.any()):
        raise InputError(
            f"{kind_flag(name, kind)} cannot hold: {listed(strays)} are no {kind}s. Correct those "
            "cells, or name another kind."
        )
    return _Parsed(codes, values, reading)


def _dates_among_numbers(cells: pd.Series, name: str, grid: Grid) -> _Parsed | None:
    """Dates of which some have lost their format, and show as a spreadsheet's serial numbers."""
    codes, values = distinct(cells)
    dated = next((v for v in values if not str(v).isdecimal() and is_date(v)), None)
    if dated is None:
        return None
    converted = [*map(from_number, values)]
    column = _Parsed(codes, values, read_dates(converted))
    if sum(column.reading.readable) + sum(map(is_gap, values)) < 0.9 * len(values):
        return None
    number, date = next((a, b) for a, b in zip(values, converted, strict=True) if a is not b)
    grid.warn(
        "mixed_spelling",
        name,
        f"{name!r} mixes dates with numbers, which are read as dates too: {as_text(number)} is "
        f"{as_text(date)}. If that is wrong, pass {kind_flag(name, 'category')}.",
    )
    return column


def _code_among(values: list[Any], numerals: Numerals) -> str | None:
    """A value that shows a column of digits to be codes: a postcode, or an account's number."""
    numbers = numerals.under(".")[numerals.readable]
    if (numbers < 0).any() or (numbers != np.floor(numbers)).any():
        return None
    texts = [str(v) for v in compress(values, numerals.readable) if isinstance(v, str | int)]
    widths = set(map(len, texts))
    code = r"0\d\d+|\d{16,}" if len(widths) == 1 else r"\d{16,}"  # what a float would not give back
    return next(filter(re.compile(code).fullmatch, texts), None)


def _fits(column: _Parsed, name: str, grid: Grid, kind: Kind) -> bool:
    """Whether a column is of this kind in spite of the cells that are not."""
    readable = column.reading.readable
    strays = [at for at in np.flatnonzero(~readable) if not is_gap(column.values[at])]
    if not len(strays):
        return True
    counts = np.bincount(column.codes + 1, minlength=len(readable) + 1)[1:]
    share = counts[strays].sum() / (counts[strays].sum() + counts[readable].sum())
    levels = int(readable.sum())
    varied = levels > _FEW_LEVELS or (levels > 2 and levels > counts[readable].sum() / 2)
    if (
        varied
        and len(strays) <= _MOST_STRAYS
        and (share <= 0.1 or len(strays) <= min(3, levels / 3))
    ):
        return True
    if share <= (0.2 if varied else 0.05):
        grid.warn(
            "mixed_column",
            name,
            f"{name!r} holds mostly {kind}s, but also {listed(column.values[at] for at in strays)}"
            f", so its values are read as categories. If it should be {kind}s, correct those "
            f"cells, or pass {kind_flag(name, kind)} to read them as missing.",
        )
    return False


def _report_strays(
    column: _Parsed, read: np.ndarray, name: str, kind: Kind, grid: Grid
) -> dict[str, Any]:
    """Warn of the cells that became missing, and remember them so that prediction agrees."""
    strays = [at for at in np.flatnonzero(pd.isna(read)) if not is_gap(column.values[at])]
    if not strays:
        return {}
    texts = [as_text(column.values[at]) for at in strays]
    rows = grid.row_numbers[np.isin(column.codes, strays)]
    grid.warn(
        "unreadable_cells",
        name,
        f"{name!r} holds {kind}s, so {listed(texts)} in {rows_named(rows)} is read as missing. "
        f"Correct those cells to use them, or pass {kind_flag(name, 'category')}.",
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
