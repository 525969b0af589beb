"""What every command begins with: the table, read, split and checked, and its task."""

import os
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.keys import identifiers
from trialbook.data.loading import find_column, identify, with_test_rows
from trialbook.data.planning import plan_split
from trialbook.data.rows import Categories, TypedRows
from trialbook.data.selection import choose_features
from trialbook.data.split import Folds, Split, make_folds, split_table, subsample
from trialbook.data.table import Column, LeftOut, Table
from trialbook.data.weights import without_weightless_rows
from trialbook.errors import InputError, Notice
from trialbook.families.parameters import Params
from trialbook.families.registry import BASELINE
from trialbook.features.encoder import Supervision
from trialbook.features.text import text_helps
from trialbook.fitting.final_fit import FinalFit, FinalFitJob
from trialbook.fitting.job_context import JobContext
from trialbook.fitting.precedent import FRESH_START, Precedent
from trialbook.io.cells import rows_named
from trialbook.models.profile import Profile
from trialbook.problems.interface import TABLE, Problem
from trialbook.settings import Settings
from trialbook.tasks.registry import load_table, task_of
from trialbook.tasks.task import Task

PROTECTED = "it is protected"

_FLAGS_OF_COLUMNS = ("group", "time", "id", "weight", "event", "treatment")
_TEXT_ROWS = 3000  # on which a text column is judged
_SHORT_TEXT = 300  # characters on average, up to which their runs are counted too


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    split: Split
    task: Task
    settings: Settings  # what the user asked, with columns under their exact names
    warnings: list[Notice]
    ids: np.ndarray | None = None  # (rows,) from --id
    problem: Problem = TABLE
    fold_windows: int | None = None  # the most that a forecast's fold has, where time limits them
    candidates: frozenset[str] = frozenset()  # features that the problem has made, to be screened

    @property
    def is_tested(self) -> bool:
        """Whether any rows are kept for a test. An estimator's `fit` keeps none."""
        return len(self.split.test) > 0

    @cached_property
    def all_rows(self) -> np.ndarray:
        """The rows that a model learns from once it has been scored."""
        used = np.concatenate([self.split.train, self.split.test])
        is_unused = np.ones(len(self.table), bool)  # as a gap leaves some
        is_unused[used] = False
        return np.concatenate([used, np.flatnonzero(is_unused)])

    @property
    def absent_families(self) -> tuple[str, ...]:
        """Those that a comparison leaves out, as unfit for these rows."""
        return ()

    @property
    def baseline(self) -> tuple[str, Params]:
        """The family and the parameters of what a model must beat."""
        return BASELINE, self.task.baseline_params

    @property
    def has_constant_baseline(self) -> bool:
        return self.baseline[0] == BASELINE

    @cached_property
    def baseline_fit(self) -> FinalFit:
        job = FinalFitJob(*self.baseline, curves=False)
        context = replace(self.job_context(False), max_columns=None, candidates=frozenset())
        return job(context, threading.Event())

    @property
    def suited_settings(self) -> Mapping[str, Sequence[Params]]:
        """Settings that suit its problem, by family. They are tried first."""
        return {}

    @property
    def worked_out(self) -> dict[str, Any]:
        """What its problem needs of a run to repeat it, in JSON's terms: see `Precedent`."""
        return {}

    @property
    def bound_features(self) -> dict[str, list[str]]:
        """For each column of --monotone, the features that rise with it."""
        return {name: [name] for name in self.settings.monotone}

    @property
    def monotone(self) -> dict[str, int]:
        """The option, by feature."""
        return {
            feature: direction
            for name, direction in self.settings.monotone.items()
            for feature in self.bound_features[name]
        }

    def job_context(self, with_folds: bool = True) -> JobContext:
        """Columns are chosen on the folds, so --max-columns always has them."""
        settings = self.settings
        folds = self.folds if with_folds or settings.max_columns else Folds([], 0)
        return JobContext(
            self.table,
            self.split,
            self.task,
            folds,
            self.all_rows,
            settings.seed,
            settings.device,
            settings.time,
            monotone=self.monotone,
            max_columns=settings.max_columns,
            candidates=self.candidates,
        )

    def with_split(self, split: Split) -> Dataset:
        """Give the dataset under another split, with the columns that its own split left out."""
        table = self.table
        if self.split.plan.left_out:
            reserved = _reserved_by_flags(self.settings, table)
            table = _with_features(table, split.train, reserved, self.task, self.settings)
        return replace(self, table=table, split=split)

    @property
    def suspected_leaks(self) -> list[str]:
        columns = [notice.column for notice in self.warnings if notice.code == "target_leak"]
        used = {column.name for column in self.table.features}
        return [name for name in dict.fromkeys(columns) if name in used]

    @cached_property
    def folds(self) -> Folds:
        settings = self.settings
        stratify = self.settings.stratify and self.task.stratifies
        return make_folds(
            self.task.strata(self.table.labels), self.split, settings.folds, settings.seed, stratify
        )

    @cached_property
    def profile(self) -> Profile:
        return Profile.of(self.table, self.split.train)


