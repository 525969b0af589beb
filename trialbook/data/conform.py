"""Raw rows → the typed frame that a model was trained on, by the saved kinds and spellings.

This runs inside a served model, so it and its imports need only NumPy, pandas and Arrow.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.table import Column
from trialbook.errors import InputError
from trialbook.io.cells import as_categories, as_text, distinct, folded, is_gap, listed, spread
from trialbook.io.dates import NO_DATE, read_dates, typed_dates
from trialbook.io.numerals import finite, read_numerals, typed_numbers


def conform(frame: pd.DataFrame, columns: Sequence[Column]) -> pd.DataFrame:
    """Just these columns of the frame, typed as in `Table.frame`.

    `read_rows` leaves two things in `frame.attrs`: "spelling", from flags that overrule the saved
    one, and "first_row", so that an error can name a row as the file numbers it.
    """
    positions = locate(frame.columns, [column.name for column in columns])
    if absent := [column.name for column in columns if column.name not in positions]:
        raise InputError(
            f"The rows lack {listed(absent, 10)}, which the model needs; their columns are "
            f"{listed(frame.columns, 10) or 'none'}. Add or rename what is missing."
        )
    stated, first_row = frame.attrs.get("spelling", {}), frame.attrs.get("first_row", 1)
    plain = frame.copy(deep=False)
    plain.attrs = {}  # pandas would copy them into every column
    rows = range(first_row, first_row + len(frame))
    typed = {
        c.name: conform_column(plain.iloc[:, positions[c.name]], c, rows, stated) for c in columns
    }
    return pd.DataFrame(typed, index=pd.RangeIndex(len(frame)), copy=False)


def locate(labels: Sequence[object], names: Sequence[str]) -> dict[str, int]:
    """Where each name is among the labels: exactly, or else but for letter case and spaces."""
    texts = [as_text(label) for label in labels]
    if texts == [str(position) for position in range(len(texts))] and not set(names) & set(texts):
        texts = [f"column_{position + 1}" for position in range(len(texts))]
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


def conform_column(
    cells: pd.Series, column: Column, rows: Sequence[int] | np.ndarray, stated: dict[str, str]
) -> np.ndarray | pd.Categorical:
    """One column, typed. An unreadable cell is an error, unless the column is not used."""
    if column.kind in ("category", "text"):
        return as_categories(cells)[0]
    if column.kind == "number" and (numbers := typed_numbers(cells)) is not None:
        return finite(numbers)
    if column.kind == "date" and (dates := typed_dates(cells)) is not None:
        return dates
    codes, values = distinct(cells)
    if column.kind == "number":
        parsed, doubtful = _numbers(values, column.spelling, stated.get("decimal"))
    else:
        parsed, doubtful = _dates(values, column.spelling, stated.get("order"))
    known_gaps = set(column.spelling.get("missing", ()))
    for position in np.flatnonzero(pd.isna(parsed)) if column.used else ():
        value = values[position]
        if not is_gap(value) and as_text(value) not in known_gaps:
            row = rows[int(np.argmax(codes == position))]
            raise InputError(_unreadable(column, row, as_text(value), doubtful[position]))
    if column.kind == "number":
        return spread(finite(parsed), codes, np.nan)
    return spread(parsed, codes, NO_DATE)


def _numbers(
    values: list[Any], spelling: dict[str, Any], stated: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers, and which of them are NaN because they could be read two ways."""
    numerals = read_numerals(values)
    saved, proven = spelling.get("decimal", "."), numerals.marks
    settled = np.zeros(len(values), dtype=bool)
    if stated or len(proven) == 1:  # 2.25 beside 1.234 shows that the point is the decimal mark
        return numerals.under(stated or proven.pop()), settled
    if saved == "." or spelling.get("thousands"):
        return numerals.under(saved), settled
    # Training had decimal commas and no thousands points, so 1.234 may be a program's own form.
    doubtful = np.abs(numerals.comma) > np.abs(numerals.point)
    return np.where(doubtful, np.nan, numerals.under(saved)), doubtful


def _dates(
    values: list[Any], spelling: dict[str, Any], stated: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The dates, and which of them are NaT for want of the right order."""
    # pandas' to_json writes a date as milliseconds since 1970.
    dates = read_dates([pd.Timestamp(v, unit="ms") if _is_epoch(v) else v for v in values])
    proven = dates.orders
    order = stated or spelling.get("order") or (proven.pop() if len(proven) == 1 else None)
    return dates.under(order), dates.readable


def _is_epoch(value: Any) -> bool:
    return isinstance(value, int | float) and 1e10 <= abs(value) < 5e12


def _unreadable(column: Column, row: int, value: str, doubtful: bool) -> str:
    where = f"Column {column.name!r}, row {row}: {listed([value])}"
    if not doubtful:
        return f"{where} is not a {column.kind}. Correct the cell, or leave it blank."
    if column.kind == "number":
        return f"{where} can be read two ways. Write it as in training, or pass --decimal."
    return (
        f"{where} does not match how the training table wrote its days and months. "
        "Write dates as 2024-12-31, or pass --date-order dmy or mdy."
    )
