"""What an engineer needs in order to call a model: its schema, and a request that works."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import is_optional
from trialbook.data.table import Column
from trialbook.io.numerals import DURATION
from trialbook.models.model import Model
from trialbook.models.profile import ColumnProfile
from trialbook.rounding import significant

_EXAMPLE_DAY = "2024-01-01"  # where no profile suggests one
_JSON_TYPES = {"f": "number", "i": "integer", "b": "boolean", "O": "string"}


def schema_of(model: Model, columns: Sequence[Column]) -> dict[str, Any]:
    outputs = np.full((1, model.task.n_outputs), 1 / model.task.n_outputs)
    answers = model.task.output_columns(outputs, model.decision, np.ones(1))
    return {
        "task": model.task.name,
        "target": model.target,
        "classes": list(model.task.classes),
        "columns": [_described(column, model) for column in columns],
        "outputs": [
            {"name": name, "type": _JSON_TYPES[values.dtype.kind]}
            for name, values in answers.items()
        ],
        "params": {
            "explain": "reasons for each row",
            "top": "N or SHARE%: only the likeliest rows",
        },
    }


def example_record(model: Model, columns: Sequence[Column]) -> dict[str, Any]:
    """Make up one row: a round number near each column's middle, or its commonest category."""
    profiles = model.profile.columns if model.profile else {}
    return {column.name: _example(column, profiles.get(column.name)) for column in columns}


def _example(column: Column, own: ColumnProfile | None) -> Any:
    if column.spelling.get("condition"):
        return True
    if column.kind in ("category", "text"):
        return own.levels[0] if own and own.levels else "some example text"
    middle = own.median if own else int(column.kind == "number")
    if column.kind == "date":
        day = _day(middle) if middle else _EXAMPLE_DAY
        return f"{day}T00:00:00Z" if column.spelling.get("zone") else day
    if column.spelling.get("unit") == DURATION:
        return str(pd.Timedelta(seconds=round(middle)))
    rounded = significant(middle, 2)
    if own and not own.quantiles[0] <= rounded <= own.quantiles[-1]:
        return middle
    return rounded


def _described(column: Column, model: Model) -> dict[str, Any]:
    found: dict[str, Any] = {
        "name": column.name,
        "kind": column.kind,
        "required": not is_optional(column),
    }
    found |= {key: column.spelling[key] for key in ("unit", "zone") if key in column.spelling}
    if not model.profile or column.name not in model.profile.columns:
        return found
    own = model.profile.columns[column.name]
    found["missing_share"] = own.missing / model.profile.rows
    if own.levels is not None:
        found["categories"] = own.levels
    elif column.kind == "date":
        found["range"] = [_day(own.quantiles[0]), _day(own.quantiles[-1])]
    elif column.kind == "number":
        found["range"] = [own.quantiles[0], own.quantiles[-1]]
    return found


def _day(days: float) -> str:
    return str(np.datetime64(math.floor(days), "D"))
