"""A table of series as a `Dataset`: its rows are forecasts, and its folds are backtests."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.digest import digest_of
from trialbook.data.loading import identify
from trialbook.data.split import Folds, Split, subsample
from trialbook.data.table import Column, LeftOut, Table
from trialbook.errors import InputError, Notice
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.job_context import JobContext
from trialbook.fitting.precedent import FRESH_START, Precedent
from trialbook.problems.interface import SERIES, Problem
from trialbook.problems.series.chronos_entry import chronos_entry
from trialbook.problems.series.coming import Coming
from trialbook.problems.series.design import Design
from trialbook.problems.series.history import History
from trialbook.problems.series.holiday_effects import with_shared_effects
from trialbook.problems.series.holidays import checked_holidays
from trialbook.problems.series.inputs import OF_THE_SERIES, rising_with
from trialbook.problems.series.lookahead import without_lookahead
from trialbook.problems.series.monotone import bound_columns
from trialbook.problems.series.past import Targets
from trialbook.problems.series.rows import CHRONOS, OFFSETS, SIZE, SeriesRows, scored_rows
from trialbook.problems.series.task import Forecast
from trialbook.problems.series.windows import MOST_ROWS, Backtests
from trialbook.settings import Settings

_MANY_SERIES = 10  # from here, a series is a unit of chance, as a group is
_MOST_LEVELS = 100  # of a series column or attribute. With more, a model learns each one's noise.
_MANY_WINDOWS = 5  # likewise a window; with fewer, blocks of steps stand in for them


@dataclass(frozen=True, eq=False)
class WindowSplit(Split):
    """The test rows are whole windows at the end of the history."""

    time: str = field(kw_only=True)

    @property
    def kind(self) -> str:
        return "time"

    @property
    def column(self) -> str:
        return self.time

    @property
    def question(self) -> str:
        return "the steps after the history"

    @property
    def reason(self) -> str:
        return "Each score is of forecasts that were made from earlier values only."


class _RowsTable(Table):
    @cached_property
    def digest(self) -> str:
        """The last digits of Chronos' forecasts differ from one processor to the next."""
        digests = dict(zip(self.frame, self.column_digests, strict=True))
        digests.pop(CHRONOS, None)
        return digest_of(list(digests.values()), self.labels, self.classes)


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesDataset(Dataset):
    source: Any  # as the user gave it
    history: History
    design: Design
    rows: SeriesRows  # what the table's rows stand for
    backtests: Folds
    coming: Coming | None = None  # the steps after the history
    problem: Problem = SERIES

    @property
    def folds(self) -> Folds:
        return self.backtests

    @cached_property
    def all_rows(self) -> np.ndarray:
        """The folds' rows are left out, as they repeat values that the others have. The test has
        every series, so it is sampled as the earlier steps were."""
        test = self.split.test
        scored = np.concatenate([test, *(held for _, held in self.folds.rows)])
        earlier = np.setdiff1d(np.arange(len(self.table)), scored)
        return np.concatenate([earlier, subsample(test, MOST_ROWS)])

    @cached_property
    def test_rows(self) -> SeriesRows:
        """Every family's backtest shares this one copy, as it does `fold_rows`, to save memory."""
        return self.rows.take(self.split.test)

    @cached_property
    def fold_rows(self) -> SeriesRows:
        return self.rows.take(np.concatenate([held for _, held in self.folds.rows]))

    @property
    def absent_families(self) -> tuple[str, ...]:
        return () if self.design.chronos else (CHRONOS,)

    @property
    def bound_features(self) -> dict[str, list[str]]:
        used = [column.name for column in self.table.features]
        return {
            known: [name for name in rising_with(known) if name in used]
            for known in self.design.monotone
        }

    def job_context(self, with_folds: bool = True) -> JobContext:
        return replace(super().job_context(with_folds), offsets=OFFSETS)


