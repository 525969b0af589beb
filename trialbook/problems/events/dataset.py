"""A log and a question → a table with a row for each entity at each cut-off, split forward."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.loading import find_column, identify
from trialbook.data.selection import choose_features
from trialbook.data.split import Folds, make_folds, split_table
from trialbook.data.split_plan import SplitPlan
from trialbook.data.table import Column, LeftOut, Table
from trialbook.errors import InputError
from trialbook.families.parameters import Params
from trialbook.families.registry import get_family
from trialbook.fitting.dataset import PROTECTED, Dataset
from trialbook.fitting.job_context import JobContext
from trialbook.fitting.precedent import Precedent
from trialbook.io.cells import as_text, distinct
from trialbook.options.span import STEPS, Span
from trialbook.problems.events.calendar import steps_to_go_round
from trialbook.problems.events.checks import log_warnings
from trialbook.problems.events.log import AS_OF
from trialbook.problems.events.memory import Memory
from trialbook.problems.events.opening import open_log
from trialbook.problems.events.snapshots import Snapshots, take_snapshots
from trialbook.problems.events.timing import Horizon
from trialbook.problems.interface import EVENTS
from trialbook.settings import Settings
from trialbook.sql.engine import connect
from trialbook.tasks.registry import load_table, task_of
from trialbook.tasks.regression.decision import NumberDecision
from trialbook.tasks.regression.task import Regression
from trialbook.tasks.task import Task

ONLY_BASELINE = "only the baseline uses it"
# What an entity does next is mostly chance, and its rows at nearby cut-offs are near copies.
_SMOOTH: Params = {"eta": 0.08, "colsample_bytree": 0.5, "subsample": 0.7}
_SMALL_TREES = _SMOOTH | {"num_leaves": 12, "min_child_samples": 100, "reg_lambda": 10.0}
_SMOOTH_TREES = {
    "lightgbm": [_SMALL_TREES | {"extra_trees": choice} for choice in ("false", "true")],
    "xgboost": [_SMOOTH | {"max_depth": 3, "lambda": 10.0, "min_child_weight": 10.0}],
}
_EARLY_FOLDS = 2
_FEWEST_FOLDS = 3
_POOR_FAMILIES = ("svm", "gd", "forest")  # which trail on logs, and would take most of the work
_OF_CELLS = ("target_leak", "extreme_values")  # these warnings' remedies are for a table's cells


@dataclass(frozen=True, eq=False, kw_only=True)
class EventDataset(Dataset):
    memory: Memory
    source: Any = None
    present: pd.DataFrame | None = None  # the entities' features at the log's end
    past_rates: tuple[str, ...] = ()  # the features that an amount may be learned as a multiple of
    cache: dict[str, Any] = field(default_factory=dict)  # that a comparison's models share

    @property
    def predicts_amount(self) -> bool:
        """Whether it predicts a count or a sum, whose level may move with the season."""
        return bool(self.past_rates) and not self.task.classes

    @property
    def baseline(self) -> tuple[str, Params]:
        """What a business does today, with its weights fitted, so that no constant beats it."""
        params: Params = {"only_columns": self.memory.baseline}
        name = "linear"
        if self.task.classes:
            name = "logistic"
            params["number_encoding"] = "piecewise"
        return name, get_family(name, self.task.name).complete(params)

    @property
    def suited_settings(self) -> Mapping[str, Sequence[Params]]:
        return _SMOOTH_TREES

    @cached_property
    def folds(self) -> Folds:
        """The earliest go, if enough are left: they are fitted on a few short histories, which
        says little of a model of the whole log."""
        count = self.settings.folds
        if self.split.folds_by_entity:
            strata = self.task.strata(self.table.labels)
            return make_folds(strata, self.split, count, self.settings.seed, stratify=False)
        rows = make_folds(self.table.labels, self.split, count + _EARLY_FOLDS, 0).rows
        kept = rows[-min(max(len(rows) - _EARLY_FOLDS, _FEWEST_FOLDS), count) :]
        return Folds(kept, len(kept), forward=True)

    @property
    def absent_families(self) -> tuple[str, ...]:
        if self.settings.families:
            return ()
        return _POOR_FAMILIES if self.task.classes else (*_POOR_FAMILIES, "mlp")

    @property
    def worked_out(self) -> dict[str, Any]:
        return {"headers": self.memory.design.headers}

    def job_context(self, with_folds: bool = True) -> JobContext:
        """A multiple of one more column could break --monotone, and would pass --max-columns."""
        is_free = self.predicts_amount and not (self.settings.monotone or self.settings.max_columns)
        return replace(
            super().job_context(with_folds),
            ratio_to=self.past_rates if is_free else (),
            useful_from=self._rows_that_complete_cycles(),
        )

    def _rows_that_complete_cycles(self) -> dict[str, int]:
        """A fit on part of a year would take a trend for a season. The rows are in time's order."""
        design = self.memory.design
        cutoffs = design.clock.steps(self.table.rows[AS_OF])
        rows = {}
        for name, feature in design.features.items():
            if feature.statistic == "calendar":
                complete = cutoffs[0] + steps_to_go_round(feature, design.clock, design.horizon)
                rows[name] = int(cutoffs.searchsorted(complete))
        return rows


