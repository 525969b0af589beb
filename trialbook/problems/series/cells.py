"""A table of series as typed rows, whether it is a model's first or a later one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import conform, locate
from trialbook.data.rows import TypedRows
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.io.cells import as_text, distinct, folded, listed, loosely, spread
from trialbook.io.dates import zone_of
from trialbook.problems.series.history import Layout, periods_of
from trialbook.problems.series.long_form import as_long_table
from trialbook.problems.series.periods import read_periods


@dataclass(frozen=True, eq=False)
class Rows:
    """A table's rows, both typed and as written."""

    typed: TypedRows
    cells: dict[str, pd.Series]
    numbers: np.ndarray  # as an editor shows them

    def series_numbers(self, names: Sequence[str]) -> np.ndarray:
        """Number the series in the order of their names, so the rows' order changes nothing."""
        numbers = np.zeros(len(self.typed), np.int64)
        for name in names:
            values = self.typed[name]
            ranks = np.append(np.argsort(np.argsort(values.names)), len(values.names))
            numbers = np.unique_inverse(numbers * len(ranks) + ranks[values.codes]).inverse_indices
        return numbers


def with_index(source: Any, needed: Sequence[Any]) -> Any:
    """Make columns of a DataFrame's index, if the table lacks a needed one without it."""
    if isinstance(source, pd.Series):
        source = source.to_frame()
    if not isinstance(source, pd.DataFrame):
        return source
    columns = set(map(folded, source.columns))
    index = source.index
    has_times = isinstance(index, pd.DatetimeIndex | pd.PeriodIndex)
    levels = {folded(name) for name in index.names if name is not None}
    lacks_a_column = not columns.issuperset(map(folded, needed))
    index_adds_columns = (bool(levels) or has_times) and levels.isdisjoint(columns)
    if lacks_a_column and index_adds_columns:
        return source.reset_index()
    return source


def conformed(
    frame: pd.DataFrame, layout: Layout, columns: Sequence[Column]
) -> tuple[Rows, list[Notice]]:
    """Read later rows as a model's own were read. The first of the columns is the time."""
    if not len(frame):
        raise InputError("There are no rows. Give the series' recent history.")
    frame, numbers, of_form = as_long_table(frame, layout)
    positions = locate(list(frame.columns), [column.name for column in columns])
    for column in (column for column in columns if column.name in positions):
        at = positions[column.name]
        cells = frame.iloc[:, at]
        if column is columns[0]:
            days, _ = read_periods(
                cells, is_typed=True, like=periods_of(column), as_dates=column.kind == "date"
            )
            frame.isetitem(at, days.array)
        elif "codes" in column.spelling and cells.dtype.kind in "iufb":
            frame.isetitem(at, _as_trained(cells, column))
    cells_by_name = {name: frame.iloc[:, at] for name, at in positions.items()}
    time, *others = columns
    if "clock" in time.spelling and time.name in positions:
        time = _in_zone_of_training(time, cells_by_name[time.name])
    typed, of_reading = conform(frame, [time, *others], row_numbers=numbers)
    return Rows(typed, cells_by_name, numbers), [*of_form, *of_reading]


def _in_zone_of_training(time: Column, cells: pd.Series) -> Column:
    """Training's times had offsets. Times without any are in the zone that has those offsets."""
    _, values = distinct(cells)
    if any(map(zone_of, values)):
        return time
    return replace(time, spelling=time.spelling | {"zone": time.spelling["clock"]})


def codes_among(names: Sequence[str]) -> list[str]:
    """Give the names of series that would change if they were read as numbers, as 007 would, and
    any others that they could then be taken for."""
    numbers = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce")
    pairs = zip(names, numbers.tolist(), strict=True)
    changed = {loosely(name) for name, number in pairs if as_text(number) not in ("", name)}
    return [name for name in names if loosely(name) in changed]


def _as_trained(cells: pd.Series, column: Column) -> np.ndarray:
    """Give back the spelling of series' names that arrive as numbers, as in a served CSV."""
    spellings: dict[str, list[str]] = {}
    for code in column.spelling["codes"]:
        spellings.setdefault(loosely(code), []).append(code)
    widths = {len(code) if code.isdecimal() else 0 for code in column.spelling["codes"]}
    width = widths.pop() if len(widths) == 1 else 0
    codes, values = distinct(cells)
    names = []
    for text in map(as_text, values):
        known = spellings.get(loosely(text), [text.zfill(width) if text else text])
        if len(known) > 1:
            raise InputError(
                f"{column.name!r} arrived as {text}, which could be {listed(known)}: its spelling "
                "was lost on the way, as in a CSV request. Send it as text, in JSON."
            )
        names.append(known[0])
    return spread(np.array(names, object), codes, None)
