"""The value labels of Stata and SPSS, which name a column's codes for display.

A column of categories is read as its labels, and a scale or an amount as its numbers. Only all of
a table's rows tell which it is, so a few new rows keep both, and the model's kind picks one.
"""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from trialbook.io.cells import Labelled, as_text, clean, spread

_STRAY_SHARE = 0.05  # of the rows, that may have a code without a label among categories
# Surveys often leave such codes undeclared, where they would pass for amounts.
_NO_ANSWER_CODE = re.compile(r"-?9+[7-9]|-[7-9]|77+|88+")
_NO_ANSWER_LABEL = re.compile(
    r"\W*(?:n/?a|dk|unknown|missing\b.*|refused.*|refusal|skipped|inap|inapplicable"
    r"|no (?:answer|response)|(?:do ?n.?t|do not) know.*|(?:prefer not|declined) to .*"
    r"|not (?:applicable|answered|asked|ascertained|available|known|stated|in universe))\W*",
    re.IGNORECASE,
)


def with_labels(codes: pd.Series, labels: Mapping[float, str]) -> pd.Series:
    """Give a column in which each code that has a label is a `Labelled`."""
    positions, values = pd.factorize(codes, sort=True)
    cells = [_cell(value, labels) for value in values.tolist()]
    return pd.Series(pd.Categorical.from_codes(positions, pd.Index(cells, dtype=object)))


def _cell(code: float, labels: Mapping[float, str]) -> Labelled | float:
    label = clean(labels.get(code, ""))
    if label in ("", as_text(code)):  # the steps between a scale's ends may be labelled 2, 3, 4
        return code
    return Labelled(code, label, _means_no_answer(code, label, labels))


def _means_no_answer(code: float, label: str, labels: Mapping[float, str]) -> bool:
    if _NO_ANSWER_LABEL.fullmatch(label):
        return code != 1  # a scale may run from "unknown" to "well known"
    if code in (8, 9):  # if both are labelled, above a scale that is labelled only in part
        return sorted(labels)[-2:] == [8, 9] and not set(range(1, 8)) <= set(labels)
    is_an_end = -code in labels or any(map(str.isdigit, label))  # -9 to 9, or "99 and over"
    return bool(_NO_ANSWER_CODE.fullmatch(as_text(code))) and not is_an_end


def has_labels(cells: pd.Series) -> bool:
    if not isinstance(cells.dtype, pd.CategoricalDtype) or cells.cat.categories.dtype != object:
        return False
    return any(isinstance(level, Labelled) for level in cells.cat.categories)


def is_scale(cells: pd.Series) -> bool:
    """Numbers without a label make a column a scale, unless they are a few strays."""
    counts = cells.value_counts()
    named = [n for level, n in counts.items() if isinstance(level, Labelled) and not level.is_gap]
    bare = [n for level, n in counts.items() if not isinstance(level, Labelled)]
    if not bare:
        return False
    return len(bare) >= len(named) or sum(bare) > _STRAY_SHARE * counts.sum()


def as_numbers(cells: pd.Series) -> pd.Series:
    levels = np.array([float(level) for level in cells.cat.categories])
    numbers = spread(levels, cells.cat.codes.to_numpy(), np.nan)
    return pd.Series(numbers, cells.index).convert_dtypes()  # whole numbers are shown as such


def as_labels(cells: pd.Series) -> pd.Series:
    """Two codes with one label become one category."""
    texts = np.array([as_text(level) for level in cells.cat.categories], object)
    labels = spread(texts, cells.cat.codes.to_numpy(), None)
    return pd.Series(labels, cells.index, "category")


def with_plain_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Give the frame with either numbers or labels in each column, as a user is to get it."""
    plain = frame.copy(deep=False)
    for position, (_, cells) in enumerate(frame.items()):
        if has_labels(cells):
            plain.isetitem(position, as_numbers(cells) if is_scale(cells) else as_labels(cells))
    return plain