def prepare_dataset(source: Any, settings: Settings, precedent: Precedent = FRESH_START) -> Dataset:
    return dataset_of(read(source, precedent.for_reading(settings)), settings, precedent)


def dataset_of(table: Table, settings: Settings, precedent: Precedent) -> Dataset:
    task = task_of(table, _with_positive(settings, precedent.positive, table))
    settings = _with_exact_names(settings, table)
    reserved = _reserved_by_flags(settings, table)
    table = table.without_columns(reserved, LeftOut.RESERVED)  # which the probe must not see
    own_rows = np.arange(len(table))
    if settings.test_data is not None:
        table = _with_features(table, own_rows, reserved, task, settings)
        table = with_test_rows(
            settings.test_data, table, table.reading, task.match_target, settings.weight
        )
    ids = None if settings.id is None else identifiers(table, settings.id)
    if settings.weight is not None:
        table = replace(table, weights=row_weights(table, settings.weight))

    plain = task.with_plain_labels(table)
    split_by = partial(
        split_table,
        plain,
        settings.test_size,
        settings.seed,
        settings.stratify and task.stratifies,
        given_from=None if settings.test_data is None else len(own_rows),
        strata=task.strata(table.labels),
        ids=ids,
    )
    plan = plan_split(
        plain, own_rows, settings, split_by, precedent.split_plan, precedent.has_new_rows
    )
    split = split_by(plan)
    if precedent.test_rows is not None and precedent.digest in (None, table.digest):
        split = _with_test_rows(split, precedent.test_rows, table, task)
    table = _with_features(table, split.train, plan.left_out | reserved, task, settings)
    if precedent.features is not None and precedent.digest in (None, table.digest):
        table = _without_further_features(table, precedent.features)
    table = _with_time_marked(table, plan.clock)

    test_data = settings.test_data
    if isinstance(test_data, str | os.PathLike):
        test_data = identify(test_data)[1] or test_data  # absolute, and with no password
    settings = replace(
        settings,
        reading=table.reading,
        plot_features=tuple(_plotted(table, name) for name in settings.plot_features),
        by=tuple(find_column(table, name, "--by").name for name in settings.by),
        test_data=test_data,
    )
    warnings = task.check(table, split) if len(split.test) else []
    return Dataset(table, split, task, settings, [*table.warnings, *warnings], ids)


def _reserved_by_flags(settings: Settings, table: Table) -> dict[str, str]:
    flags = [flag for flag in _FLAGS_OF_COLUMNS if settings[flag] is not None]
    reserved = {settings[flag]: f"it is the --{flag} column" for flag in flags}
    protected = dict.fromkeys(settings.protected, PROTECTED)
    for column in table.columns:  # a derived column comes after those that it reads
        if any(part.name in protected for part in column.inputs):
            protected.setdefault(column.name, "it is made of a protected column")
    return reserved | protected


def _without_further_features(table: Table, features: tuple[str, ...]) -> Table:
    """A stored run or study keeps its columns, so that its scores stay comparable."""
    further = [column.name for column in table.features if column.name not in features]
    why = dict.fromkeys(further, "the stored run did not use it")
    return table.without_columns(why, LeftOut.RESERVED)


def _with_positive(settings: Settings, earlier: str | None, table: Table) -> Settings:
    """Keep an earlier run's positive class, since which class is the rarer may have changed."""
    if settings.positive is None and len(table.classes) == 2 and earlier in table.classes:
        return replace(settings, positive=earlier)
    return settings


