"""What an engineer needs in order to call a model: its schema, and a request that works."""

import math
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import is_optional
from trialbook.data.table import Column
from trialbook.io.numerals import DURATION
from trialbook.models.forecast_schema import forecast_request, forecast_schema
from trialbook.models.model import Model
from trialbook.rounding import significant

SCHEMA_FILE = "schema.json"
EXAMPLE_FILE = "example_request.json"


def schema_of(model: Model) -> dict[str, Any]:
    if model.forecasting:
        return forecast_schema(model.forecasting)
    outputs = np.full((1, model.task.n_outputs), 1 / model.task.n_outputs)
    answers = model.task.output_columns(outputs, model.decision, np.ones(1))
    return {
        "task": model.task.name,
        "target": model.target,
        "classes": list(model.task.classes),
        "columns": [_described(column, model) for column in model.columns],
        "outputs": [
            {"name": name, "type": _JSON_TYPES[values.dtype.kind]}
            for name, values in answers.items()
        ],
        "params": {
            "explain": "reasons for each row",
            "top": "N or SHARE%: only the likeliest rows",
        },
    }


def example_request(model: Model) -> dict[str, Any]:
    """One row of made-up values: a round number near the middle, or the commonest category."""
    if model.forecasting:
        return forecast_request(model.forecasting)
    record: dict[str, Any] = {}
    for column in model.columns:
        own = model.profile.columns.get(column.name) if model.profile else None
        middle = own.quantiles[len(own.quantiles) // 2] if own and own.quantiles else 0
        if column.kind == "date":
            zone = "T00:00:00Z" * bool(column.spelling.get("zone"))
            record[column.name] = _day(middle or 19_723) + zone
        elif column.spelling.get("unit") == DURATION:
            record[column.name] = str(pd.Timedelta(seconds=round(middle)))
        elif column.kind == "number":
            rounded = significant(middle, 2)
            within = not own or own.quantiles[0] <= rounded <= own.quantiles[-1]
            record[column.name] = rounded if within else middle
        else:
            record[column.name] = own.levels[0] if own and own.levels else "some example text"
    return {"dataframe_records": [record]}


_JSON_TYPES = {"f": "number", "i": "integer", "b": "boolean", "O": "string"}


def _described(column: Column, model: Model) -> dict[str, Any]:
    found: dict[str, Any] = {
        "name": column.name,
        "kind": column.kind,
        "required": not is_optional(column),
    }
    found |= {key: column.spelling[key] for key in ("unit", "zone") if key in column.spelling}
    if not (model.profile and (own := model.profile.columns.get(column.name))):
        return found
    found["missing_share"] = own.missing / model.profile.rows
    if own.levels is not None:
        found["categories"] = own.levels
    elif column.kind != "text":
        ends = own.quantiles[0], own.quantiles[-1]
        found["range"] = [*map(_day, ends)] if column.kind == "date" else [*ends]
    return found


def _day(days: float) -> str:
    return str(np.datetime64(math.floor(days), "D"))
