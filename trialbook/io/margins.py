"""What surrounds the data in a text file or a sheet: blank rows and columns, totals and notes."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trialbook.io.cells import as_text, distinct, listed, rows_named, spread
from trialbook.io.grid import Expectation, Grid
from trialbook.io.numerals import is_number, read_numerals
from trialbook.io.options import ReadOptions

_TOTAL = re.compile(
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
_FOOTER_ROWS = 20
_MANY_ROWS = 10_000


def trim_rows(
    grid: Grid, options: ReadOptions, expected: Expectation, has_end: bool = True
) -> None:
    """Remove every row that is not part of the table, and say so."""
    blank = _rows_equal_to(grid, [""] * len(grid.cells))
    kept = ~blank
    if expected.verbatim and grid.separator:  # ",,," is a row with every cell missing
        kept[: np.flatnonzero(kept)[-1] if kept.any() and has_end else len(kept)] = True
        if not kept.all():
            message = f"The last {(~kept).sum():,} rows have no values, so they get no prediction."
            grid.warn("skipped_rows", None, f"{message} Delete them to silence this.")
    has_words = not all(map(is_number, filter(None, grid.names)))
    if options.guesses_rows and has_words and (again := _rows_equal_to(grid, grid.names)).any():
        kept &= ~again
        message = f"The header comes again in {rows_named(grid.row_numbers[again])}: skipped."
        grid.warn("skipped_rows", None, f"{message} If that is data, pass --skip-rows 0.")
    filled = np.flatnonzero(kept & ~blank)
    if has_end and options.guesses_rows and (footer := _footer(grid, filled, blank)):
        kept[footer[0] :] = False
        grid.warn(
            "skipped_rows",
            None,
            f"Skipped {rows_named(grid.row_numbers[footer])} "
            f"({listed(filter(None, grid.row(footer[0])))}) as totals or notes below the table. "
            "If that is data, pass --skip-rows 0.",
        )
    if kept.any() and (inner := int((blank & ~kept)[: np.flatnonzero(kept)[-1]].sum())):
        grid.notes.append(f"Skipped {inner:,} blank row{'s' * (inner > 1)}.")
    grid.keep_rows(kept)


def _equal_to(cells: pd.Series, text: str) -> np.ndarray:
    if cells.dtype.kind in "fM":
        return cells.isna().to_numpy() if not text else np.zeros(len(cells), dtype=bool)
    if len(cells) > _MANY_ROWS and cells.dtype == "str":
        return (cells.str.strip() == text).to_numpy()
    codes, values = distinct(cells)
    return spread(np.array([as_text(value) == text for value in values], bool), codes, not text)


def _rows_equal_to(grid: Grid, texts: list[str]) -> np.ndarray:
    """A mask of the rows that read so. Each column narrows the search, converted ones first."""
    rows = np.arange(len(grid.row_numbers))
    mask = np.zeros(len(rows), dtype=bool)
    for cells, text in sorted(
        zip(grid.cells, texts, strict=True), key=lambda p: p[0].dtype != float
    ):
        rows = rows[_equal_to(cells.iloc[rows], text)]
        if not len(rows):
            break
    mask[rows] = True
    return mask


def _footer(grid: Grid, rows: np.ndarray, blank: np.ndarray) -> list[int]:
    """Positions of the last rows, as far up as they are totals or notes."""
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
    """Whether a row with one word is a summary. `Max` and `Total` are names too, so in a row
    with no blank the numbers must bear the word out."""
    statistic = _STATISTICS.get(row[heading].lower().rstrip(" :"))
    if not (statistic or _TOTAL.fullmatch(row[heading])):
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
        if len(numbers := numbers[np.isfinite(numbers)]) > 1:
            expected = statistic(numbers) if statistic else numbers.sum()
            beyond = not statistic and not numbers.min() <= given <= numbers.max()
            agree.append(beyond or abs(given - expected) <= 0.01 * abs(expected) + 0.005)
    return sum(agree) > 0.75 * len(agree) if statistic else any(agree) or not agree


def _is_heading(word: str) -> bool:
    return word.lower().rstrip(" :") in _STATISTICS or bool(_TOTAL.fullmatch(word))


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
    if dropped := width - len(kept):
        grid.notes.append(f"Skipped {dropped} column{'s' * (dropped > 1)} with no name or value.")
        if grid.has_header:  # unnamed columns keep the number that pandas would give them
            grid.names = [name or f"Unnamed: {at}" for at, name in enumerate(grid.names)]
        grid.keep_columns(kept)
