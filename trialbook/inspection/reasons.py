"""For each row, the columns that pushed it most towards its answer."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import locate
from trialbook.data.levels import MISSING_LEVEL
from trialbook.data.rows import Categories, TypedRows
from trialbook.errors import InputError
from trialbook.inspection.shapley import contributions
from trialbook.io.cells import as_text, cut_short
from trialbook.models.model import Model
from trialbook.rounding import significant

# Reasons are the slow part of an answer. This is told the rows that are done, and all there are.
ON_PROGRESS: ContextVar[Callable[[int, int], None]] = ContextVar("on_progress")

_ROWS_AT_ONCE = 1000
_NO_EFFECT = 1e-9  # of the row's largest
_LONGEST_VALUE = 60  # characters
_BEYOND_A_FLOAT = re.compile(r"-?(?=[\d.,]{17})\d+[.,]\d+")  # with more than 15 digits
_WORKED_OUT_DIGITS = 6


def reasons(
    model: Model,
    rows: TypedRows,
    outputs: np.ndarray,
    count: int,
    cells: pd.DataFrame | None = None,
    is_ranked: bool = False,
) -> dict[str, Any]:
    """Give the columns `reason_1`, `effect_1` and so on. `cells` are the rows as written.

    An effect is in the terms of the explained output: the probability of the positive class, or
    of the predicted one, or the predicted number. A class's first reason speaks for the predicted
    class, or in a ranked list for the positive one. A number's speaks for the side of the typical
    answer that it lies on.
    """
    explained = model.task.explained_output(outputs, model.decision)
    directions = model.task.answer_direction(outputs, model.decision)
    count = min(count, len(model.columns))
    leading = np.empty((len(rows), count), int)  # positions in the model's columns
    effects = np.empty((len(rows), count))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        ON_PROGRESS.get(lambda done, total: None)(start, len(rows))
        some = np.arange(start, min(start + _ROWS_AT_ONCE, len(rows)))
        own = _effects(model, rows.take(some), explained[some])
        if directions is None:
            pushes = own * np.where(own.sum(axis=1) < 0, -1, 1)[:, None]
        else:
            pushes = own if is_ranked else own * directions[some, None]
        is_idle = np.abs(own) <= _NO_EFFECT * np.abs(own).max(axis=1, keepdims=True)
        pushes = np.where(is_idle, -np.inf, pushes)  # a column that does nothing is no reason
        leading[some] = np.argsort(-pushes, axis=1, kind="stable")[:, :count]
        effects[some] = np.take_along_axis(own, leading[some], axis=1)

    words = _in_words(model, rows, cells, leading)
    columns: dict[str, Any] = {}
    for place in range(count):
        columns[f"reason_{place + 1}"] = words[:, place]
        columns[f"effect_{place + 1}"] = effects[:, place]
    return columns


def _effects(model: Model, rows: TypedRows, explained: np.ndarray) -> np.ndarray:
    """Give (rows, columns), for each row's explained output."""
    parts: list[np.ndarray] = []
    for values, _ in contributions(model, rows):
        done = sum(map(len, parts))
        parts.append(values[np.arange(len(values)), explained[done : done + len(values)]])
    return np.vstack(parts)


def _in_words(
    model: Model, rows: TypedRows, cells: pd.DataFrame | None, leading: np.ndarray
) -> np.ndarray:
    given = [column.name for column in model.columns if not column.formula]
    written = {} if cells is None else locate(cells.columns, given)
    words = np.empty(leading.shape, object)
    for position in np.unique(leading):
        name = model.columns[position].name
        which, places = np.nonzero(leading == position)
        values = rows[name][which]
        if isinstance(values, Categories):
            shown = [values.names[code] if code >= 0 else "" for code in values.codes]
        elif cells is not None and name in written:
            shown = list(cells.iloc[which, written[name]].array)
            shown = [
                "" if is_gap else cell for cell, is_gap in zip(shown, np.isnan(values), strict=True)
            ]
        else:
            shown = [_worked_out(value) for value in values.tolist()]
        words[which, places] = [reason_in_words(name, cell) for cell in shown]
    return words


def _worked_out(value: Any) -> Any:
    """A sum of amounts keeps its digits. A ratio, whose digits do not end, keeps a few."""
    if not isinstance(value, float) or significant(value, 10) == significant(value, 13):
        return value
    return significant(value, _WORKED_OUT_DIGITS)


def reason_in_words(name: str, cell: Any) -> str:
    text = as_text(cell) or MISSING_LEVEL
    if _BEYOND_A_FLOAT.fullmatch(text):  # as a spreadsheet would show 203.85999999999999
        mark = "," if "," in text else "."
        text = as_text(significant(float(text.replace(mark, ".")), 14)).replace(".", mark)
    return f"{name} = {cut_short(text, _LONGEST_VALUE)}"


def count_of_reasons(explain: Any) -> int:
    if not (isinstance(explain, Integral) and int(explain) >= 0):
        raise InputError(f"--explain {explain} is out of range. Give a whole number, such as 3.")
    return int(explain)
