"""A table with a column for each month, or other step, gets a row for each series and time."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from trialbook.io.cells import as_categories, as_text, distinct, is_gap, listed, rows_named, spread
from trialbook.io.dates import is_date, read_dates
from trialbook.io.grid import Grid
from trialbook.io.margins import TOTAL
from trialbook.io.numerals import is_number, read_numerals
from trialbook.problems.series.periods import DAY_NUMBERS, kind_of_time, read_periods

Steps = dict[str, str]  # the time of each step's column, by that column's name

_FEWEST_STEPS = 3
_DAYS = {"year": 365, "quarter": 91, "month": 30, "week": 7, "day": 1}
_WORD = re.compile(r"[^\W\d_]+[\W_]*")
_NUMBERED_STEP = re.compile(r"(?:[dwmtp]|day|wk|week|month|period)[\W_]*(\d{1,4})", re.IGNORECASE)
_WORD_TOTAL = re.compile(rf"\b(?:{TOTAL.pattern})(?!\w)", re.IGNORECASE)
_IDENTIFIER = re.compile(r"\b(id|no|nr|number|code|sku|zip|order|invoice|customer|line) ?$")
_ROW_NUMBERS = "Unnamed: 0"  # as pandas writes its index
_ROUNDING = 0.01  # of a total


def step_columns(names: Sequence[str]) -> Steps:
    """Give the names that are times of one kind, if most are. A year among months is a subtotal."""
    headers = {name: _time_in(name) for name in names}
    kinds = Counter(kind for kind, _ in headers.values() if kind)
    for commonest, count in kinds.most_common(1):
        if count >= _FEWEST_STEPS and count > len(names) / 2:
            return {name: time for name, (kind, time) in headers.items() if kind == commonest}
    return {}


def lacks_years(steps: Steps) -> bool:
    return all(map(_is_month, steps.values()))


def step_between(steps: Steps) -> str:
    """Name the step that these times go by, as a column of them would be called."""
    times = list(steps.values())
    if lacks_years(steps):
        return "month"
    if kind_of_time(times[0]) == "year":
        return "year"
    cells, _ = read_periods(pd.Series(times, dtype="str"), is_typed=False, like=DAY_NUMBERS)
    dates = read_dates(cells.tolist())
    gaps = [
        pd.Series(dates.under(order)).sort_values().diff() / pd.Timedelta(days=1)
        for order in ("dmy", "mdy")
    ]
    for name, days in _DAYS.items():
        if np.isclose(gaps, days, rtol=0.2).sum(axis=1).max() > len(times) / 2:
            return name
    return "step"


def without_total_rows(grid: Grid, steps: Steps) -> Grid:
    """A product may be called Total and a total need not be, so the numbers must bear it out."""
    columns = dict(zip(grid.names, grid.cells, strict=True))
    labels = [columns[name] for name in grid.names if name not in steps]
    if not labels:
        return grid
    cells = pd.concat([columns[name] for name in steps])
    numbers = np.nan_to_num(_numbers(cells)).reshape(len(steps), -1).T
    is_largest = np.arange(len(numbers)) == numbers.sum(axis=1).argmax()
    is_total = np.zeros(len(numbers), bool)
    for is_suspect in (_says(labels, TOTAL.fullmatch), _says(labels, _WORD_TOTAL.search)):
        is_suspect &= ~is_total
        if _are_totals(numbers[is_suspect], numbers[~is_suspect & ~is_total]):
            is_total |= is_suspect
    others = numbers[~is_largest & ~is_total]
    if len(others) > 2 and np.allclose(numbers[is_largest], others.sum(axis=0)):
        is_total |= is_largest & others.any()
    if is_total.any():
        message = f"Skipped {rows_named(grid.row_numbers[is_total])} as the total of the others."
        grid.warn("skipped_rows", None, message)
        grid.keep_rows(~is_total)
    return grid


def naming_columns(grid: Grid, labels: Sequence[str]) -> list[str]:
    """Give the first of the `labels` that together tell the rows apart, and any other that does so
    alone, as a part's number does beside its description. A stock that happens to is no name."""
    columns = dict(zip(grid.names, grid.cells, strict=True))
    names = [name for name in labels if _may_name(name, columns[name])]
    names.sort(key=lambda name: name == _ROW_NUMBERS and are_numbers(columns[name]))
    codes = pd.DataFrame({name: as_categories(columns[name])[0].codes for name in names})
    naming: list[str] = []
    for name in names:
        is_needed = not naming or codes[naming].duplicated().any()
        is_name = is_identifier(name) or not are_numbers(columns[name])
        if is_needed or (is_name and codes[name].is_unique):
            naming.append(name)
    return naming


