"""A log and a question → a table with a row for each entity at each cut-off, split forward."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.loading import find_column, identify
from trialbook.data.selection import choose_features
from trialbook.data.split import split_table
from trialbook.data.split_plan import SplitPlan
from trialbook.data.table import LeftOut, Table
from trialbook.errors import InputError
from trialbook.families.parameters import Params
from trialbook.families.registry import get_family
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.precedent import Precedent
from trialbook.io.cells import as_text, counted, distinct
from trialbook.problems.events.log import AS_OF, Log
from trialbook.problems.events.memory import Memory
from trialbook.problems.events.opening import open_log
from trialbook.problems.events.schedule import Schedule, first_tested
from trialbook.problems.interface import EVENTS
from trialbook.related.catalogue import Catalogue, without_repeats
from trialbook.related.features import Feature
from trialbook.settings import Settings
from trialbook.sql.engine import connect
from trialbook.tasks.registry import load_table, task_of
from trialbook.tasks.regression.decision import NumberDecision
from trialbook.tasks.regression.task import Regression
from trialbook.tasks.task import Task

_MOST_CELLS = 15_000_000  # subjects times features
_OF_FEATURES = ("target_leak", "extreme_values")  # these warnings' remedies are for a table's cells


@dataclass(frozen=True, eq=False, kw_only=True)
class EventDataset(Dataset):
    memory: Memory
    source: Any = None
    cache: dict[str, Any] = field(default_factory=dict)  # that a comparison's models share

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
    def worked_out(self) -> dict[str, Any]:
        return {"headers": self.memory.design.headers}


@dataclass(frozen=True, eq=False, kw_only=True)
class _NeverNegative(Regression):
    """It is saved as a plain regression, whose decision has the floor."""

    def plain_decision(self) -> NumberDecision:
        return NumberDecision(floor=0.0)


def event_dataset(source: Any, settings: Settings, precedent: Precedent) -> EventDataset:
    with connect() as connection:
        log, use, notes, warnings = open_log(connection, source, settings, precedent)
        schedule = Schedule.of(log)
        subjects = log.labelled(schedule.cutoffs, schedule.share)
        _check_outcomes(log, subjects["outcome"])
        test_from = first_tested(log, subjects["cutoff"], settings.test_size)

        baseline = _baseline_features(log, use.allows)
        features = baseline | Catalogue(log.store, log.design, test_from, use.allows).features()
        share = schedule.share * min(_MOST_CELLS / (len(subjects) * len(features)), 1)
        subjects = subjects[subjects["draw"] < share].reset_index(drop=True)
        frame = log.features(subjects, features)
        labels = labels_of(log, subjects["outcome"])
        warnings += log.warnings()

    is_early = subjects["cutoff"].to_numpy() <= test_from  # and so made of no test row
    names = without_repeats(frame[list(features)], is_early, kept=baseline)
    design = replace(log.design, features=features).with_only(names)
    if not log.design.has_numeric_outcome or labels.dtype == bool:
        settings = replace(settings, task=settings.task or "classification")
    target = f"{design.outcome} in the next {_in_words(log)}"
    frame = frame[[design.layout.entity_key, AS_OF, *names]].assign(**{target: labels})
    table = load_table(frame, target=target, task=settings.task or "regression")
    name, path = identify(source)
    notes.append(_about_subjects(log, subjects, share, len(names)))
    table = replace(table, name=name, path=path, notes=tuple(notes), warnings=())

    plan = SplitPlan(time=(AS_OF,), gap=_gap(log, settings), entity=(design.layout.entity_key,))
    test_size = float(np.mean(subjects["cutoff"] >= test_from))
    split = split_table(table, test_size, settings.seed, plan=plan)
    table = _with_features(table, split.train, design.features)
    task = _task_of(table, split.train, settings)
    settings = replace(
        settings,
        by=tuple(find_column(table, name, "--by").name for name in settings.by),
        plot_features=tuple(
            find_column(table, n, "--plot-features").name for n in settings.plot_features
        ),
    )
    warnings += [notice for notice in task.check(table, split) if notice.code not in _OF_FEATURES]
    memory = Memory(
        design,
        log.horizon,
        list(baseline),
        schedule.stride,
        tested_cutoffs=int(np.count_nonzero(schedule.cutoffs >= test_from)),
        share=share,
        entities=len(log.entities),
        first=log.extent.first,
        now=log.extent.now,
        learned_until=log.extent.end,
    )
    return EventDataset(
        table,
        split,
        task,
        settings,
        warnings,
        names_of_subjects(table, design.layout.entity_key),
        EVENTS,
        candidates=frozenset(column.name for column in table.features),
        memory=memory,
        source=source,
    )


def labels_of(log: Log, outcomes: pd.Series) -> pd.Series:
    return outcomes.astype(bool) if log.outcome_type == "BOOLEAN" else outcomes


def names_of_subjects(table: Table, entity: str) -> np.ndarray:
    """Name each row by its entity and its cut-off, by which two runs are paired."""
    parts = []
    for name in (entity, AS_OF):
        codes, values = distinct(table.frame[name])
        parts.append(np.array([as_text(value) for value in values], object)[codes])
    return parts[0] + " at " + parts[1]


def _check_outcomes(log: Log, outcomes: pd.Series) -> None:
    if outcomes.nunique() > 1:
        return
    value = repr(as_text(labels_of(log, outcomes).iloc[0])) if len(outcomes) else "empty"
    raise log.design.outcome_expression.refusal(
        f"is {value} for every entity at every cut-off, so there is nothing to learn. Check its "
        "spelling against the rows, and that --entity and --horizon are the right ones."
    )


def _baseline_features(log: Log, may_use: Any) -> dict[str, Feature]:
    """For classes these are the recency and the last period's outcome; for a number, the latter."""
    design = log.design
    columns = design.outcome_columns
    features = []
    if all(may_use(design.layout.main.origins([name]), name) for name in columns):
        features.append(Feature("past_outcome", span=1))
    if log.outcome_type == "BOOLEAN" or not design.has_numeric_outcome or not features:
        features.append(Feature("recency", history=0))
    return {feature.in_words(design): feature for feature in features}


