"""For each row, the columns that moved its answer most."""

from numbers import Integral
from typing import Any

import numpy as np

from trialbook.data.levels import MISSING_LEVEL
from trialbook.data.rows import Categories, TypedRows
from trialbook.errors import InputError
from trialbook.inspection.shapley import contributions
from trialbook.io.cells import as_text
from trialbook.models.model import Model

_LONGEST_VALUE = 60  # characters


def reasons(model: Model, rows: TypedRows, outputs: np.ndarray, count: int) -> dict[str, Any]:
    """Give the columns `reason_1`, `effect_1` and so on.

    An effect is in the terms of the explained output: the probability of the positive class, or
    of the predicted one, or the predicted number.
    """
    explained = model.task.explained_output(outputs, model.decision)
    count = min(count, len(model.columns))
    leading = np.empty((len(rows), count), int)  # positions in the model's columns
    effects = np.empty((len(rows), count))
    done = 0
    for values, _ in contributions(model, rows):
        some = slice(done, done + len(values))
        own = values[np.arange(len(values)), explained[some]]
        leading[some] = np.argsort(-np.abs(own), axis=1, kind="stable")[:, :count]
        effects[some] = np.take_along_axis(own, leading[some], axis=1)
        done += len(values)
    words = np.empty(leading.shape, object)
    for position in np.unique(leading):
        name = model.columns[position].name
        which, places = np.nonzero(leading == position)
        words[which, places] = [reason_in_words(name, cell) for cell in _cells(rows[name][which])]
    columns: dict[str, Any] = {}
    for place in range(count):
        columns[f"reason_{place + 1}"] = words[:, place]
        columns[f"effect_{place + 1}"] = effects[:, place]
    return columns


def _cells(values: Any) -> list[Any]:
    if isinstance(values, Categories):
        return [values.names[code] if code >= 0 else "" for code in values.codes]
    return values.tolist()


def reason_in_words(name: str, cell: Any) -> str:
    text = as_text(cell) or MISSING_LEVEL
    if len(text) > _LONGEST_VALUE:
        text = f"{text[:_LONGEST_VALUE]}…"
    return f"{name} = {text}"


def count_of_reasons(explain: Any) -> int:
    if not (isinstance(explain, Integral) and int(explain) >= 0):
        raise InputError(f"--explain {explain} is out of range. Give a whole number, such as 3.")
    return int(explain)
