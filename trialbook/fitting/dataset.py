"""What every command begins with: the table, read, split and checked."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trialbook.data.checks.audit import audit
from trialbook.data.loading import find_column, load_table, load_test_rows
from trialbook.data.selection import choose_features
from trialbook.data.split import Folds, Split, make_folds, split_table
from trialbook.data.table import Table
from trialbook.errors import InputError, Notice, choices_for
from trialbook.fitting.fold_cache import FoldCache
from trialbook.settings import Settings


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    split: Split
    settings: Settings  # with columns under their exact names
    positive: int | None  # for two classes
    warnings: list[Notice]

    def fold_cache(self, with_folds: bool = True) -> FoldCache:
        settings, folds = self.settings, Folds([], 0)
        if with_folds:
            labels = self.table.labels
            folds = make_folds(labels, self.split, settings.folds, settings.seed, settings.stratify)
        return FoldCache(self.table, self.split, folds, settings.seed, settings.device)

    def definition(self) -> dict[str, Any]:
        """What a study's trials depend on, in words that a refusal to resume can use."""
        settings = self.settings
        flags = ("test_size", "seed", "folds", "stratify", "group", "time", "metric")
        return {
            "the table's digest": self.table.digest,
            "the target": self.table.target,
            "the list of features": [column.name for column in self.table.features],
            "the split": f"{len(self.split.train)} + {len(self.split.test)} rows",
            "the positive class": None
            if self.positive is None
            else self.table.classes[self.positive],
        } | {f"--{name.replace('_', '-')}": getattr(settings, name) for name in flags}


def prepare_dataset(source: Any, settings: Settings) -> Dataset:
    table = read(source, settings)
    named = {
        flag: find_column(table, name, f"--{flag}").name
        for flag in ("group", "time")
        if (name := getattr(settings, flag)) is not None
    }
    reserved = {name: f"it is the --{flag} column" for flag, name in named.items()}
    group, time, given_from = named.get("group"), named.get("time"), None
    if settings.test_data is not None:
        given_from = len(table)
        table = choose_features(table, np.arange(given_from), reserved)
        table = load_test_rows(settings.test_data, table, settings.reading)
    split = split_table(
        table, settings.test_size, settings.seed, settings.stratify, group, time, given_from
    )
    table = choose_features(table, split.train, reserved)
    plotted = tuple(_plotted(table, name) for name in settings.plot_features)
    test_data = settings.test_data
    if isinstance(test_data, str | os.PathLike):
        test_data = os.path.abspath(test_data)
    settings = replace(
        settings,
        target=table.target,
        group=group,
        time=time,
        plot_features=plotted,
        test_data=test_data,
    )
    warnings = [*table.warnings, *audit(table, split)]
    return Dataset(table, split, settings, _positive(table, settings.positive), warnings)


def read(source: Any, settings: Settings) -> Table:
    if not isinstance(source, Table):
        return load_table(
            source,
            target=settings.target,
            features=settings.features,
            drop=settings.drop,
            options=settings.reading,
        )
    if settings.target not in (None, source.target) or settings.features or settings.drop:
        raise InputError(
            "This table is already loaded. Give target, features and drop to load_table."
        )
    return source


def _plotted(table: Table, name: str) -> str:
    column = find_column(table, name, "--plot-features")
    if not column.used:
        raise InputError(
            f"--plot-features names {column.name!r}, which the model does not use "
            f"({column.left_out}). Name a feature."
        )
    return column.name


def _positive(table: Table, label: str | None) -> int | None:
    classes = table.classes
    if label is None:
        return 1 if len(classes) == 2 else None
    if len(classes) != 2:
        raise InputError(
            f"--positive is for two classes, and {table.target!r} has {len(classes)}. Leave it out."
        )
    matches = [k for k in (0, 1) if classes[k] == label.strip()]
    matches = matches or [
        k for k in (0, 1) if classes[k].strip("'\"").casefold() == label.casefold()
    ]
    if len(matches) != 1:
        raise InputError(f"--positive {label!r} is not a class. {choices_for(label, classes)}")
    return matches[0]
