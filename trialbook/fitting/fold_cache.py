"""Where fits happen: the table, its folds prepared once, and this process's threads."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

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
from trialbook.runtime.background import SerialExecutor
from trialbook.tasks.task import Task

_OPENMP_CELLS = 100_000  # BLAS and OpenMP threads, which spin while they wait, pay from here
_LARGE_CELLS = 2_000_000  # from here a fit uses threads well, and folds at once cost memory
_COLUMNS_A_TEXT = 30
_KEPT_CELLS = 30_000_000  # of prepared folds, beyond the latest ones
_LONG_ROWS = 20_000  # threads share out rows, so a shorter table must be ten times as large


@dataclass(eq=False)
class FoldCache:
    table: Table
    split: Split
    task: Task
    folds: Folds
    seed: int
    device: str = "cpu"
    between_dates: bool = True  # whether the days between dates are features
    time: str | None = None  # the --time column
    hurried: bool = False  # time is limited
    cores: int = field(default_factory=cpu_count)  # within affinity and container limits

    def __post_init__(self) -> None:
        self._prepared: dict[tuple[Encoding, int | None], dict[int, FoldData]] = {}
        self._pools: dict[str, ThreadpoolController] = {}  # of each family's libraries
        self._executors: list[SerialExecutor] = []

    def for_worker(self) -> "FoldCache":
        """The same table on one core, with no fold prepared yet."""
        return replace(self, cores=1)

    @cached_property
    def shape(self) -> Shape:
        table = self.table
        train = self.split.train
        codes = (table.rows[c.name].codes[train] for c in table.features if c.kind == "category")
        levels = [np.count_nonzero(np.bincount(each[each >= 0])) for each in codes]
        texts = sum(column.ngrams for column in table.features)
        skewed = self.task.suits_logarithm(table.labels[train])
        return Shape(
            len(train),
            len(table.features),
            len(table.classes) or 1,
            len(levels),
            int(max(levels, default=0)),
            texts,
            skewed,
        )

    def columns_for(self, encoding: Encoding) -> tuple[Column, ...]:
        """The features, and the other columns that an encoding reads."""
        columns = self.table.columns
        if encoding.kind == "columns":
            kept = (
                None,
                LeftOut.IDENTIFIER,
                LeftOut.FREE_TEXT,
                LeftOut.CONSTANT,
                LeftOut.EMPTY,
                LeftOut.TOO_MANY_CATEGORIES,
            )
            return tuple(
                c
                for c in columns
                if (c.name in encoding.named and c.reason in kept) or (c.used and c.kind != "text")
            )
        dated = self.between_dates and any(column.kind == "date" for column in self.table.features)
        wanted = (
            c for c in columns if c.used or (dated and c.name == self.time and c.kind == "date")
        )
        return () if encoding.kind == "nothing" else tuple(wanted)

    def prepare(self, rows: Fold, encoding: Encoding) -> FoldData:
        """Prepare the first of `rows` for fitting, and the second in the same way for scoring."""
        (fitted, held) = rows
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

    def check(self, family: Family, params: Params) -> None:
        """Refuse, before any trial, parameters that cannot work on this table."""
        encoding = family.encoding(params)
        rows = subsample(self.split.train, 1000)
        if encoding.degree > 1:
            numbers = numbers_of(
                self.table.rows.take(rows), self.columns_for(encoding), self.between_dates
            )
            check_expansion(self.shape.rows, len(numbers), encoding.degree)
        self.task.fit_target(self.table.labels[self.split.train], encoding.target)
        if type(family).check is not Family.check:
            data = self.prepare((rows, rows[:1]), encoding)
            whole = self.task.fit_target(self.table.labels[self.split.train], encoding.target)
            family.check(params, replace(data, target=whole))

    def fold(self, index: int, encoding: Encoding, most_rows: int | None) -> FoldData:
        """Each fold is prepared once. The latest two sizes of an encoding are kept, and other
        encodings as far as they are small."""
        key = (encoding, most_rows)
        kept = self._prepared[key] = self._prepared.pop(key, {})
        if index not in kept:
            own = [each for each in self._prepared if each[0] == encoding]
            cells = 0
            for other in reversed(list(self._prepared)):
                cells += sum(
                    fold.x.size + fold.held_x.size for fold in self._prepared[other].values()
                ) * (other not in own)
                if other in own[:-2] or (other not in own and cells > _KEPT_CELLS):
                    del self._prepared[other]
            fitted, held = self.folds.rows[index]
            kept[index] = self.prepare((subsample(fitted, most_rows), held), encoding)
        return kept[index]

    def clear(self) -> None:
        """Let go of the prepared folds and the threads."""
        self._prepared = {}
        while self._executors:
            self._executors.pop().close()

    @contextmanager
    def resources(
        self, family: Family, rows: int, folds: bool, seconds: float, stop: threading.Event
    ) -> Iterator[Resources]:
        """What a fit on so many rows may use, alone or as one of several `folds`."""
        device = self.device if family.runs_on_gpu else "cpu"
        if family.name not in self._pools:
            family.check_device(device)
            self._pools[family.name] = ThreadpoolController()
        pools = self._pools[family.name]
        deadline = time.monotonic() + seconds if math.isfinite(seconds) else math.inf
        given = Resources(self.seed, device=device, deadline=deadline, stop=stop)
        cells = rows * (self.shape.columns + _COLUMNS_A_TEXT * self.shape.texts)
        # With many cores, a handful of folds at once would leave most of them idle.
        large_cells = _LARGE_CELLS * min((2 / self.cores) ** 2, 1)
        large = family.large_fits_use_threads and cells >= large_cells * (
            1 if rows >= _LONG_ROWS else 10
        )
        if self.cores > 1 and cells >= family.threaded_cells:
            if folds and not (large or family.threads_within_fit or device != "cpu"):
                self._executors = self._executors or [
                    SerialExecutor() for _ in range(min(self.folds.per_pass, 5))
                ]
                most = self.cores if family.holds_the_gil else None
                given = replace(given, executors=tuple(self._executors[:most]))
                for executor in self._executors:  # OpenMP's limit is each thread's own
                    executor.submit(lambda: pools.limit(limits=1, user_api="openmp"))
            elif cells >= _OPENMP_CELLS or family.threads_within_fit:
                given = replace(given, threads=self.cores)
        with pools.limit(limits=given.threads):
            yield given
