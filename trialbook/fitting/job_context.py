"""All that a job needs to fit a model: the split table, its prepared folds, and threads."""

import threading
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from joblib import cpu_count

from trialbook.data.split import Fold, Folds, Split, subsample
from trialbook.data.table import Column, LeftOut, Table
from trialbook.errors import InputError
from trialbook.families.family import Family, Shape
from trialbook.families.fold_data import FoldData
from trialbook.families.parameters import Params
from trialbook.families.resources import Resources
from trialbook.features.dates import numbers_of
from trialbook.features.encoder import Encoding, Supervision
from trialbook.features.numbers import check_expansion
from trialbook.features.preparation import Preparation
from trialbook.fitting.column_choice import RANKING_ENCODING, RANKING_ROWS, ColumnChoice
from trialbook.fitting.fold_cache import FoldCache
from trialbook.fitting.monotone import bounds_of
from trialbook.fitting.threads import Threads, fits_at_once
from trialbook.tasks.task import Task

SCORED_TRAINING_ROWS = 4000  # on which a final fit's own score is measured
_MOST_CANDIDATES = 40
_CHECKED_ROWS = 1000
_BY_THE_USER = (LeftOut.DROPPED, LeftOut.NOT_REQUESTED, LeftOut.RESERVED)


@dataclass(eq=False)
class JobContext:
    table: Table
    split: Split
    task: Task
    folds: Folds
    all_rows: np.ndarray  # that a model learns from once it has been scored
    seed: int
    device: str = "cpu"
    time: str | None = None  # the --time column
    monotone: dict[str, int] = field(default_factory=dict)  # as the option gives it
    max_columns: int | None = None
    offsets: tuple[str, ...] = ()  # columns that a model may add to, the likeliest first
    ratio_to: tuple[str, ...] = ()  # columns that trees give a multiple of, likewise
    # Features that a problem has made itself. Of those, a model gets only the ones that pay.
    candidates: frozenset[str] = frozenset()
    # Features that mislead a fit on only the earlier rows, each with the row that it must reach.
    useful_from: dict[str, int] = field(default_factory=dict)
    cores: int = field(default_factory=cpu_count)  # within affinity and container limits

    def __post_init__(self) -> None:
        self._cache = FoldCache()
        self._threads = Threads()
        self._chosen: dict[int | None, tuple[Column, ...]] = {}  # by fold; None for a final fit
        self.bounds = bounds_of(self.table, self.task, self.split.train, self.monotone)

    def for_worker(self) -> JobContext:
        """Give the same table on one core, with no fold prepared yet."""
        return replace(self, cores=1)

    @cached_property
    def shape(self) -> Shape:
        table = self.table
        train = self.split.train
        features = self.features()
        levels = []
        for column in features:
            if column.kind == "category":
                codes = table.rows[column.name].codes[train]
                levels.append(int(np.count_nonzero(np.bincount(codes[codes >= 0]))))
        labels = table.labels[train]
        is_absolute = not (self.offsets or self.ratio_to)  # the labels are learned as they are
        return Shape(
            rows=len(train),
            columns=len(features),
            classes=self.task.fitted_outputs,
            categories=len(levels),
            levels=max(levels, default=0),
            all_levels=sum(levels),
            texts=sum(column.ngrams for column in features),
            skewed=is_absolute and self.task.suits_logarithm(labels),
            many_zeros=is_absolute and self.task.has_many_zeros(labels),
            quantile=self.task.fitted_quantile,
            bound=bool(self.bounds),
            offsets=self.offsets,
            ratio_to=self.ratio_to,
            layers=self.task.mean_layers(labels),
            is_plain=is_absolute and self.task.name == self.task.fitted_as,
            is_timed=self.split.times is not None,
        )

    @property
    def averages_folds(self) -> bool:
        """Whether the mean of the folds' models can stand for a fit on all training rows.

        Forward folds know too little of the present, and folds that each choose their own
        columns would together ask for too many.
        """
        return not (self.folds.forward or self.max_columns)

    def features(self, fold: int | None = None) -> tuple[Column, ...]:
        """Give the columns that a fold's models use, or with no fold, the final ones."""
        if not self.max_columns and len(self.candidates) <= _MOST_CANDIDATES:
            return self.table.features
        if self.max_columns and len(self.bounds) > self.max_columns:
            raise InputError(
                f"--monotone names {len(self.bounds)} columns, and --max-columns keeps only "
                f"{self.max_columns}. Raise it, or bind fewer."
            )
        if fold not in self._chosen:
            fitted = self.split.train if fold is None else self.folds.rows[fold][0]
            choice = ColumnChoice(
                subsample(fitted, RANKING_ROWS),
                self.folds.rows[: self.folds.per_pass],
                self.bounds,
                lambda rows, columns: self.prepare(rows, RANKING_ENCODING, columns),
                self.task.name,
                self.seed,
            )
            columns = self.table.features
            if len(self.candidates) > _MOST_CANDIDATES:
                columns = choice.screen(columns, self.candidates, _MOST_CANDIDATES)
            if self.max_columns:
                columns = choice.choose(columns, self.max_columns)
            self._chosen[fold] = columns
        return self._chosen[fold]

    def prepare(
        self, rows: Fold, encoding: Encoding, features: Sequence[Column] | None = None
    ) -> FoldData:
        """Prepare the first of `rows` for fitting, and the second in the same way for scoring."""
        fitted, held = rows
        table = self.table
        features = self.features() if features is None else features
        too_soon = [name for name, row in self.useful_from.items() if fitted.max() < row]
        columns = self._columns_for(encoding, [c for c in features if c.name not in too_soon])
        encoding = self._with_ratio_shift(encoding, fitted)
        names = [column.name for column in columns]
        weights = table.weights_of(fitted)
        labels = self._labels(fitted, encoding)
        target = self.task.fit_target(labels, encoding.target, weights)
        encoding = replace(
            encoding, layers=target.layers, has_slopes_by_layer=target.has_slopes_by_layer
        )
        preparation, x = Preparation.fit(
            table.rows.take(fitted, names),
            columns,
            encoding,
            Supervision(lambda: target.supervision(labels), weights),
            self.bounds,
        )
        held_labels = self._labels(held, encoding)
        data = FoldData(
            preparation,
            target,
            x,
            target.encode(labels),
            held_x=preparation.transform(table.rows.take(held, names)),
            held_y=target.encode(held_labels),
            weights=weights,
            held_weights=table.weights_of(held),
            training_rows=len(self.split.train),
            classes=tuple(self.task.class_counts(labels)),
            columns=tuple(features),
            quantile=self.task.fitted_quantile,
            directions=self._directions(preparation),
        )
        return data.in_layers(labels, held_labels) if target.layers else data

    def fold(self, index: int, encoding: Encoding, most_rows: int | None) -> FoldData:
        fitted, held = self.folds.rows[index]
        return self._cache.get(
            index,
            encoding,
            most_rows,
            lambda: self.prepare(
                (subsample(fitted, most_rows), held), encoding, self.features(index)
            ),
        )

    def check(self, family: Family, params: Params) -> None:
        """Refuse, before any trial, parameters that cannot work on this table."""
        self.check_bounds(family)
        encoding = family.encoding(params)
        if encoding.anchor not in (None, *self.ratio_to, *self.offsets):
            name = "offset" if encoding.offset else "ratio_to"
            raise InputError(f"{family.name} has no parameter {name!r} here. Leave it out.")
        encoding = self._with_ratio_shift(encoding, self.split.train)
        rows = subsample(self.split.train, _CHECKED_ROWS)
        if encoding.degree > 1:
            columns = self._columns_for(encoding, self.features())
            numbers = numbers_of(self.table.rows.take(rows), columns)
            check_expansion(self.shape.rows, len(numbers), encoding.degree)
        target = self.task.fit_target(self._labels(self.split.train, encoding), encoding.target)
        if type(family).check is not Family.check:
            data = self.prepare((rows, rows[:1]), encoding)
            family.check(params, replace(data, target=target))

    @property
    def scored_rows(self) -> int:
        """How many rows a final fit predicts."""
        return len(self.split.test) + min(len(self.split.train), SCORED_TRAINING_ROWS)

    def check_bounds(self, family: Family) -> None:
        if self.bounds and not family.can_be_bound:
            raise InputError(
                f"{family.name} cannot obey --monotone. Use a boosting, forest or linear family."
            )

    def resources(
        self, family: Family, rows: int, on_folds: bool, seconds: float, stop: threading.Event
    ) -> AbstractContextManager[Resources]:
        """Give what a fit on so many rows may use, alone or as one of the folds."""
        device = self.device if family.runs_on_gpu else "cpu"
        given = Resources(self.seed, device=device, deadline=time.monotonic() + seconds, stop=stop)
        folds = self.folds.per_pass if on_folds else 1
        cells = rows * self.shape.width
        return self._threads.shared_out(given, family, self.cores, rows, cells, folds)

    @property
    def fits_at_once(self) -> int:
        """How many final fits may run side by side."""
        if self.device != "cpu":
            return 1
        return fits_at_once(self.cores, len(self.all_rows) * self.shape.layers * self.shape.width)

    def clear(self) -> None:
        """Let go of the prepared folds and the threads."""
        self._cache.clear()
        self._threads.close()

    def _columns_for(self, encoding: Encoding, features: Sequence[Column]) -> tuple[Column, ...]:
        """Give the features, and the other columns that an encoding reads."""
        if encoding.named and encoding.kind != "columns":
            named = [column for column in self.table.columns if column.name in encoding.named]
            return tuple(replace(column, left_out=None) for column in named)
        used = {column.name for column in features}
        counts_days = any(column.kind == "date" for column in features)

        def is_read(column: Column) -> bool:
            if encoding.kind == "nothing" or column.name == encoding.anchor:
                return column.name == encoding.anchor
            if encoding.kind == "columns":
                is_named = column.name in encoding.named and column.reason not in _BY_THE_USER
                return is_named or (column.name in used and column.kind != "text")
            if encoding.kind == "plain" and column.kind == "text":
                return False
            is_time = column.name == self.time and column.kind == "date" and not column.used
            return column.name in used or (is_time and counts_days and not self.max_columns)

        return tuple(filter(is_read, self.table.columns))

    def _labels(self, rows: np.ndarray, encoding: Encoding) -> np.ndarray:
        anchors = self.table.rows.take(rows, filter(None, [encoding.anchor]))
        return encoding.relative(self.table.labels[rows], anchors)

    def _with_ratio_shift(self, encoding: Encoding, rows: np.ndarray) -> Encoding:
        """Half the column's mean is added to it, lest the smallest values make huge ratios."""
        if not encoding.ratio_to:
            return encoding
        mean = float(np.fmax(self.table.rows[encoding.ratio_to][rows], 0).mean())
        return replace(encoding, ratio_shift=mean / 2 or 1.0)

    def _directions(self, preparation: Preparation) -> np.ndarray | None:
        if not self.bounds:
            return None
        sign = self.task.margin_sign
        sources = [next(iter(feature.columns), "") for feature in preparation.features]
        bounds = [self.bounds.get(name) for name in sources]
        return np.array([sign * bound.direction if bound else 0 for bound in bounds])
