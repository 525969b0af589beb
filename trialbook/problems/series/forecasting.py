"""What makes a regression model a forecasting one, and which forecasts it is asked for."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from trialbook.errors import Notice
from trialbook.problems.series.bands import Factors, Forecasts
from trialbook.problems.series.design import Design
from trialbook.problems.series.estimates import Estimates, Sizes, correlation_of
from trialbook.problems.series.history import History
from trialbook.problems.series.holidays import shut_for_holiday
from trialbook.problems.series.past import Targets
from trialbook.problems.series.rows import SeriesRows
from trialbook.problems.series.totals import Groups

_STEPS = "steps"  # beside the levels of totals
_ENOUGH_SEASONS = 2  # of recent history: with fewer, no seasonal error can be measured
_ENOUGH_STEPS = 8
_SEASONS_TO_SEE_CLOSURES = 4
_REGULARLY = 0.75  # of the seasons


class Plausible(NamedTuple):
    prediction: np.ndarray  # in the target's units
    is_far: np.ndarray  # whether the model's answer was outside the plausible range


@dataclass(frozen=True)
class Forecasting:
    """It is saved with the model, and holds no value of any series."""

    design: Design
    last_position: int  # of the last step that the model was fitted on
    coverage: float | None = None
    quantile: float | None = None
    # With either of those, how far off it may be:
    sizes: Sizes | None = None
    factors: dict[str, Factors] = field(default_factory=dict)  # of steps, and by level of totals
    correlations: dict[str, float] = field(default_factory=dict)  # of a group's series, by level

    def predictions(self, rows: SeriesRows, outputs: np.ndarray) -> Plausible:
        """Turn a model's outputs on these rows into the target's units."""
        floor = self._floor(rows)
        prediction = np.maximum(rows.values(outputs[:, 0]), floor)
        low, high = _plausible_range(rows, self.design)
        is_far = (prediction < low) | (prediction > high)
        if not self.design.layout.known:  # a plan may well take a series where it has never been
            prediction = np.where(is_far, rows.smoothed.clip(low, high).clip(floor), prediction)
        return Plausible(prediction, is_far)

    def forecasts(self, rows: SeriesRows, outputs: np.ndarray) -> Forecasts:
        prediction, _ = self.predictions(rows, outputs)
        return self.steps(rows, prediction)

    def steps(self, rows: SeriesRows, prediction: np.ndarray) -> Forecasts:
        return self._with_ends(_STEPS, self._estimates(rows, prediction))

    def totals(self, groups: Groups, rows: SeriesRows, prediction: np.ndarray) -> Forecasts:
        """Give each level's totals in turn, and within a level, each origin's."""
        of_series = self._estimates(rows, prediction).summed(rows.targets.series)
        levels = []
        for level, numbers in groups.levels.items():
            sums = of_series.summed(numbers[of_series.groups], self.correlations.get(level, 1))
            levels.append(self._with_ends(level, sums))
        return Forecasts.joined(levels)

    def calibrated(self, history: History, rows: SeriesRows, prediction: np.ndarray) -> Self:
        """Learn how far off it may be from some backtests: its predictions for these rows."""
        if not (self.coverage or self.quantile):
            return self
        horizon = self.design.horizon
        true = history.values[rows.targets.series, rows.targets.times]
        sized = replace(self, sizes=Sizes.fit(rows, prediction, true, horizon))
        steps = replace(sized._estimates(rows, prediction), true=true)
        of_series = steps.summed(steps.groups)
        backtests = {_STEPS: steps}
        correlations = {}
        for level, numbers in Groups.of(history, steps.groups).levels.items():
            groups = numbers[of_series.groups]
            correlations[level] = correlation_of(of_series, groups)
            backtests[level] = of_series.summed(groups, correlations[level])
        factors = {
            level: Factors.fit(estimates, horizon, self.coverage, self.quantile)
            for level, estimates in backtests.items()
        }
        return replace(sized, factors=factors, correlations=correlations)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"design": self.design.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Forecasting:
        parts: dict[str, Any] = {
            "design": Design.from_dict(saved["design"]),
            "sizes": saved["sizes"] and Sizes(*saved["sizes"]),
            "factors": {level: Factors(*factors) for level, factors in saved["factors"].items()},
        }
        return cls(**saved | parts)

    def _floor(self, rows: SeriesRows) -> np.ndarray:
        return np.where(self.design.never_negative & (rows.lowest >= 0), 0, -np.inf)

    def _estimates(self, rows: SeriesRows, prediction: np.ndarray) -> Estimates:
        amount = np.abs(rows.level) + rows.error_size
        return Estimates(
            origins=rows.targets.origins,
            groups=rows.targets.series,
            prediction=prediction,
            size=self.sizes.of(rows, prediction) if self.sizes else rows.error_size,
            noise=rows.error_size / np.where(amount > 0, amount, 1),
            zero_chance=rows.zero_share,
            floor=self._floor(rows),
            true=np.full(len(prediction), np.nan),
            completeness=np.ones(len(prediction)),
        )

    def _with_ends(self, level: str, estimates: Estimates) -> Forecasts:
        if level not in self.factors:
            return Forecasts(estimates.prediction)
        return self.factors[level].forecasts(estimates)


def enough_history(design: Design) -> int:
    return max(_ENOUGH_SEASONS * design.season, _ENOUGH_STEPS)


def next_steps(history: History, design: Design) -> tuple[Targets, list[Notice]]:
    """Give the steps after the history's end, for each series that is still running."""
    steps_in_words = design.layout.frequency.steps_in_words
    patience = max(design.horizon, design.season)
    is_running = history.last_seen >= max(history.length - 1 - patience, 0)
    series = np.flatnonzero(is_running)
    targets = Targets.windows(series, np.full(len(series), history.length - 1), design.horizon)
    warnings = []
    if not is_running.all():
        message = (
            f"There is no forecast for {history.named(~is_running)}, with no value in the last "
            f"{steps_in_words(patience + 1)}. For a series that goes on, add rows up to the end."
        )
        warnings.append(Notice("stopped_series", None, message))
    is_closed = _never_open(history, design, targets) | shut_for_holiday(history, design, targets)
    if is_closed.any() and not is_closed.all():
        has_closures = np.isin(np.arange(len(is_running)), targets.series[is_closed])
        message = (
            f"There is no forecast for {history.named(has_closures)} at times such as "
            f"{history.when(targets.times[is_closed][0])}, when it has always been shut. "
            "To get one, add those rows, with 0 if nothing happened."
        )
        warnings.append(Notice("closed_steps", None, message))
        targets = targets.take(~is_closed)
    enough = enough_history(design)
    is_young = is_running & (np.count_nonzero(~np.isnan(history.values), axis=1) < enough)
    if is_young.any():
        message = (
            f"The history of {history.named(is_young)} is under {steps_in_words(enough)}, so "
            "the forecast and its band are rough. Give more, if there is any."
        )
        warnings.append(Notice("young_series", None, message))
    return targets, warnings


