"""What surrounds the data in a text file or a sheet: blank rows and columns, totals and notes."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trialbook.io.cells import as_text, counted, distinct, listed, rows_named, spread
from trialbook.io.grid import Expectation, Grid
from trialbook.io.numerals import is_number, read_numerals
from trialbook.io.options import ReadOptions

TOTAL = re.compile(
    r"(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|totale|totaal|итого|合計|合计|总计) ?:?",
    re.IGNORECASE,
)
_STATISTICS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("average", "avg", "mean"), np.mean),
    **dict.fromkeys(("std", "sd"), partial(np.std, ddof=1)),
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "count": len,
}
_ROUNDING = 0.005  # of a summary that is shown with two decimals
_AGREEING_SHARE = 0.75  # of the columns, that must bear out a word such as `Max`
_FOOTER_ROWS = 20
_MANY_ROWS = 10_000


def trim_rows(
    grid: Grid, options: ReadOptions, expected: Expectation, has_end: bool = True
) -> None:
    """Remove every row that is not part of the table, and say so."""
    blank = _rows_equal_to(grid, [""] * len(grid.cells))
    kept = ~blank
    if expected.verbatim and grid.separator:  # ",,," is a row with every cell missing
        end = np.flatnonzero(kept)[-1] if kept.any() and has_end else len(kept)
        kept[:end] = True
        if not kept.all():
            message = f"The last {(~kept).sum():,} rows have no values, so they get no prediction."
            grid.warn("skipped_rows", None, f"{message} Delete them to silence this.")
    if options.guesses_rows:
        kept &= ~_repeated_headers(grid)
    if options.guesses_rows and has_end:
        footer = _footer(grid, np.flatnonzero(kept & ~blank), blank)
        if footer:
            kept[footer[0] :] = False
            grid.warn(
                "skipped_rows",
                None,
                f"Skipped {rows_named(grid.row_numbers[footer])} "
                f"({listed(filter(None, grid.row(footer[0])))}) as totals or notes below the "
                "table. If that is data, pass --skip-rows 0.",
            )
    last_kept = np.flatnonzero(kept).max(initial=0)
    inner_blanks = int((blank & ~kept)[:last_kept].sum())
    if inner_blanks:
        grid.notes.append(f"Skipped {counted(inner_blanks, 'blank row')}.")
    grid.keep_rows(kept)


def _repeated_headers(grid: Grid) -> np.ndarray:
    """Mark the rows that are the header again, as in files that were joined, and warn of them."""
    if all(map(is_number, filter(None, grid.names))):
        return np.zeros(len(grid.row_numbers), bool)
    again = _rows_equal_to(grid, grid.names)
    if again.any():
        message = f"The header comes again in {rows_named(grid.row_numbers[again])}: skipped."
        grid.warn("skipped_rows", None, f"{message} If that is data, pass --skip-rows 0.")
    return again


def _equal_to(cells: pd.Series, text: str) -> np.ndarray:
    if cells.dtype.kind in "fM":
        return cells.isna().to_numpy() if not text else np.zeros(len(cells), dtype=bool)
    if len(cells) > _MANY_ROWS and cells.dtype == "str":
        return (cells.str.strip() == text).to_numpy()
    codes, values = distinct(cells)
    return spread(np.array([as_text(value) == text for value in values], bool), codes, not text)


def _rows_equal_to(grid: Grid, texts: list[str]) -> np.ndarray:
    """Mark the rows that read so. Each column narrows the search, converted ones first."""
    rows = np.arange(len(grid.row_numbers))
    mask = np.zeros(len(rows), dtype=bool)
    columns = zip(grid.cells, texts, strict=True)
    for cells, text in sorted(columns, key=lambda column: column[0].dtype != float):
        rows = rows[_equal_to(cells.iloc[rows], text)]
        if not len(rows):
            break
    mask[rows] = True
    return mask


def _footer(grid: Grid, rows: np.ndarray, blank: np.ndarray) -> list[int]:
    """Give the positions of the last rows, as far up as they are totals or notes."""
    footer: list[int] = []
    pending: list[int] = []  # short rows, which are notes only if a blank row sets them apart
    for position in rows[:0:-1][:_FOOTER_ROWS].tolist():
        row = grid.row(position)
        filled = [column for column, cell in enumerate(row) if cell]
        words = [column for column in filled if not is_number(row[column])]
        if not words:
            break
        first = row[words[0]]
        is_total = len(words) == 1 and _sums_up(grid, rows[rows < position], row, words[0])
        is_short = len(filled) <= min(2, len(row) / 2) and words[0] == filled[0]
        if not (is_total or is_short) or _equal_to(grid.cells[words[0]], first).sum() > 1:
            break
        pending.append(position)
        is_remark = len(filled) == 1 and filled[0] == 0 and re.search(r"\s\S+\s|:|^\W", first)
        if is_total or blank[position - 1] or (is_remark and len(row) > 2):
            footer += pending
            pending = []
    return footer[::-1]


def _sums_up(grid: Grid, above: np.ndarray, row: list[str], heading: int) -> bool:
    """Tell whether a row with one word is a summary.

    `Max` and `Total` are names too, so in a row with no blank the numbers must bear the word out.
    """
    statistic = _STATISTICS.get(row[heading].lower().rstrip(" :"))
    if not (statistic or TOTAL.fullmatch(row[heading])):
        return False
    if not all(row):
        return not statistic or len(above) >= 20
    while len(above) > 1 and _is_heading(as_text(grid.cells[heading].iat[above[-1]])):
        above = above[:-1]
    agree = []
    for at in [at for at in range(len(row)) if at != heading][:_FOOTER_ROWS]:
        codes, values = distinct(grid.cells[at].iloc[above])
        numerals = read_numerals([*values, row[at]])
        *parsed, given = numerals.under(min(numerals.marks, default="."))
        numbers = spread(np.array(parsed, float), codes, np.nan)
        numbers = numbers[np.isfinite(numbers)]
        if len(numbers) > 1:
            expected = statistic(numbers) if statistic else numbers.sum()
            beyond = not statistic and not numbers.min() <= given <= numbers.max()
            agree.append(beyond or abs(given - expected) <= 0.01 * abs(expected) + _ROUNDING)
    if statistic:
        return sum(agree) > _AGREEING_SHARE * len(agree)
    return any(agree) or not agree


def _is_heading(word: str) -> bool:
    return word.lower().rstrip(" :") in _STATISTICS or bool(TOTAL.fullmatch(word))


def drop_blank_columns(grid: Grid, expected: Expectation) -> None:
    """Drop columns with no name and no value; without a header, only those at the right edge."""
    width = len(grid.names)

    def is_blank(position: int) -> bool:
        return not grid.names[position] and bool(_equal_to(grid.cells[position], "").all())

    if grid.has_header:
        kept = [position for position in range(width) if not is_blank(position)]
    else:
        kept = list(range(width))
        while len(kept) > max(1, len(expected.names)) and is_blank(kept[-1]):
            kept.pop()
    dropped = width - len(kept)
    if dropped:
        grid.notes.append(f"Skipped {counted(dropped, 'column')} with no name or value.")
        if grid.has_header:  # unnamed columns keep the number that pandas would give them
            grid.names = [name or f"Unnamed: {at}" for at, name in enumerate(grid.names)]
        grid.keep_columns(kept)
