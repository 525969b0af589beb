"""`model.json` of format 2 or 3 → the same model in today's terms."""

from typing import Any


def upgraded(old: dict[str, Any]) -> dict[str, Any]:
    """Only a forecast had a state of its own. Columns named their format, for training's sake."""
    forecasting = old.get("forecasting")
    if forecasting:
        forecasting |= _symmetric_band(forecasting.pop("reaches"))
        old["task"]["medians"] = forecasting["design"]["medians"] = True
    fitted_rows = old.get("fitted_rows")
    return old | {
        "problem": "series" if forecasting else "table",
        "problem_state": _without_formats(forecasting),
        "columns": _without_formats(old["columns"]),
        "fitted_rows": _without_formats(fitted_rows),
    }


def _symmetric_band(half_widths: list[float]) -> dict[str, Any]:
    """A forecast's band reached equally far on both sides, and its totals had none."""
    if not half_widths:
        return {"sizes": None, "factors": {}}
    noise, low, high = [0], [-1], [1]
    return {"sizes": [half_widths], "factors": {"steps": [noise, low, high]}}


def _without_formats(part: Any) -> Any:
    """Take `format` out of every column within a part of the document."""
    if isinstance(part, list):
        return [_without_formats(item) for item in part]
    if not isinstance(part, dict):
        return part
    if "spelling" in part:
        return {name: value for name, value in part.items() if name != "format"}
    return {name: _without_formats(value) for name, value in part.items()}