def descriptive_columns(grid: Grid, labels: Sequence[str]) -> list[str]:
    """Give the `labels` that hold words. Numbers may be sums of the values that are forecast."""
    columns = dict(zip(grid.names, grid.cells, strict=True))
    words = [name for name in labels if not are_numbers(columns[name])]
    numbers = [name for name in labels if name not in words]
    if numbers:
        grid.notes.append(f"Left out {listed(numbers)}, as numbers that are of no single step.")
    return words


def melted(grid: Grid, steps: Steps, labels: Sequence[str], time: str, target: str) -> Grid:
    """Give the `labels`, the `time` and the `target`, with a row for each cell of the `steps`."""
    columns = dict(zip(grid.names, grid.cells, strict=True))
    rows = np.tile(np.arange(len(grid.row_numbers)), len(steps))
    times = pd.Series(list(steps.values()), dtype="str").repeat(len(grid.row_numbers))
    values = pd.concat([columns[name] for name in steps])
    cells = [*(columns[name].take(rows) for name in labels), times, values]
    return replace(
        grid,
        names=[*labels, time, target],
        cells=[column.reset_index(drop=True) for column in cells],
        row_numbers=grid.row_numbers[rows],
        categories=grid.categories & set(labels),
    )


def is_filled(cells: pd.Series) -> np.ndarray:
    codes, values = distinct(cells)
    return spread(np.array([not is_gap(value) for value in values], bool), codes, False)


def has_blanks_for_zeros(cells: pd.Series) -> bool:
    """Tell counts that go down to 1 and then are blank, as a pivot table leaves them."""
    numbers = _numbers(cells)
    counts = np.unique(numbers[~np.isnan(numbers)])
    are_counts = 1 in counts and not (counts % 1).any()
    return are_counts and 0 not in counts and not is_filled(cells).all()


def is_identifier(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).casefold()
    return bool(_IDENTIFIER.search(words))


def are_numbers(cells: pd.Series) -> bool:
    texts = list(filter(None, map(as_text, distinct(cells)[1])))
    return sum(map(is_number, texts)) > len(texts) / 2


def _time_in(name: str) -> tuple[str, str]:
    """Give the kind of a header and its time. Words before that, as in `Sum of Jan-24`, are part
    of the kind, so that a budget is not mixed with the sales."""
    if _is_month(name):
        return "month's name", name
    numbered = _NUMBERED_STEP.fullmatch(name)
    if numbered and not kind_of_time(numbered[1]):
        return "number", numbered[1]
    start = 0
    while not (kind := kind_of_time(name[start:])):
        word = _WORD.match(name, start)
        if not word:
            return "", ""
        start = word.end()
    return name[:start] + kind, name[start:]


def _is_month(text: str) -> bool:
    return text.rstrip(".").isalpha() and is_date(f"1 {text} 2000")


def _numbers(cells: pd.Series) -> np.ndarray:
    codes, values = distinct(cells)
    numerals = read_numerals(list(map(as_text, values)))
    return spread(numerals.under(min(numerals.marks, default=".")), codes, np.nan)


def _says(labels: Sequence[pd.Series], matches: Callable[[str], object]) -> np.ndarray:
    """Tell which rows have a label that matches."""
    says = []
    for codes, values in map(distinct, labels):
        is_match = np.array([bool(matches(as_text(value))) for value in values], bool)
        says.append(spread(is_match, codes, False))
    return np.any(says, axis=0)


def _are_totals(suspects: np.ndarray, others: np.ndarray) -> bool:
    """Tell whether these rows hold the others once, or once for each level of subtotals."""
    is_read = suspects.any(axis=0)  # a total may cover only some of the steps
    parts = others[:, is_read].sum()
    levels = suspects.sum() / parts if parts else 0
    return bool(levels > 0 and np.isclose(levels, round(levels), rtol=_ROUNDING))


def _may_name(name: str, cells: pd.Series) -> bool:
    """Words and whole numbers may be names. A total, a subtotal or a price is none."""
    if TOTAL.search(name) and are_numbers(cells):
        return False
    numbers = pd.to_numeric(pd.Series(distinct(cells)[1], dtype=object), errors="coerce")
    has_fractions = numbers.notna().all() and (numbers % 1 > 0).any()
    return not (has_fractions or _time_in(name)[0])
