"""For each coming step, the parts that make up most of its forecast."""

from typing import Any

import numpy as np

from trialbook.inspection.reasons import reason_in_words
from trialbook.problems.series.coming import Coming
from trialbook.problems.series.countries import Day
from trialbook.problems.series.design import Design
from trialbook.problems.series.forecaster import Forecaster
from trialbook.problems.series.holidays import step_holidays
from trialbook.problems.series.parts import HOLIDAYS, LEVEL, SEASON, part_name, parts_of

_DAYS_IN_WORDS = {
    Day.ORDINARY: "none",
    Day.AFTER: "after {}",
    Day.EVE: "before {}",
    Day.LONG_WEEKEND: "long weekend ({})",
    Day.BRIDGE: "bridge day ({})",
    Day.WEEKEND_HOLIDAY: "{}",
    Day.HOLIDAY: "{}",
}


def forecast_reasons(forecaster: Forecaster, coming: Coming, count: int) -> dict[str, Any]:
    """Give the columns `reason_1`, `effect_1` and so on. All effects add up to the prediction."""
    parts = parts_of(forecaster, coming)
    words_of_parts = _parts_in_words(coming, forecaster.forecasting.design)
    effects = np.column_stack(list(parts.values()))
    words = np.column_stack([words_of_parts[name] for name in parts])
    largest = np.argsort(-np.abs(effects), axis=1, kind="stable")[:, :count]
    rows = np.arange(len(effects))
    columns: dict[str, Any] = {}
    for place, part in enumerate(largest.T, 1):
        columns[f"reason_{place}"] = words[rows, part]
        columns[f"effect_{place}"] = effects[rows, part]
    return columns


def _parts_in_words(coming: Coming, design: Design) -> dict[str, np.ndarray]:
    history = coming.history
    targets = coming.rows.targets
    words = {name: np.full(len(targets.series), name, object) for name in (LEVEL, SEASON)}
    if design.holidays:
        holidays = step_holidays(history, design)
        steps, places = np.unique(targets.times, return_inverse=True)
        days = [_DAYS_IN_WORDS[holidays.kind[step]].format(holidays.name[step]) for step in steps]
        subject = "moving holidays" if design.layout.frequency.unit == "month" else HOLIDAYS
        words[HOLIDAYS] = _reasons(subject, days)[places]
    for column in design.layout.known:
        planned = history.varying[column.name][targets.series, targets.times]
        distinct, places = np.unique(planned, return_inverse=True)
        cells = distinct.tolist()
        if column.name in history.levels:
            levels = history.levels[column.name]
            cells = ["" if np.isnan(code) else levels[int(code)] for code in distinct]
        words[part_name(column.name, design)] = _reasons(column.name, cells)[places]
    return words


def _reasons(name: str, cells: list[Any]) -> np.ndarray:
    return np.array([reason_in_words(name, cell) for cell in cells], object)
