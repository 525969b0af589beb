"""A table with a column for each month, or other step, gets a row for each series and time."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.io.cells import as_categories, as_text, distinct, listed, rows_named, spread
from trialbook.io.dates import read_dates
from trialbook.io.grid import Grid
from trialbook.io.margins import TOTAL
from trialbook.io.numerals import is_number
from trialbook.problems.series.periods import kind_of_time, read_periods

_FEWEST_STEPS = 3
_DAYS = {"year": 365, "quarter": 91, "month": 30, "week": 7, "day": 1}


def step_columns(names: Sequence[str], ignored: Collection[str] = ()) -> list[str]:
    """Give the names that are times. Among months, a year or a quarter is a subtotal."""
    kinds = {name: kind_of_time(name) for name in names if name not in ignored}
    counts = Counter(filter(None, kinds.values()))
    for commonest, count in counts.most_common(1):
        if count >= _FEWEST_STEPS:
            return [name for name, kind in kinds.items() if kind == commonest]
    return []


def step_between(steps: Sequence[str]) -> str:
    """Name the step that these times go by, as a column of them would be called."""
    if kind_of_time(steps[0]) == "year":
        return "year"
    cells, _ = read_periods(pd.Series(steps, dtype="str"), is_typed=False)
    dates = read_dates(cells.tolist())
    for order in ("dmy", "mdy"):
        gaps = pd.Series(dates.under(order)).sort_values().diff().dropna() / pd.Timedelta(days=1)
        for name, days in _DAYS.items():
            if np.isclose(gaps, days, rtol=0.2).sum() > len(steps) / 2:
                return name
    return "time"


def without_total_rows(grid: Grid, steps: Collection[str]) -> Grid:
    """A shop may be called Total, so the rows of that name must also hold as much as the rest."""
    columns = dict(zip(grid.names, grid.cells, strict=True))
    is_total = np.zeros(len(grid.row_numbers), bool)
    for name in columns.keys() - steps:
        codes, values = distinct(columns[name])
        says_total = np.array([bool(TOTAL.fullmatch(as_text(value))) for value in values], bool)
        is_total |= spread(says_total, codes, False)
    if is_total.all() or not is_total.any():
        return grid
    numbers = pd.DataFrame({name: pd.to_numeric(columns[name], errors="coerce") for name in steps})
    numbers = numbers.loc[:, numbers[is_total].notna().any()].astype(float)
    totals = np.nansum(numbers[is_total])
    others = np.nansum(numbers[~is_total])
    if totals < others and not np.isclose(totals, others, rtol=0.01):
        return grid
    message = f"Skipped {rows_named(grid.row_numbers[is_total])} as the total of the others."
    grid.warn("skipped_rows", None, f"{message} If that is a series, give it another name.")
    grid.keep_rows(~is_total)
    return grid


def naming_columns(grid: Grid, labels: Sequence[str]) -> list[str]:
    """Give the first of the `labels` that together tell the rows apart, and any other that does so
    alone, as a part's number does beside its description."""
    columns = dict(zip(grid.names, grid.cells, strict=True))
    names = [name for name in labels if _may_name(name, columns[name])]
    codes = pd.DataFrame({name: as_categories(columns[name])[0].codes for name in names})
    needed = []
    for name in names:
        needed.append(name)
        if not codes[needed].duplicated().any():
            break
    before_steps = grid.names[: grid.names.index(step_columns(grid.names)[0])]
    aliases = [name for name in names if name in before_steps and codes[name].is_unique]
    return [name for name in names if name in needed or name in aliases]


def descriptive_columns(grid: Grid, labels: Sequence[str]) -> list[str]:
    """Give the `labels` that hold words. Numbers may be sums of the values that are forecast."""
    columns = dict(zip(grid.names, grid.cells, strict=True))
    words = [name for name in labels if not are_numbers(columns[name])]
    numbers = [name for name in labels if name not in words]
    if numbers:
        grid.notes.append(f"Left out {listed(numbers)}, as numbers that are of no single step.")
    return words


def melted(grid: Grid, steps: Sequence[str], labels: Sequence[str], time: str, target: str) -> Grid:
    """Give the `labels`, the `time` and the `target`, with a row for each cell of the `steps`."""
    columns = dict(zip(grid.names, grid.cells, strict=True))
    rows = np.tile(np.arange(len(grid.row_numbers)), len(steps))
    times = pd.Series(steps, dtype="str").repeat(len(grid.row_numbers))
    values = pd.concat([columns[name] for name in steps])
    cells = [*(columns[name].take(rows) for name in labels), times, values]
    return replace(
        grid,
        names=[*labels, time, target],
        cells=[column.reset_index(drop=True) for column in cells],
        row_numbers=grid.row_numbers[rows],
        categories=grid.categories & set(labels),
    )


def _may_name(name: str, cells: pd.Series) -> bool:
    """Words and whole numbers may be names. A total, a subtotal or a price is none."""
    if TOTAL.search(name) and are_numbers(cells):
        return False
    numbers = pd.to_numeric(pd.Series(distinct(cells)[1], dtype=object), errors="coerce")
    has_fractions = numbers.notna().all() and (numbers % 1 > 0).any()
    return not (has_fractions or kind_of_time(name))


def are_numbers(cells: pd.Series) -> bool:
    texts = list(filter(None, map(as_text, distinct(cells)[1])))
    return sum(map(is_number, texts)) > len(texts) / 2
