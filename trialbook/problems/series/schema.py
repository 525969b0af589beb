"""A forecasting model's schema, and a request that works."""

from typing import Any

import numpy as np

from trialbook.data.table import Column
from trialbook.problems.series.design import KnownValues
from trialbook.problems.series.forecasting import Forecasting, enough_history
from trialbook.problems.series.history import Layout, periods_of


def forecast_schema(forecasting: Forecasting) -> dict[str, Any]:
    design = forecasting.design
    layout = design.layout
    roles = {
        "time": [layout.time],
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
    outputs = {layout.time.name: _time_type(layout)}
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
        "params": {"explain": "the largest parts of each step's forecast"},
    }


def forecast_request(forecasting: Forecasting) -> dict[str, Any]:
    """Make up a short history of one series, and the known columns' future if there are any."""
    design = forecasting.design
    layout = design.layout
    steps = np.arange(1 - enough_history(design), 1 + (design.horizon if layout.known else 0))
    times = layout.written(forecasting.last_position + steps, layout.zone)
    others = {
        column.name: _example(column, design.known_values.get(column.name))
        for column in layout.columns
    }
    records = []
    for step, time in zip(steps.tolist(), times, strict=True):
        value = 100 + step % 3 if step <= 0 else None
        written = time.item() if _time_type(layout) == "number" else str(time)
        records.append(others | {layout.time.name: written, layout.target.name: value})
    return {"dataframe_records": records}


def _time_type(layout: Layout) -> str:
    periods = periods_of(layout.time)
    if periods:
        return "string" if periods.type == "str" else "number"
    return "datetime" if layout.time.kind == "date" else "number"


def _example(column: Column, known: KnownValues | None) -> Any:
    if known:
        return known.levels[0] if known.levels else known.low
    return 0 if column.kind == "number" else "example"
