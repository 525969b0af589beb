"""All that a job needs to fit a model: the split table, its prepared folds, and threads."""

import threading
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from joblib import cpu_count

from trialbook.data.split import Fold, Folds, Split, subsample
from trialbook.data.table import Column, LeftOut, Table
from trialbook.families.family import Family, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params
from trialbook.families.resources import Resources
from trialbook.features.dates import numbers_of
from trialbook.features.encoder import Encoding, Supervision
from trialbook.features.numbers import check_expansion
from trialbook.features.preparation import Preparation
from trialbook.fitting.fold_cache import FoldCache
from trialbook.fitting.threads import Threads
from trialbook.tasks.task import Task

SCORED_TRAINING_ROWS = 4000  # on which a final fit's own score is measured
_CHECKED_ROWS = 1000
_BY_THE_USER = (LeftOut.DROPPED, LeftOut.NOT_REQUESTED, LeftOut.RESERVED)


@dataclass(eq=False)
class JobContext:
    table: Table
    split: Split
    task: Task
    folds: Folds
    seed: int
    device: str = "cpu"
    between_dates: bool = True  # whether the days between dates are features
    time: str | None = None  # the --time column
    further_fits: int = 0  # how often the chosen model is fitted again, as for --refit
    cores: int = field(default_factory=cpu_count)  # within affinity and container limits

    def __post_init__(self) -> None:
        self._cache = FoldCache()
        self._threads = Threads()

    def for_worker(self) -> "JobContext":
        """Give the same table on one core, with no fold prepared yet."""
        return replace(self, cores=1)

    @cached_property
    def shape(self) -> Shape:
        table = self.table
        train = self.split.train
        levels = []
        for column in table.features:
            if column.kind == "category":
                codes = table.rows[column.name].codes[train]
                levels.append(int(np.count_nonzero(np.bincount(codes[codes >= 0]))))
        return Shape(
            rows=len(train),
            columns=len(table.features),
            classes=len(table.classes) or 1,
            categories=len(levels),
            levels=max(levels, default=0),
            texts=sum(column.ngrams for column in table.features),
            skewed=self.task.suits_logarithm(table.labels[train]),
        )

    @property
    def averages_folds(self) -> bool:
        """Whether the mean of the folds' models can stand for a fit on all training rows."""
        return not self.folds.forward

    @property
    def scored_rows(self) -> int:
        """How many rows a final fit predicts."""
        return len(self.split.test) + min(len(self.split.train), SCORED_TRAINING_ROWS)

    def columns_for(self, encoding: Encoding) -> tuple[Column, ...]:
        """Give the features, and the other columns that an encoding reads."""
        if encoding.kind == "nothing":
            return ()
        has_dates = any(column.kind == "date" for column in self.table.features)

        def is_read(column: Column) -> bool:
            if encoding.kind == "columns":
                is_named = column.name in encoding.named and column.reason not in _BY_THE_USER
                return is_named or (column.used and column.kind != "text")
            is_time = column.name == self.time and column.kind == "date"
            return column.used or (is_time and has_dates and self.between_dates)

        return tuple(filter(is_read, self.table.columns))

    def prepare(self, rows: Fold, encoding: Encoding) -> FoldData:
        """Prepare the first of `rows` for fitting, and the second in the same way for scoring."""
        fitted, held = rows
        table = self.table
        columns = self.columns_for(encoding)
        names = [column.name for column in columns]
        weights = table.weights_of(fitted)
        target = self.task.fit_target(table.labels[fitted], encoding.target, weights)
        y = target.encode(table.labels[fitted])
        supervision = Supervision(lambda: target.as_outputs(y), weights)
        preparation, x = Preparation.fit(
            table.rows.take(fitted, names), columns, encoding, supervision, self.between_dates
        )
        seen = np.unique(table.labels[fitted]) if table.classes else ()
        return FoldData(
            preparation,
            target,
            x,
            y,
            preparation.transform(table.rows.take(held, names)),
            target.encode(table.labels[held]),
            weights,
            table.weights_of(held),
            len(self.split.train),
            tuple(table.classes[k] for k in seen),
            table.features,
        )

    def fold(self, index: int, encoding: Encoding, most_rows: int | None) -> FoldData:
        fitted, held = self.folds.rows[index]
        return self._cache.get(
            index,
            encoding,
            most_rows,
            lambda: self.prepare((subsample(fitted, most_rows), held), encoding),
        )

    def check(self, family: Family, params: Params) -> None:
        """Refuse, before any trial, parameters that cannot work on this table."""
        encoding = family.encoding(params)
        rows = subsample(self.split.train, _CHECKED_ROWS)
        if encoding.degree > 1:
            columns = self.columns_for(encoding)
            numbers = numbers_of(self.table.rows.take(rows), columns, self.between_dates)
            check_expansion(self.shape.rows, len(numbers), encoding.degree)
        target = self.task.fit_target(self.table.labels[self.split.train], encoding.target)
        if type(family).check is not Family.check:
            data = self.prepare((rows, rows[:1]), encoding)
            family.check(params, replace(data, target=target))

    def resources(
        self, family: Family, rows: int, on_folds: bool, seconds: float, stop: threading.Event
    ) -> AbstractContextManager[Resources]:
        """Give what a fit on so many rows may use, alone or as one of the folds."""
        device = self.device if family.runs_on_gpu else "cpu"
        given = Resources(self.seed, device=device, deadline=time.monotonic() + seconds, stop=stop)
        folds = self.folds.per_pass if on_folds else 1
        cells = rows * self.shape.width
        return self._threads.shared_out(given, family, self.cores, rows, cells, folds)

    def clear(self) -> None:
        """Let go of the prepared folds and the threads."""
        self._cache.clear()
        self._threads.close()