def _with_test_rows(split: Split, stored: pd.Series, table: Table, task: Task) -> Split:
    """Today's rules may draw other rows than a run did, as when they leave some out."""
    is_test = np.isin(table.row_numbers, stored.index)
    is_as_drawn = is_test[split.test].all() and not is_test[split.train].any()
    # In another file, as one with a title above it, the numbers stand for other rows.
    labels = stored.loc[table.row_numbers[is_test]].to_numpy()
    if is_as_drawn or not np.array_equal(labels, task.own_labels(table.labels[is_test])):
        return split
    rows = np.concatenate([split.train, split.test])
    train = rows[~is_test[rows]]
    test = rows[is_test[rows]]
    description = f"{len(train):,} training rows and {len(test):,} test rows (as in the first run)"
    return replace(split, train=train, test=test, description=description)


def _with_exact_names(settings: Settings, table: Table) -> Settings:
    exact: dict[str, Any] = {
        flag: find_column(table, settings[flag], f"--{flag}").name
        for flag in _FLAGS_OF_COLUMNS
        if settings[flag] is not None
    }
    protected = [find_column(table, name, "--protected").name for name in settings.protected]
    if exact.get("time") in protected:
        raise InputError(
            f"{exact['time']!r} is protected, and a model learns from its --time column. Name "
            "another column in one of them."
        )
    return replace(settings, **exact, protected=tuple(dict.fromkeys(protected)))


def _with_time_marked(table: Table, names: tuple[str, ...]) -> Table:
    if not names:
        return table
    columns = [
        replace(column, is_time=True) if column.name in names else column
        for column in table.columns
    ]
    return replace(table, columns=tuple(columns))


def read(source: Any, settings: Settings, is_whole: bool = True) -> Table:
    """Read a table, or take one that `load_table` has read."""
    if not isinstance(source, Table):
        return load_table(
            source,
            target=settings.target,
            features=settings.features,
            drop=settings.drop,
            options=settings.reading,
            task=settings.task,
            weight=settings.weight,
            derive=settings.derive,
            is_whole=is_whole,
        )
    other_target = settings.target not in (None, source.target)
    other_task = settings.task not in (None, source.task)
    of_columns = settings.features or settings.drop or settings.reading.kind or settings.derive
    if other_target or other_task or of_columns:
        raise InputError(
            "This table is already loaded. Give target, task, features, drop, kind and derive to "
            "load_table."
        )
    if settings.weight is not None:
        weight = find_column(source, settings.weight, "--weight")
        source = without_weightless_rows(source, weight.name)
    if settings.test_data is None:
        return source
    # Options of reading can still apply to the test table.
    options = vars(settings.reading).items()
    given = {name: value for name, value in options if value not in (None, (), {})}
    return replace(source, reading=replace(source.reading, **given))


def row_weights(table: Table, name: str) -> np.ndarray:
    values = table.rows[name]
    if isinstance(values, Categories) or values.dtype.kind != "f":
        raise InputError(f"--weight {name!r} does not hold numbers. Name a column that does.")
    bad = ~(values >= 0)
    if bad.any():
        raise InputError(
            f"--weight {name!r} is empty or negative in {rows_named(table.row_numbers[bad])}. Give "
            "every row a weight of 0 or more."
        )
    if not values.any():
        raise InputError(f"--weight {name!r} is 0 in every row. Name another column.")
    return values / values.max()


def _with_features(
    table: Table, rows: np.ndarray, reserved: dict[str, str], task: Task, settings: Settings
) -> Table:
    sample = subsample(rows, _TEXT_ROWS)

    def helps(column: Column) -> bool:
        target = task.fit_target(table.labels[sample], "standard")
        supervision = Supervision(lambda: target.supervision(table.labels[sample]))
        texts = table.frame[[column.name]].take(sample)
        texts[column.name] = texts[column.name].cat.remove_unused_categories()
        short = texts[column.name].cat.categories.str.len().to_numpy().mean() < _SHORT_TEXT
        return text_helps(TypedRows.of(texts), replace(column, char_ngrams=short), supervision)

    with suppress(InputError):  # of a table with nothing but text, any text is worth a try
        return choose_features(table, rows, reserved, helps, settings.time)
    return choose_features(table, rows, reserved, time=settings.time)


def _plotted(table: Table, name: str) -> str:
    column = find_column(table, name, "--plot-features")
    if not column.used or column.kind == "text":
        why = f"the model does not use ({column.left_out})" if column.left_out else "is free text"
        raise InputError(f"--plot-features names {column.name!r}, which {why}. Name a feature.")
    return column.name
