"""Each series and total as the report's explorer shows it: its history, its steps and their sum.

Arrays are (totals, steps), in the order of `totals_table`, with NaN where there is no value.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from trialbook.problems.series.evaluated import EvaluatedForecast
from trialbook.problems.series.parts import LEVEL
from trialbook.problems.series.totals import ALL, SERIES, Groups
from trialbook.problems.series.wording import lean_in_words
from trialbook.reporting.page import Block, Explorer, Grid, Role, StepColumn, View, Views
from trialbook.reporting.wording.phrases import percent

_MOST_NUMBERS = 3_000_000  # on a page, at about four bytes each
_MOST_PAST = 1100  # steps, which is three years of days
_RECENT_HORIZONS = 4  # of history, that the picture opens with
_FEWEST_RECENT = 36  # steps
_USUAL_COVERAGE = 0.9  # of the band that is drawn without --coverage
_DIGITS = 3
_MOST_DECIMALS = 20  # that a browser writes
_MOST_STILL_TOTALS = 30  # rows, for a reader without scripts
_WITHOUT_STEPS = "The page has no room for these steps. They are in the run's forecast.csv."


class _Column(NamedTuple):
    role: Role
    heading: str
    steps: np.ndarray
    total: np.ndarray


def explorer_of(evaluated: EvaluatedForecast, with_parts: bool) -> Explorer | None:
    if not evaluated.groups:
        return None
    return _Views(evaluated, evaluated.groups, with_parts).explorer()


@dataclass(frozen=True, eq=False)
class _Views:
    evaluated: EvaluatedForecast
    groups: Groups
    with_parts: bool
    _notes: dict[str, int] = field(default_factory=dict)  # the views' so far, with their places

    def explorer(self) -> Explorer:
        """Where the page cannot hold all steps, the totals and the largest series have theirs."""
        history = self.evaluated.dataset.history
        layout = history.layout
        coming = len(self._times) * len(self._columns)
        recent = max(_RECENT_HORIZONS * len(self._times), _FEWEST_RECENT)
        affordable = _MOST_NUMBERS // len(self._order) - coming
        length = min(max(min(affordable, _MOST_PAST), recent), history.length)
        past = self._summed(history.values[:, -length:])
        with_steps = _MOST_NUMBERS // (length + coming)
        views = [self._view(row, past, place < with_steps) for place, row in enumerate(self._order)]

        columns = [StepColumn(role="history", heading=layout.target.name)]
        for column in self._columns:
            columns.append(StepColumn(role=column.role, heading=column.heading))
        extent = "all" if length == history.length else "the last"
        data: Views = {
            "time": layout.time.name,
            "past": [history.when(step) for step in range(history.length - length, history.length)],
            "coming": [history.when(step) for step in self._times],
            "recent": min(recent, length),
            "whole": f"Draw {extent} {layout.frequency.steps_in_words(length)} of history",
            "columns": columns,
            "band": self._band,
            "facts": list(self._facts(0, decimals=0)),
            "notes": list(self._notes),
            "views": views,
        }
        return Explorer("What is coming?", "quality", data, self._still(data))

    # Which there are

    @cached_property
    def _members(self) -> sparse.csr_array:
        return self.groups.members

    @cached_property
    def _counts(self) -> np.ndarray:
        return self._members.sum(axis=1)

    @cached_property
    def _names(self) -> dict[int, str]:
        """By row of the totals: all, the groups and then the series, the largest first."""
        layout = self.evaluated.dataset.design.layout
        series_columns = [column.name for column in layout.series]
        sizes = np.abs(self._columns[0].total)
        names = {}
        for level, numbers in self.groups.levels.items():
            if level != SERIES and self._counts.max() == 1:
                continue
            rows = np.unique(numbers[numbers >= 0])
            rows = rows[np.argsort(-sizes[rows], kind="stable")]
            cells = self.groups.names.take(rows)
            if level == ALL:
                labels = [f"All {int(self._counts.max()):,} series"]
            elif level == SERIES:
                labels = [" / ".join(map(str, row)) for row in cells[series_columns].to_numpy()]
            else:
                column = cells.columns[cells.iloc[0].notna()][0]
                labels = [f"{column}: {value}" for value in cells[column]]
            for row, label in zip(rows.tolist(), labels, strict=True):
                names[row] = label or layout.target.name
        return names

    @cached_property
    def _order(self) -> list[int]:
        return list(self._names)

    # Their numbers

    @cached_property
    def _times(self) -> np.ndarray:
        assert self.evaluated.coming
        return np.unique(self.evaluated.coming.targets.times)

    @property
    def _band(self) -> str:
        coverage = self.evaluated.backtest.forecasting.coverage
        return f"{percent(coverage or _USUAL_COVERAGE)} range"

    @cached_property
    def _columns(self) -> list[_Column]:
        """The forecast comes first. A band or a quantile of several series is no sum of theirs."""
        evaluated = self.evaluated
        assert evaluated.forecasts
        assert evaluated.totals
        answers = (evaluated.forecasts, evaluated.totals)
        if not evaluated.backtest.forecasting.coverage:
            answers = evaluated.with_band(_USUAL_COVERAGE)
        quantile = evaluated.backtest.forecasting.quantile or 0
        headings: dict[Role, str] = {
            "forecast": "forecast",
            "low": "low",
            "high": "high",
            "quantile": f"{percent(quantile)} quantity",
        }
        columns = []
        for role, values, total in zip(headings, *answers, strict=True):
            if values is None or total is None:
                continue
            steps = self._by_step(values)
            if role != "forecast":
                steps[self._counts > 1] = np.nan
            columns.append(_Column(role, headings[role], steps, total))
        for name, values in (evaluated.parts if self.with_parts else {}).items():
            steps = self._by_step(values)
            steps[~self._has_parts] = np.nan
            role = "level" if name == LEVEL else "part"
            columns.append(_Column(role, name, steps, np.nansum(steps, axis=1)))
        return columns

    @cached_property
    def _has_parts(self) -> np.ndarray:
        """A group has parts if all its series have."""
        if not self.with_parts:
            return np.zeros(len(self._counts), bool)
        return np.nansum(self._by_step(np.isnan(self.evaluated.parts[LEVEL])), axis=1) == 0

    def _by_step(self, values: np.ndarray) -> np.ndarray:
        """Sum some values of the coming rows."""
        assert self.evaluated.coming
        targets = self.evaluated.coming.targets
        by_series = np.full((self._members.shape[1], len(self._times)), np.nan)
        by_series[targets.series, np.searchsorted(self._times, targets.times)] = values
        return self._summed(by_series)

    def _summed(self, by_series: np.ndarray) -> np.ndarray:
        has_values = self._members @ ~np.isnan(by_series) > 0
        return np.where(has_values, self._members @ np.nan_to_num(by_series), np.nan)

    @cached_property
    def _tested(self) -> pd.DataFrame:
        """How far off each was in the tests, step by step, and on which side."""
        backtest = self.evaluated.backtest
        targets = backtest.rows.targets
        times, step = np.unique_inverse(targets.times)

        def summed(values: np.ndarray) -> sparse.csr_array:
            shape = (self._members.shape[1], len(times))
            return self._members @ sparse.csr_array((values, (targets.series, step)), shape)

        errors = summed(backtest.forecasts.prediction - backtest.true)
        amounts = abs(summed(backtest.true)).sum(axis=1)
        sums = pd.DataFrame({"error": abs(errors).sum(axis=1), "bias": errors.sum(axis=1)})
        return sums.div(np.where(amounts > 0, amounts, np.nan), axis=0)

    # As the page has them

    def _view(self, row: int, past: np.ndarray, has_steps: bool) -> View:
        decimals = _decimals(self._columns[0].steps[row], past[row])
        numbers = []
        if has_steps:
            numbers.append(_written(past[row], decimals))
            for column in self._columns:
                values = np.append(column.steps[row], column.total[row])
                numbers.append("" if np.isnan(values[:-1]).all() else _written(values, decimals))
        note = self._note(row) if has_steps else _WITHOUT_STEPS
        return {
            "name": self._names[row],
            "facts": list(self._facts(row, decimals).values()),
            "note": self._notes.setdefault(note, len(self._notes)),
            "numbers": numbers,
            "decimals": decimals,
        }

    def _facts(self, row: int, decimals: int) -> dict[str, str]:
        design = self.evaluated.dataset.design
        span = design.layout.frequency.steps_in_words(design.horizon)
        totals = {column.role: f"{column.total[row]:z,.{decimals}f}" for column in self._columns}
        facts = {f"{'Sum of medians' if design.medians else 'Total'}, {span}": totals["forecast"]}
        facts[f"Its {self._band}"] = f"{totals['low']} to {totals['high']}"
        if quantile := self.evaluated.backtest.forecasting.quantile:
            facts[f"Enough {percent(quantile)} of the time"] = totals["quantile"]
        error, bias = self._tested.to_numpy()[row]
        is_tested = np.isfinite(error)
        step_name = design.layout.frequency.step_name
        facts[f"Error by the {step_name}, in the tests"] = percent(error) if is_tested else ""
        facts["Sum in the tests"] = lean_in_words(bias) if is_tested else ""
        return facts

    def _note(self, row: int) -> str:
        forecasting = self.evaluated.backtest.forecasting
        sentences = []
        if self._counts[row] > 1:
            sentences.append("These steps are sums of several series, and have no range.")
        sentences.append("The total's range comes from tests of such totals, and is no sum.")
        if not self._has_parts[row]:
            sentences.append("trialbook predict --explain tells what each step is made of.")
            return " ".join(sentences)
        sentences.append("The level and the columns after it add up to the forecast.")
        if forecasting.design.layout.known:
            sentences.append(
                "A known column's part is what its plan adds beside its recent values."
            )
        return " ".join(sentences)

    def _still(self, data: Views) -> list[Block]:
        """Give the first view's steps and the first totals as plain tables."""
        first = self._order[0]
        views = data["views"]
        decimals = views[0]["decimals"]
        columns = [column for column in self._columns if np.isfinite(column.steps[first]).any()]
        steps = [
            [time, *(f"{column.steps[first, step]:z,.{decimals}f}" for column in columns)]
            for step, time in enumerate(data["coming"])
        ]
        totals = [[view["name"], *view["facts"]] for view in views[:_MOST_STILL_TOTALS]]
        return [
            "This viewer runs no scripts. A browser that does will draw each series and total. "
            "The run's forecast.csv and totals.csv have them all.",
            f"{views[0]['name']}:",
            Grid([data["time"], *(column.heading for column in columns)], steps),
            Grid(["Series or total", *data["facts"]], totals),
        ]


def _decimals(forecast: np.ndarray, past: np.ndarray) -> int:
    """Show three digits of a usual step, and more where the values hardly differ."""
    values = np.append(forecast, past)
    size = max(np.nanmean(np.abs(forecast)), np.nanmax(np.abs(values)) / 10)
    spread = np.nanmax(values) - np.nanmin(values)
    size = min(size, 10 * spread or size)
    if not size:
        return 0
    return int(np.clip(_DIGITS - 1 - np.floor(np.log10(size)), 0, _MOST_DECIMALS))


def _written(values: np.ndarray, decimals: int) -> str:
    return ",".join(f"{value:z.15g}" for value in values.round(decimals).tolist())