def series_dataset(
    source: Any,
    history: History,
    settings: Settings,
    notes: list[str],
    warnings: list[Notice],
    precedent: Precedent = FRESH_START,
) -> SeriesDataset:
    """Make the rows to learn from, the folds' forecasts and the test's."""
    assert settings.horizon
    holidays = checked_holidays(settings.holidays, history)
    plan = Backtests.plan(history, settings.horizon, settings.folds)
    history, of_leaks = without_lookahead(history, settings.horizon, plan.test_start)
    task = Forecast.judged_by(settings.metric or precedent.metric)
    design = Design.of(history, settings.horizon, plan.edges[0], task.medians)
    design = replace(design, holidays=holidays, monotone=bound_columns(settings.monotone, history))
    design = with_shared_effects(history, design, plan.edges[0])
    entry = chronos_entry(history, design, plan, settings, precedent)
    design = replace(design, chronos=entry.chronos)

    random = np.random.default_rng(settings.seed)
    fitted = plan.fitted(history, random)
    parts = [fitted, *plan.held(history, random, entry.fold_windows), plan.test(history)]
    part = np.arange(len(parts)).repeat([len(targets.series) for targets in parts])
    rows, kept = scored_rows(history, design, Targets.joined(parts), for_chronos=part > 0)
    part = part[kept]

    def fitted_before(step: int) -> np.ndarray:
        return np.flatnonzero((part == 0) & (rows.targets.times < step))

    folds = [
        (fitted_before(start), np.flatnonzero(part == number))
        for number, start in enumerate(plan.edges[:-1], 1)
    ]
    folds = [(fitted, held) for fitted, held in folds if len(fitted) > 1 and len(held)]
    test = np.flatnonzero(part == len(parts) - 1)
    if len(folds) < 2 or not len(test):
        raise InputError(
            f"{history.layout.target.name!r} has too few values that change, for backtests "
            f"{settings.horizon} ahead. Ask for a shorter --horizon, or bring a longer history."
        )
    layout = history.layout
    settings = replace(
        settings,
        time=tuple(part.name for part in layout.time_parts) or layout.time.name,
        series=tuple(column.name for column in layout.series),
        known=tuple(column.name for column in layout.known),
        monotone=design.monotone,
    )
    return SeriesDataset(
        _table(source, history, design, rows, [design.in_words(), *notes]),
        _split(history, rows.targets, fitted_before(plan.test_start), test),
        task,
        settings,
        [*warnings, *of_leaks, *plan.warnings(), *entry.warnings],
        fold_windows=entry.fold_windows,
        source=source,
        history=history,
        design=design,
        rows=rows,
        backtests=Folds(folds, len(folds), forward=True),
    )


def later_dataset(
    source: Any,
    history: History,
    design: Design,
    targets: Targets,
    settings: Settings,
    warnings: list[Notice],
) -> SeriesDataset:
    """Make a saved model's rows for some later windows, which are all test rows."""
    rows, kept = scored_rows(history, design, targets)
    if not len(kept):
        raise InputError(
            f"No later value of {history.layout.target.name!r} has a past that changes, so there "
            "is nothing to score. Give the later rows with the history before them."
        )
    every = np.arange(len(kept))
    return SeriesDataset(
        _table(source, history, design, rows, []),
        _split(history, rows.targets, every, every),
        Forecast(medians=design.medians),
        settings,
        warnings,
        source=source,
        history=history,
        design=design,
        rows=rows,
        backtests=Folds([], 0),
    )


def _table(
    source: Any, history: History, design: Design, rows: SeriesRows, notes: list[str]
) -> Table:
    columns = [_column(str(name), cells, len(history.values)) for name, cells in rows.frame.items()]
    places = (rows.targets.series, rows.targets.times)
    name, path = identify(source)
    return _RowsTable(
        frame=rows.frame,
        columns=tuple(columns),
        target=history.layout.target.name,
        labels=rows.clipped_labels(history, design),
        classes=(),
        label_type="float",
        row_numbers=history.row_numbers[places],
        name=name,
        path=path,
        notes=tuple(notes),
        header=history.header,
        task=Forecast.name,
    )


def _column(name: str, cells: pd.Series, n_series: int) -> Column:
    kind: Any = "number" if cells.dtype.kind == "f" else "category"
    column = Column(name, kind, int(cells.isna().sum()))
    levels = cells.nunique(dropna=False)
    if name == CHRONOS:
        return column.without(LeftOut.RESERVED, "it is a family's forecast")
    if name == SIZE and n_series < _MANY_SERIES:
        return column.without(LeftOut.RESERVED, "among few series it would stand for the time")
    if kind == "category" and name.endswith(OF_THE_SERIES) and levels > _MOST_LEVELS:
        return column.without(LeftOut.TOO_MANY_CATEGORIES)
    return column.without(LeftOut.CONSTANT) if levels < 2 else column


def _split(history: History, targets: Targets, train: np.ndarray, test: np.ndarray) -> WindowSplit:
    tested = targets.take(test)
    windows = len(np.unique(tested.origins))
    n_series = len(np.unique(tested.series))
    span = history.layout.frequency.steps_in_words(int(tested.steps.max()))
    first = history.when(tested.origins.min() + 1)
    backtests = "1 backtest" if windows == 1 else f"{windows:,} backtests"
    return WindowSplit(
        train,
        test,
        f"{n_series:,} series, in {backtests} of {span} from {first} on",
        groups=targets.series if n_series >= _MANY_SERIES else None,
        times=targets.origins if windows >= _MANY_WINDOWS else targets.times,
        time=history.layout.time.name,
    )
