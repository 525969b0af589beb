"""Which columns are features. Only the rows given are looked at, so test rows sway nothing."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pandas as pd

from trialbook.data.evidence.names import date_part_in, names_a_clock
from trialbook.data.kinds import kind_flag
from trialbook.data.table import Column, LeftOut, Table
from trialbook.data.units import are_years
from trialbook.data.words import UNSPACED, words_of
from trialbook.errors import InputError, Notice
from trialbook.io import limits

_CODE = "column_left_out"
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uid|uuid|guid|key|idx|index|no|nr|number|serial)\W*$|^id[\W_]"
    r"|^(?:unnamed: \d+|row ?(?:names?|num)?|#|№)$|(?:customer|user|row|patient|sample)id$)"
    r"|[a-z](?:Id|ID|No|Number|Key)$"
)
_PROBE = 1000  # rows that settle most columns before all are looked at


_SAMPLE = 100  # distinct values whose words are counted
_ITEM = re.compile(r"[^\s,;|+]+")  # of a cell that lists codes or tags
_FEWEST_WORDS = 1.2  # in a value, on average, from which a text is worth a try
_FEWEST_ITEMS = 1.5  # the same for codes, since a ticket's number may have a prefix
_SMALLEST_VOCABULARY = 5
_DISTINCT_SHARE = 0.9  # of the rows, that have a value of their own in an identifier
_FEWEST_TICKS = (2, 10)  # in a small table, and in a large one
_MANY_LABELS = 40  # a category with more, and several words in each, is also read as words
_MOST_CHARACTERS = 2_000_000  # in a column whose runs of characters are counted
_BY_THE_USER = (LeftOut.DROPPED, LeftOut.NOT_REQUESTED)
_OVERRULED = (LeftOut.IDENTIFIER, LeftOut.FREE_TEXT)  # by --features and --kind


def choose_features(
    table: Table,
    rows: np.ndarray,
    reserved: Mapping[str, str] = MappingProxyType({}),
    text_helps: Callable[[Column], bool] | None = lambda _: True,
    time: str | None = None,
) -> Table:
    """Give the table with each column's `left_out` decided afresh from these row positions.

    `text_helps` judges a column of free text. Without it, nothing is read as words. The `time`
    column gives a trend and a calendar although it is reserved, so new rows may still lack it.
    """
    rows = np.sort(rows, kind="stable")
    columns = []
    warnings = []
    for column in table.columns:
        if column.name == time and column.reason not in _BY_THE_USER:
            column = replace(column, left_out=None, reason=LeftOut.RESERVED)
        elif column.name in reserved and column.name != time:
            column = column.without(LeftOut.RESERVED, reserved[column.name])
        elif column.reason not in _BY_THE_USER:
            column = _chosen(table, column, rows, text_helps)
            if column.ngrams:
                sample = table.frame[column.name].take(rows[:: len(rows) // 200 + 1]).dropna()
                length = sum(map(len, sample)) / max(len(sample), 1)
                column = replace(column, char_ngrams=length * len(rows) <= _MOST_CHARACTERS)
            if column.reason:
                message = f"{column.name!r} is left out ({column.left_out}).{_remedy(column)}"
                warnings.append(Notice(_CODE, column.name, message))
        columns.append(column)
    if not any(column.used for column in columns):
        reasons = "; ".join(f"{column.name!r}: {column.left_out}" for column in columns[:5])
        raise InputError(
            f"No column of {table.name} is left to learn from ({reasons}). Add columns that "
            "describe the rows, or name some with --features."
        )
    kept = [warning for warning in table.warnings if warning.code != _CODE]
    return replace(table, columns=tuple(columns), warnings=(*kept, *warnings))


def is_identifier(table: Table, column: Column, rows: np.ndarray) -> bool:
    """Tell whether a column was left out as an identifier, or would be but for --features."""
    requested = column.used and column.name in table.requested
    judged = _judge(table, column, np.sort(rows)) if requested else column
    return judged.reason is LeftOut.IDENTIFIER


def _chosen(
    table: Table, column: Column, rows: np.ndarray, text_helps: Callable[[Column], bool] | None
) -> Column:
    judged = _judge(table, column, rows)
    declared = table.reading.kind.get(column.name)
    used = replace(judged, left_out=None, reason=None)
    if judged.reason not in (None, *_OVERRULED) and not (declared == judged.kind == "text"):
        return judged
    if declared == "category":
        return replace(used, kind="category")
    if declared == "text":
        return replace(used, kind="text", ngrams=True)
    words = 0.0
    has_words = judged.kind in ("category", "text") and judged.reason is not LeftOut.IDENTIFIER
    if text_helps and has_words:
        words = _words_a_value(table.frame[column.name].array, rows, judged)
    if judged.reason is None:
        return replace(judged, ngrams=words >= 2)
    if column.name in table.requested:
        kind = "category" if used.kind == "text" else used.kind
        return replace(used, kind=kind, ngrams=words > 1)
    if text_helps and words >= _FEWEST_WORDS:
        used = replace(used, ngrams=True)
        if text_helps(used):
            return used
        why = f"{judged.left_out}, whose words tell nothing on the folds"
        return judged.without(LeftOut.FREE_TEXT, why)
    return judged


def _words_a_value(cells: pd.Categorical, rows: np.ndarray, column: Column) -> float:
    """Give the mean number of words or listed codes, or 0 where the values or the words are few."""
    is_text = column.kind == "text"
    if len(cells.categories) <= _MANY_LABELS and not is_text:
        return 0
    levels = np.flatnonzero(np.bincount(cells.codes.take(rows).astype(np.intp) + 1)[1:])
    if len(levels) <= _MANY_LABELS and not is_text:
        return 0
    sample = [text[:1000] for text in _some_values(cells, levels)]
    words = _mean_count([list(filter(_is_of_letters, words_of(text))) for text in sample])
    if not sample:
        return words
    return max(words, _items_a_list(sample))


def _items_a_list(sample: list[str]) -> float:
    """Give the mean number of codes or tags, or 0 if the cells are no lists of them."""
    lists = [set(_ITEM.findall(text)) for text in sample]
    in_all = set.intersection(*lists)  # such as the words of "seen on visit 12"
    items = _mean_count([list(own - in_all) for own in lists])
    return items if items >= _FEWEST_ITEMS else 0


def _mean_count(words: list[list[str]]) -> float:
    if len(set().union(*words)) < _SMALLEST_VOCABULARY:
        return 0
    return float(np.mean([*map(len, words)]))


def _is_of_letters(word: str) -> bool:
    return word[0].isalpha() and not any(map(str.isdigit, word))


def _some_values(cells: pd.Categorical, levels: np.ndarray) -> list[str]:
    return cells.categories[levels[:: len(levels) // _SAMPLE + 1]].tolist()


def _remedy(column: Column) -> str:
    if column.reason is LeftOut.FREE_TEXT:
        return f" To use it anyway, pass {kind_flag(column.name, 'text')}."
    if column.reason is LeftOut.IDENTIFIER:
        return " To use it anyway, name it in --features, with the other columns to use."
    return ""


def _judge(table: Table, column: Column, rows: np.ndarray) -> Column:
    """Give the column the kind that these rows show, and leave it out if it is no feature."""
    cells = table.frame[column.name]
    column = replace(column, left_out=None, reason=None, ngrams=False)
    if column.kind in ("category", "text"):
        declared = table.reading.kind.get(column.name) == "category"
        return _judge_text(cells.array, column, rows, declared or column.name in table.requested)
    values = cells.to_numpy()
    for looked_at in (rows[:_PROBE], rows):
        present = values[looked_at]
        present = present[~np.isnan(present)]
        if len(present) and present.min() < present.max():
            break
    else:
        if column.kind == "number" and _is_a_tick_box(len(present), len(rows)):
            return column
        return column.without(LeftOut.CONSTANT if len(present) else LeftOut.EMPTY)
    if column.kind == "number" and _nearly_distinct_integers(present):
        why = _numbering(values[rows], table.row_numbers[rows], column.name)
        if why:
            return column.without(LeftOut.IDENTIFIER, why)
    return column


def _is_a_tick_box(filled: int, rows: int) -> bool:
    """A column of one value and blanks has two states, unless one of them is only a few strays."""
    rarer = min(filled, rows - filled)
    return rarer >= np.clip(rows / 20, *_FEWEST_TICKS)


def _nearly_distinct_integers(values: np.ndarray) -> bool:
    are_whole = bool((values == np.floor(values)).all())
    return are_whole and len(pd.unique(values)) >= _DISTINCT_SHARE * len(values)


def _numbering(values: np.ndarray, row_numbers: np.ndarray, name: str) -> str | None:
    """Distinct whole numbers are a measurement unless their name or their density says not."""
    if _counts_time(values, name):
        return None
    if len(values) >= 10 and np.ptp(values - row_numbers) == 0:
        return "identifier: it numbers the rows"
    values = values[~np.isnan(values)]
    if _ID_NAME.search(name) and len(values) >= 4:
        distinct = _nearly_distinct_integers(values)
        return "identifier: a different number in nearly every row" if distinct else None
    dense = len(values) >= 30 and np.ptp(values) < 2 * len(values)
    if dense and _nearly_distinct_integers(values) and len(pd.unique(values)) == len(values):
        return "identifier: it numbers the rows"
    return None


def _counts_time(values: np.ndarray, name: str) -> bool:
    """Years, days and steps go up by one from row to row too, and they carry a trend."""
    if _ID_NAME.search(name):
        return False
    return are_years(values) or names_a_clock(name) or date_part_in(name) is not None


def _judge_text(cells: pd.Categorical, column: Column, rows: np.ndarray, requested: bool) -> Column:
    name = column.name
    category = replace(column, kind="category")
    text = replace(column, kind="text")
    if len(cells.categories) < 10 and not _ID_NAME.search(name):
        probe = cells.codes[rows[:_PROBE]]
        if len(np.unique(probe[probe >= 0])) > 1:
            return category
    counts = np.bincount(cells.codes.take(rows).astype(np.intp) + 1)[1:]
    filled = int(counts.sum())
    levels = np.flatnonzero(counts)
    count = len(levels)
    if count < 2:
        if _is_a_tick_box(filled, len(rows)):
            return category
        return category.without(LeftOut.CONSTANT if count else LeftOut.EMPTY)
    if count > limits.MAX_CATEGORIES and requested:
        raise InputError(
            f"{name!r} has {count:,} different values; the limit for a category is "
            f"{limits.MAX_CATEGORIES:,}. Merge the rare ones, or take it out of --features."
        )
    sample = _some_values(cells, levels)
    # Some scripts put no spaces between words, which then take about three characters each.
    words = np.mean(
        [len(_ITEM.findall(text)) + len(UNSPACED.findall(text)) // 3 for text in sample]
    )
    named = bool(_ID_NAME.search(name))
    nearly_distinct = filled >= (4 if named else 10) and count >= _DISTINCT_SHARE * filled
    if nearly_distinct and (named or words < 1.5):
        return text.without(LeftOut.IDENTIFIER, "identifier: a different value in nearly every row")
    scattered = count > 20 and count > filled / 2
    if scattered or (count == filled >= 10) or (count > 100 and words > 8):
        return text.without(
            LeftOut.FREE_TEXT, f"free text: {count:,} different values in {filled:,} rows"
        )
    if count > limits.MAX_CATEGORIES:
        return text.without(
            LeftOut.TOO_MANY_CATEGORIES, f"more than {limits.MAX_CATEGORIES:,} categories"
        )
    return category
