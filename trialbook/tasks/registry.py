"""The tasks by name, and which of them a table's target calls for."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from types import MappingProxyType

import numpy as np

from trialbook.data.loading import read_table
from trialbook.data.selection import choose_features
from trialbook.data.table import Table, Target
from trialbook.errors import InputError
from trialbook.io.formats import Source
from trialbook.io.grid import Grid
from trialbook.io.limits import MAX_CLASSES
from trialbook.io.options import ReadOptions
from trialbook.problems.interface import PROBLEMS
from trialbook.settings import Settings
from trialbook.tasks.classification.labels import read_labels
from trialbook.tasks.classification.task import Classification
from trialbook.tasks.regression.amounts import read_amounts
from trialbook.tasks.regression.task import Regression
from trialbook.tasks.scorers import metric_of
from trialbook.tasks.task import Task

_OF_TABLES: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression)}
_TASK_OF_KIND = {"number": Regression.name, "category": Classification.name}
_NO_FLAGS = ReadOptions()


def task_named(name: str) -> type[Task]:
    """Give one of a table's two tasks, or a problem's own."""
    if name in _OF_TABLES:
        return _OF_TABLES[name]
    (problem,) = (problem for problem in PROBLEMS.values() if problem.own_task == name)
    return problem.module("task").TASK


def load_table(
    source: Source | None = None,
    *,
    target: str | None = None,
    features: Iterable[str] | None = None,
    drop: Iterable[str] | None = None,
    options: ReadOptions = _NO_FLAGS,
    task: str | None = None,
    weight: str | None = None,
    derive: Mapping[str, str] = MappingProxyType({}),
    is_whole: bool = True,
) -> Table:
    """Unless it `is_whole`, columns are still to be added, and its features are not chosen yet."""
    read_target = partial(_read_target, task)
    table = read_table(source, read_target, target, features, drop, options, weight, derive)
    return choose_features(table, np.arange(len(table))) if is_whole else table


def task_of(table: Table, settings: Settings) -> Task:
    if settings.quantile and table.classes:
        raise InputError(
            f"--quantile is for a number, and {table.target!r} is taken for classes. Leave it "
            "out, or pass --task regression."
        )
    task = task_named(table.task).of(table, settings)
    metric = metric_of(settings.metric, task, weighted=settings.weight is not None)
    return replace(task, chosen=metric)


def strata_of(table: Table, rows: np.ndarray) -> np.ndarray:
    return task_named(table.task)().strata(table.labels[rows])


def _read_target(task: str | None, grid: Grid, target: str, options: ReadOptions) -> Target:
    """Without --task, numbers are classes unless they are too many for that."""
    task = task or _TASK_OF_KIND.get(options.kind.get(target, ""))
    if task == Regression.name:
        return read_amounts(grid, target, options)
    found = read_labels(grid, target, options, stated=task is not None)
    if found:
        return found
    found = read_amounts(grid, target, options)
    words = (
        f"{target!r} is predicted as a number (regression). If its values are classes, pass "
        "--task classification."
    )
    amounts = found.labels[found.known]
    if not (amounts % 1).any() and len(np.unique(amounts)) <= min(MAX_CLASSES, len(amounts) / 2):
        grid.warn("task_assumed", target, words)
    else:
        grid.notes.append(words)
    return found
