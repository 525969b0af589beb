"""`model.json` of format 2 or 3 → the same model in today's terms."""

from typing import Any


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """Only a forecast had a state of its own. Columns named their format, for training's sake."""
    forecasting = old.get("forecasting")
    if forecasting:
        forecasting["half_widths"] = forecasting.pop("reaches")
    fitted_rows = old.get("fitted_rows")
    return old | {
        "problem": "series" if forecasting else "table",
        "problem_state": _without_formats(forecasting),
        "columns": _without_formats(old["columns"]),
        "fitted_rows": _without_formats(fitted_rows),
    }


def _without_formats(part: Any) -> Any:
    """Take `format` out of every column within a part of the document."""
    if isinstance(part, list):
        return [_without_formats(item) for item in part]
    if not isinstance(part, dict):
        return part
    if "spelling" in part:
        return {name: value for name, value in part.items() if name != "format"}
    return {name: _without_formats(value) for name, value in part.items()}
