"""Which kind each column is: number, date or category. Free text is told apart in selection."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from trialbook.tables.cells import (
    MISSING,
    as_categories,
    as_text,
    distinct,
    is_gap,
    listed,
    rows_named,
    spread,
)
from trialbook.tables.dates import NO_DATE, Dates, is_date, read_dates, typed_dates
from trialbook.tables.grid import Grid
from trialbook.tables.lookalikes import lookalike_warning
from trialbook.tables.numerals import Numerals, finite, is_number, read_numerals, typed_numbers
from trialbook.tables.options import ReadOptions
from trialbook.tables.spelling import settle_dates, settle_numbers
from trialbook.tables.table import Column, Kind

_CODE = re.compile(r"0\d+|\d{16,}")  # digits that a float would not give back
_FEW_LEVELS = 12  # so few numbers beside a word are levels: 2, 3, 4, "5more"
_MOST_STRAYS = 1000  # distinct unreadable cells that a saved model will remember as missing

Values = np.ndarray | pd.Categorical


@dataclass
class _Parsed:
    """A column of text or mixed cells, and how its distinct values read."""

    codes: np.ndarray
    values: list[Any]
    reading: Numerals | Dates | None


def type_columns(
    grid: Grid, options: ReadOptions, ignored: Collection[str]
) -> tuple[pd.DataFrame, tuple[Column, ...]]:
    """Type every column of the grid, using up its cells. Doubts about `ignored` ones go unsaid."""
    parsed = {
        name: _parse(cells, name, grid)
        for name, cells in zip(grid.names, grid.cells, strict=True)
        if not _is_typed(cells) or name in grid.categories
    }
    readings = [column.reading for column in parsed.values()]
    marks = {mark for r in readings if isinstance(r, Numerals) for mark in r.marks}
    marks |= {grid.decimal} if grid.decimal else set()
    orders = {order for r in readings if isinstance(r, Dates) for order in r.orders}
    markers: set[str] = set()
    frame, columns = {}, []
    for name in grid.names:
        cells = grid.cells.pop(0)
        kind: Kind
        values: Values
        spelling: dict[str, Any] = {}
        if (column := parsed.pop(name, None)) is None:
            dates = typed_dates(cells)
            kind, values = ("number", typed_numbers(cells)) if dates is None else ("date", dates)
            spelling = {"decimal": ","} if grid.decimal == "," else {}
        elif isinstance(column.reading, Numerals):
            kind = "number"
            read, spelling = settle_numbers(
                column.reading, column.values, name, grid, options, marks
            )
            values = spread(read, column.codes, np.nan)
        elif isinstance(column.reading, Dates):
            kind = "date"
            read, spelling = settle_dates(
                column.reading, column.values, name, grid, options, orders, name in ignored
            )
            values = spread(read, column.codes, NO_DATE)
        else:
            kind, values = "category", as_categories(column.codes, column.values)
            markers |= MISSING.intersection(column.values)
            if len(values.categories) <= max(20, len(values) / 2):
                grid.warnings += lookalike_warning(name, values.categories.tolist(), "categories")
        if column and column.reading:
            markers |= {column.values[at] for at in np.flatnonzero(pd.isna(read))} & _gaps(column)
            spelling |= _report_strays(column, read, name, kind, grid)
        if kind == "number":
            values = _without_infinities(np.asarray(values), name, grid)
        frame[name] = values
        columns.append(Column(name, kind, int(pd.isna(values).sum()), spelling=spelling))
    if markers - {""}:
        grid.notes.append(f"Read as missing: {listed(sorted(markers - {''}), 8)}.")
    grid.warnings = [warning for warning in grid.warnings if warning.column not in ignored]
    return pd.DataFrame(frame, copy=False), tuple(columns)


def _gaps(column: _Parsed) -> set[str]:
    return set(filter(is_gap, column.values))


def _is_typed(cells: pd.Series) -> bool:
    if cells.dtype.kind in "iu":  # longer whole numbers are codes, which floats would merge
        return not (cells.notna().any() and cells.max() >= 10**15)
    return cells.dtype.kind in "fmM"


def _parse(cells: pd.Series, name: str, grid: Grid) -> _Parsed:
    codes, values = distinct(cells)
    column = _Parsed(codes, values, None)
    if name in grid.categories:
        return column
    present = np.array([not is_gap(value) for value in values], dtype=bool)
    if not present.any():
        column.reading = read_numerals(values) if MISSING.issuperset(values) else None
        return column
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:] * present
    filled = np.flatnonzero(present)
    sample = [values[at] for at in filled[:: len(filled) // 40 + 1]]
    if any(not isinstance(v, bool) and is_number(as_text(v)) for v in sample):
        numerals = read_numerals(values)
        if _fits(numerals.readable, counts, column, name, grid, "number"):
            if code := _code_among(values, numerals):
                grid.notes.append(f"{name!r} holds codes such as {code!r}, so it is a category.")
            else:
                column.reading = numerals
            return column
    if any(map(is_date, sample)):
        dates = read_dates(values)
        if _fits(dates.readable, counts, column, name, grid, "date"):
            column.reading = dates
    return column


def _code_among(values: list[Any], numerals: Numerals) -> str | None:
    """A value that shows a column of digits to be codes: a postcode, or an account's number."""
    numbers = numerals.under(".")[numerals.readable]
    if (numbers < 0).any() or (numbers != np.floor(numbers)).any():
        return None
    texts = (str(value) for value in values if isinstance(value, str | int))
    return next((text for text in texts if len(text) > 2 and _CODE.fullmatch(text)), None)


def _fits(
    readable: np.ndarray, counts: np.ndarray, column: _Parsed, name: str, grid: Grid, kind: Kind
) -> bool:
    """Whether a column is of this kind in spite of the cells that are not."""
    strays = np.flatnonzero(~readable & (counts > 0))
    if not len(strays):
        return True
    share = counts[strays].sum() / counts.sum()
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
            "cells or leave them blank.",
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
        "Correct those cells to use them.",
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
