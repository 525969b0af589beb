"""A forecasting model's schema, and a request that works."""

from typing import Any

import numpy as np

from trialbook.data.table import Column
from trialbook.problems.series.forecasting import Forecasting, enough_history
from trialbook.problems.series.times import as_written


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
    numbers = ["prediction", "prediction_low", "prediction_high"]
    outputs = {layout.time.name: "datetime" if layout.time.kind == "date" else "number"}
    outputs |= {column.name: "string" for column in layout.series}
    outputs |= dict.fromkeys(numbers if forecasting.half_widths else numbers[:1], "number")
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
        "params": {},
    }


def forecast_request(forecasting: Forecasting) -> dict[str, Any]:
    """Make up a short history of one series, and the known columns' future if there are any."""
    design = forecasting.design
    layout = design.layout
    frequency = layout.frequency
    steps = np.arange(1 - enough_history(design), 1 + (design.horizon if layout.known else 0))
    times = frequency.times(forecasting.last_position + steps)
    times = as_written(times, layout.zone, frequency.is_counted_in_utc)
    others = {column.name: _example(column) for column in layout.columns}
    records = []
    for step, time in zip(steps.tolist(), times, strict=True):
        value = 100 + step % 3 if step <= 0 else None
        written = str(time) if layout.time.kind == "date" else time.item()
        records.append(others | {layout.time.name: written, layout.target.name: value})
    return {"dataframe_records": records}


def _example(column: Column) -> Any:
    return 0 if column.kind == "number" else "example"