def _gap(log: Log, settings: Settings) -> str:
    """--gap may leave more than the horizon, and no less."""
    if settings.gap is None:
        return str(log.horizon.span)
    given = replace(log.horizon, span=log.horizon.span.parse(settings.gap))
    if (given.span.unit is None) != log.design.clock.counts or given.steps < log.horizon.steps:
        raise InputError(
            f"--gap '{settings.gap}' is less than the horizon, so fitted outcomes would overlap "
            f"the scored ones. Leave it out, or give '{log.horizon.span}' or more."
        )
    return settings.gap


def _with_features(table: Table, rows: np.ndarray, features: dict[str, Feature]) -> Table:
    keys = [column.name for column in table.columns if column.name not in features]
    reserved = dict(zip(keys, ["it is the --entity column", "it is the cut-off"], strict=True))
    table = choose_features(table, rows, reserved, text_helps=None)
    columns = []
    for column in table.columns:
        if column.kind == "number" and column.reason is LeftOut.IDENTIFIER:
            column = replace(column, left_out=None, reason=None)
        feature = features.get(column.name)
        columns.append(replace(column, is_time=feature is None or feature.grows))
    return replace(table, columns=tuple(columns), warnings=())


def _task_of(table: Table, rows: np.ndarray, settings: Settings) -> Task:
    task = task_of(table, settings)
    if isinstance(task, Regression) and table.labels[rows].min() >= 0:
        return _NeverNegative(
            spelling=task.spelling,
            coverage=task.coverage,
            quantile=task.quantile,
            chosen=task.chosen,
        )
    return task


def _in_words(log: Log) -> str:
    span = log.horizon.span
    return (
        str(span).removeprefix("1 ")
        if span.unit
        else log.design.clock.span_in_words(log.horizon.steps)
    )


def _about_subjects(log: Log, subjects: pd.DataFrame, share: float, features: int) -> str:
    clock = log.design.clock
    cutoffs = subjects["cutoff"]
    whose = f"{subjects['entity'].nunique():,} values of {log.design.layout.entity_key!r}"
    if share < 1:
        whose += f", drawn from {len(log.entities):,},"
    return (
        f"The rows are {whose} at {counted(cutoffs.nunique(), 'cut-off')} from "
        f"{clock.shown(cutoffs.min())} to {clock.shown(cutoffs.max())}, with "
        f"{counted(features, 'feature')} of what came before each."
    )
