"""A forecasting model's schema, and a request that works."""

from typing import Any

import numpy as np

from trialbook.data.table import Column
from trialbook.problems.series.design import KnownValues
from trialbook.problems.series.forecasting import Forecasting, enough_history


def forecast_schema(forecasting: Forecasting) -> dict[str, Any]:
    design = forecasting.design
    layout = design.layout
    roles = {
        "time": layout.sent_times,
        "target": [layout.target],
        "series": layout.series,
        "attribute": layout.attributes,
        "known": layout.known,
        "observed": layout.observed,
    }
    numbers = ["prediction"]
    if forecasting.coverage:
        numbers += ["prediction_low", "prediction_high"]
    if forecasting.quantile:
        numbers += ["prediction_quantile"]
    times = layout.time_columns(np.array([forecasting.last_position]), layout.zone)
    outputs = {name: _time_type(values) for name, values in times.items()}
    outputs |= {column.name: "string" for column in layout.series}
    outputs |= dict.fromkeys(numbers, "number")
    return {
        "task": "forecast",
        "target": layout.target.name,
        "classes": [],
        "step": layout.frequency.step_name,
        "horizon": design.horizon,
        "columns": [
            {"name": column.name, "kind": column.kind, "required": True, "role": role}
            for role, columns in roles.items()
            for column in columns
        ],
        "outputs": [{"name": name, "type": kind} for name, kind in outputs.items()],
        "params": {
            "explain": "N: adds reason_1 (string), effect_1 (number) and so on, for the N largest "
            "parts of each step's forecast"
        },
    }


def forecast_request(forecasting: Forecasting) -> dict[str, Any]:
    """Make up a short history of one series, and the known columns' future if there are any."""
    design = forecasting.design
    layout = design.layout
    steps = np.arange(1 - enough_history(design), 1 + (design.horizon if layout.known else 0))
    times = layout.time_columns(forecasting.last_position + steps, layout.zone)
    others = {
        column.name: _example(column, design.known_values.get(column.name))
        for column in layout.sent_columns
    }
    records = []
    for row, step in enumerate(steps.tolist()):
        value = 100 + step % 3 if step <= 0 else None
        written = {name: _as_json(values[row]) for name, values in times.items()}
        records.append(others | written | {layout.target.name: value})
    return {"dataframe_records": records}


def _time_type(times: Any) -> str:
    return {"M": "datetime", "i": "number", "f": "number"}.get(times.dtype.kind, "string")


def _as_json(time: Any) -> Any:
    return time.item() if isinstance(time, np.number) else str(time)


def _example(column: Column, known: KnownValues | None) -> Any:
    if known:
        return known.levels[0] if known.levels else known.low
    return 0 if column.kind == "number" else "example"
