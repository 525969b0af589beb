"""For each row, the columns that moved its answer most."""

from typing import Any

import numpy as np

from trialbook.data.levels import MISSING_LEVEL
from trialbook.data.rows import Categories, TypedRows
from trialbook.inspection.shapley import contributions
from trialbook.io.cells import as_text
from trialbook.models.model import Model


def reasons(model: Model, rows: TypedRows, outputs: np.ndarray, count: int) -> dict[str, Any]:
    """`reason_1`, `effect_1` and so on. An effect is in the terms of the explained output: the
    probability of the positive class, or of the predicted one, or the predicted number."""
    explained = model.task.explained_output(outputs, model.decision)
    count = min(count, len(model.columns))
    orders = [np.empty((0, count), int)]
    effects = [np.empty((0, count))]
    done = 0
    for values, _ in contributions(model, rows):
        own = values[np.arange(len(values)), explained[done : done + len(values)]]
        orders.append(np.argsort(-np.abs(own), axis=1, kind="stable")[:, :count])
        effects.append(np.take_along_axis(own, orders[-1], axis=1))
        done += len(values)
    order = np.vstack(orders)
    effect = np.vstack(effects)
    words = np.empty(order.shape, object)
    for at in np.unique(order):
        name = model.columns[at].name
        (which, place) = np.nonzero(order == at)
        words[which, place] = [f"{name} = {value}" for value in _texts(rows[name][which])]
    return {
        f"{name}_{n + 1}": each[:, n]
        for n in range(count)
        for name, each in (("reason", words), ("effect", effect))
    }


def _texts(values: Any) -> list[str]:
    cells = (
        [values.names[code] if code >= 0 else "" for code in values.codes]
        if isinstance(values, Categories)
        else values.tolist()
    )
    return [
        f"{text[:60]}…" if len(text) > 60 else text or MISSING_LEVEL for text in map(as_text, cells)
    ]
