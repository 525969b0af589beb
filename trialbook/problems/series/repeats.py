"""Refuses a series that has two rows for one step, and says what would tell them apart."""

import shlex
from collections.abc import Sequence

import numpy as np
import pandas as pd

from trialbook.data.rows import Categories
from trialbook.data.table import Column
from trialbook.errors import InputError
from trialbook.io.cells import distinct, rows_named
from trialbook.io.dates import is_date, zone_of
from trialbook.problems.series.cells import Rows
from trialbook.problems.series.every import every_flag
from trialbook.problems.series.frequency import HOUR
from trialbook.problems.series.history import Layout, spelled
from trialbook.problems.series.timeline import times_of
from trialbook.problems.series.times import may_be_clock_change

_YEARS = (1800, 2200)
_PARTS_OF_A_YEAR = (4, 12, 52, 53, 365, 366)


def refuse_repeats(
    rows: Rows, kept: np.ndarray, cells: np.ndarray, layout: Layout, others: Sequence[Column]
) -> None:
    """`cells` has a number for each of the `kept` rows, which stands for its series and step."""
    counts = np.bincount(cells)
    if counts.max() == 1:
        return
    repeated = np.flatnonzero(counts[cells] > 1)
    time = layout.time
    times = times_of(rows, time, layout.frequency.is_counted_in_utc)[kept]
    if _is_clock_change(rows, kept[repeated], counts.max(), layout):
        return
    in_step = np.flatnonzero(cells == cells[repeated[0]])
    where = rows_named(rows.numbers[kept[in_step]])
    first, *later = (spelled(moment, time) for moment in np.unique(times[in_step]))
    step = layout.frequency.step_name
    problem = f"{time.name!r} has {first} more than once ({where})"
    if later:
        problem = (
            f"{time.name!r} goes by the {step}, but {first} and {later[0]} are in one ({where})"
        )
    for column in layout.series:
        if rows.typed[column.name].codes[kept[in_step[0]]] < 0:
            raise InputError(
                f"{problem}, where {column.name!r} is blank, as merged cells leave it. Name the "
                "series in every row."
            )
    telling = _telling_columns(rows, kept, cells, others)
    if not telling:
        remedy = "sum them"
        if time.kind == "date":
            remedy = "pass --every day, week or month to sum them, as for order lines"
        raise InputError(
            f"{problem}. Keep one row for each series and {step}: remove the copies, or {remedy}."
        )
    for name in telling:
        refuse_years_as_series(rows, time.name, name)
        if _are_year_and_part(rows, time.name, name):
            raise InputError(
                f"{_join(time.name, name)} If {name!r} names series, add it to --series."
            )
    flag = shlex.join(["--series", *(column.name for column in layout.series), *telling])
    if time.kind == "date":
        problem += f". To sum such rows, pass {every_flag(layout.frequency)}"
    raise InputError(f"{problem}. To tell the series apart, pass {flag}.")


def refuse_years_as_series(rows: Rows, time: str, name: str) -> None:
    """A year beside a month names no series. Taken for one, each year would get a month 13."""
    if _are_year_and_part(rows, name, time):
        raise InputError(_join(name, time))


def _join(year: str, part: str) -> str:
    flag = shlex.join(["--time", year, part])
    return f"{year!r} and {part!r} look like two parts of one time. Pass {flag}."


def _are_year_and_part(rows: Rows, year: str, part: str) -> bool:
    return _holds_years(rows.cells[year]) and _holds_parts_of_a_year(rows.cells[part])


def _holds_years(cells: pd.Series) -> bool:
    numbers = pd.to_numeric(pd.Series(cells.unique(), dtype=object), errors="coerce")
    return bool((numbers.between(*_YEARS) & (numbers % 1 == 0)).all())


def _holds_parts_of_a_year(cells: pd.Series) -> bool:
    values = pd.Series(cells.unique(), dtype=object).astype(str)
    if all(is_date(f"{value} 2000") for value in values):  # the names of months
        return True
    numbers = pd.to_numeric(values.str.lstrip("QqMmWw"), errors="coerce")
    return numbers.notna().all() and numbers.min() == 1 and numbers.max() in _PARTS_OF_A_YEAR


def _is_clock_change(rows: Rows, repeated: np.ndarray, most_rows: int, layout: Layout) -> bool:
    """Tell whether the repeated times are at most one hour a year, in an autumn night."""
    if layout.frequency.unit != "microsecond" or layout.frequency.step > HOUR:
        return False
    _, written = distinct(rows.cells[layout.time.name].iloc[repeated])
    if any(map(zone_of, written)):  # a zone tells the two hours apart
        return False
    times = times_of(rows, layout.time, in_utc=False)[repeated]
    hours = np.unique(times.astype("datetime64[h]"))
    years = np.unique(hours.astype("datetime64[Y]"))
    return most_rows == 2 and len(hours) == len(years) and bool(may_be_clock_change(hours).all())


def _telling_columns(
    rows: Rows, kept: np.ndarray, cells: np.ndarray, others: Sequence[Column]
) -> list[str]:
    """Find a few columns that, with the time, leave no repeats and make few series."""
    candidates = {}
    for column in others:
        values = rows.typed[column.name][kept]
        if isinstance(values, Categories):
            candidates[column.name] = values.codes.astype(np.int64) + 1
        elif column.kind == "number" and not (values % 1).any():
            candidates[column.name] = np.unique_inverse(values).inverse_indices
    # A series column's values recur at many times, so it has about as many as one time has rows.
    most_values = 3 * np.bincount(cells).max()
    counts = {name: len(np.unique(codes)) for name, codes in candidates.items()}
    names = sorted((name for name in counts if counts[name] <= most_values), key=counts.__getitem__)

    def are_enough(chosen: Sequence[str]) -> bool:
        keys = pd.DataFrame(np.column_stack([cells, *(candidates[name] for name in chosen)]))
        return not keys.duplicated().any()

    if not are_enough(names):
        return []
    for name in sorted(names, key=lambda name: isinstance(rows.typed[name], Categories)):
        fewer = [other for other in names if other != name]
        if are_enough(fewer):
            names = fewer
    return [name for name in candidates if name in names]