@dataclass(frozen=True, eq=False, kw_only=True)
class _NeverNegative(Regression):
    """It is saved as a plain regression, whose decision has the floor."""

    def plain_decision(self) -> NumberDecision:
        return NumberDecision(floor=0.0)


def event_dataset(source: Any, settings: Settings, precedent: Precedent) -> EventDataset:
    with connect() as connection:
        log, use, notes, warnings = open_log(connection, source, settings, precedent)
        gap = _gap(log.horizon, settings)
        snapshots = take_snapshots(log, use, settings.test_size)
        warnings += log_warnings(log)
    memory = snapshots.memory
    entity = memory.design.layout.entity_key
    table = _table_of(snapshots, settings)
    name, path = identify(source)
    table = replace(table, name=name, path=path, notes=(*notes, snapshots.description))

    plan = SplitPlan(time=(AS_OF,), gap=gap, entity=(entity,))
    split = split_table(table, snapshots.test_size, settings.seed, plan=plan)
    table = _with_features(table, split.train, memory, settings.protected)
    task = _task_of(table, split.train, settings)
    settings = replace(
        settings,
        by=_names_in(table, settings.by, "--by"),
        protected=_names_in(table, settings.protected, "--protected"),
        plot_features=_names_in(table, settings.plot_features, "--plot-features"),
    )
    warnings += [notice for notice in task.check(table, split) if notice.code not in _OF_CELLS]
    return EventDataset(
        table,
        split,
        task,
        settings,
        warnings,
        names_of_subjects(table, entity),
        EVENTS,
        candidates=_screened(table, memory),
        memory=memory,
        source=source,
        present=snapshots.present,
        past_rates=snapshots.past_rates,
    )


def names_of_subjects(table: Table, entity: str) -> np.ndarray:
    """Name each row by its entity and its cut-off, by which two runs are paired."""
    parts = []
    for name in (entity, AS_OF):
        codes, values = distinct(table.frame[name])
        parts.append(np.array([as_text(value) for value in values], object)[codes])
    return parts[0] + " at " + parts[1]


def _table_of(snapshots: Snapshots, settings: Settings) -> Table:
    """A number is predicted as one, however few its values, unless --task says otherwise."""
    memory = snapshots.memory
    target = f"{memory.design.outcome} in the next {memory.horizon.in_words}"
    frame = pd.concat([snapshots.frame, snapshots.labels.rename(target)], axis=1)
    task = "regression" if snapshots.labels.dtype.kind == "f" else "classification"
    return load_table(frame, target=target, task=settings.task or task, is_whole=False)


def _screened(table: Table, memory: Memory) -> frozenset[str]:
    """The calendar's features always stay, since only the last fit may see a whole year."""
    features = memory.design.features
    names = [column.name for column in table.features]
    return frozenset(name for name in names if features[name].statistic != "calendar")


def _gap(horizon: Horizon, settings: Settings) -> str:
    """--gap may leave more than the horizon, and no less."""
    if settings.gap is None:
        return str(horizon.span)
    given = replace(horizon, span=Span.parse(settings.gap))
    if (given.span.unit in (None, STEPS)) != horizon.clock.counts or given.steps < horizon.steps:
        raise InputError(
            f"--gap '{settings.gap}' is less than the horizon, so fitted outcomes would overlap "
            f"the scored ones. Leave it out, or give '{horizon.span}' or more."
        )
    return settings.gap


def _with_features(
    table: Table, rows: np.ndarray, memory: Memory, protected: Sequence[str]
) -> Table:
    design = memory.design
    reserved = {design.layout.entity_key: "it is the --entity column", AS_OF: "it is the cut-off"}
    reserved |= dict.fromkeys(protected, PROTECTED)
    for name, feature in design.features.items():
        if feature.statistic == "past_outcome":
            reserved[name] = ONLY_BASELINE

    def as_used(column: Column) -> Column:
        if column.kind == "number" and column.reason is LeftOut.IDENTIFIER:  # a count is none
            column = replace(column, left_out=None, reason=None)
        feature = design.features.get(column.name)
        is_watched = feature and feature.is_watched(design.horizon) and memory.labels_everyone
        return replace(column, is_time=not is_watched)

    table = choose_features(table, rows, reserved, text_helps=None)
    return replace(table, columns=tuple(map(as_used, table.columns)), warnings=())


def _task_of(table: Table, rows: np.ndarray, settings: Settings) -> Task:
    task = task_of(table, settings)
    if isinstance(task, Regression) and table.labels[rows].min() >= 0:
        return _NeverNegative(**{part.name: getattr(task, part.name) for part in fields(task)})
    return task


def _names_in(table: Table, given: tuple[str, ...], flag: str) -> tuple[str, ...]:
    return tuple(find_column(table, name, flag).name for name in given)
