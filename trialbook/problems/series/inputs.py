"""The features of a row that are not made of the target: the calendar, and the user's columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.holidays import step_holidays
from trialbook.problems.series.past import SEASONAL_LAGS, Past, Targets

OF_THE_SERIES = "(of the series)"  # ends the name of a series column or attribute, as a feature


def input_features(
    history: History, design: Design, targets: Targets, span: int, level: np.ndarray
) -> dict[str, Any]:
    """`level` is the mean of the last `span` steps, in the labels' unit."""
    calendar = _calendar(history, design, targets) | _moving_holidays(history, design, targets)
    return calendar | _other_columns(history, design, targets, span, np.abs(level))


def rising_with(known: str) -> list[str]:
    """Name the features that move with a known number's coming value. They all rise with it."""
    ways = ("ahead", "change over a season", "above its recent mean", "times the level")
    return [f"{known} ({how})" for how in ways]


def _calendar(history: History, design: Design, targets: Targets) -> dict[str, np.ndarray]:
    layout = design.layout
    if layout.frequency.unit == "number":
        return {"step of the season": ((history.start + targets.times) % design.season) * 1.0}
    index = pd.DatetimeIndex(history.local_times(targets.times))
    parts = {
        "hour": index.hour + index.minute / 60,
        "weekday": index.day_of_week,
        "day of month": index.day,
        "day of year": index.month if layout.frequency.unit == "month" else index.day_of_year,
    }
    return {part: parts[part].to_numpy(float) for part in design.calendar}


def _moving_holidays(history: History, design: Design, targets: Targets) -> dict[str, np.ndarray]:
    """A month's other holidays are part of its season. Shorter steps have `holiday_effects.py`."""
    if not design.holidays or design.layout.frequency.unit != "month":
        return {}
    share = step_holidays(history, design).share
    of_one_series = targets._replace(series=np.zeros_like(targets.series))
    before = Past(share[None], of_one_series, history.clock_shifts).seasons_ago(design.season)
    ahead = share[targets.times]
    return {"moving holidays": ahead, "moving holidays against a season ago": ahead - before}


def _other_columns(
    history: History, design: Design, targets: Targets, span: int, level: np.ndarray
) -> dict[str, Any]:
    """Each name ends in brackets, so that it cannot be that of one of our own features."""
    layout = design.layout
    features = {
        f"{name} {OF_THE_SERIES}": cells.array.take(targets.series)
        for name, cells in history.fixed.items()
    }
    for column in (*layout.known, *layout.observed):
        past = Past(history.varying[column.name], targets, history.clock_shifts)
        is_known = column in layout.known
        # A known column is read at the step that is forecast, and any other at the origin.
        value = past.ago(-targets.steps) if is_known else past.latest
        readings = {"ahead" if is_known else "latest": value}
        if column.kind == "category":
            if is_known:
                readings["a season ago"] = past.seasons_ago(design.season)
            levels = history.levels[column.name]
            readings = {how: _as_categories(codes, levels) for how, codes in readings.items()}
        elif column.kind == "number":
            if is_known:
                before = past.seasons_ago(design.season)
                readings["change over a season"] = value - before
            if is_known and column.missing:  # a promotion is often a 1, and no promotion a blank
                readings["blank"] = np.isnan(value) * 1.0
                readings["blank a season ago"] = np.isnan(before) * 1.0
                readings["filled, times the level"] = ~np.isnan(value) * level
            readings["above its recent mean"] = value - past.mean(SEASONAL_LAGS * span)
            if is_known:  # an effect of so many percent is more units in a steady series
                readings["times the level"] = readings["above its recent mean"] * level
        features |= {f"{column.name} ({how})": reading for how, reading in readings.items()}
    return features


def _as_categories(codes: np.ndarray, levels: Sequence[str]) -> Any:
    whole_codes = np.nan_to_num(codes, nan=-1).astype(int)
    return pd.Categorical.from_codes(whole_codes, pd.Index(levels, dtype="str"))