def _never_open(history: History, design: Design, targets: Targets) -> np.ndarray:
    """Tell which targets fall on a step of the week that their series has never had, as an office
    among shops has no weekends. A series that misses other steps too is only sparse."""
    season = design.seasons.get("week", design.season)
    has_value = np.pad(~np.isnan(history.values), [(0, 0), (0, -history.length % season)])
    counts = has_value.reshape(len(has_value), -1, season).sum(axis=1)  # (series, slots)
    most = counts.max(axis=1, keepdims=True)
    is_regular = ((counts == 0) | (counts >= _REGULARLY * most)).all(axis=1)
    is_regular &= most[:, 0] >= _SEASONS_TO_SEE_CLOSURES
    return is_regular[targets.series] & (counts[targets.series, targets.times % season] == 0)


def _plausible_range(rows: SeriesRows, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Give the range of each series' values so far, widened on each side by its own width.

    That is more than a straight trend adds. Steady growth by a factor widens it further.
    """
    width = np.maximum(rows.highest - rows.lowest, rows.scale)
    width = width * np.maximum(rows.targets.steps / rows.count.clip(1), 1)
    is_checked = (rows.count >= enough_history(design)) & bool(design.largest_label)
    width = np.where(is_checked, width, np.inf)
    return rows.lowest - width, (rows.highest + width) * rows.steady_growth
