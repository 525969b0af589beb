"""The plane of two features: where rows lie on it, and what a model answers across it."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from trialbook.data.extremes import ordinary_ranges, quantiles
from trialbook.data.levels import MISSING_LEVEL
from trialbook.data.rows import Categories, TypedRows, as_floats, from_days
from trialbook.data.split import Split, subsample
from trialbook.data.table import Column, Table
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.sampling import affordable_rows

_MOST_LEVELS = 16
_MOST_WHOLE_NUMBERS = 25  # which each get a cell
_GRID_ROWS = 3600
_GRID_SECONDS = 0.25
_FEWEST_STEPS = 8
_MOST_STEPS = 120
_TYPICAL_ROWS = 5000
_ROWS_A_CELL = 25  # over which a cell's mean is taken
_PAIRS_TRIED = 8
_LARGEST_DRAWN = 1e37  # matplotlib overflows beyond single precision
_LARGEST_FITTED = 1e150  # whose square is still finite


@dataclass(frozen=True, eq=False)
class Axis:
    """A number lies at its value, a date at its days since 1970, and a level at its position."""

    name: str
    places: np.ndarray  # of each of the table's rows; NaN for a row that has none
    low: float
    high: float
    levels: tuple[str, ...] = ()
    is_date: bool = False
    discrete: bool = False  # levels, or a few whole numbers: each has a cell of width 1

    @property
    def cells(self) -> int:
        """The number of its cells, which is 0 for a continuous axis."""
        return round(self.high - self.low) if self.discrete else 0

    def steps(self, count: int) -> np.ndarray:
        """Give the centres of `count` equal cells, or of a discrete axis's own."""
        count = self.cells or count
        return self.low + (np.arange(count) + 0.5) / count * (self.high - self.low)

    def exceeds(self, rows: np.ndarray) -> bool:
        """Tell whether any of the rows lies beyond its ends."""
        return bool(np.any((self.places[rows] < self.low) | (self.places[rows] > self.high)))

    def terms(self, places: np.ndarray) -> np.ndarray:
        """Give (rows, terms) for a regression: one-hot levels, or the share of the way along."""
        if self.levels:
            return np.eye(len(self.levels))[places.round().astype(int)]
        return ((places - self.low) / (self.high - self.low)).clip(0, 1)[:, None]

    def values(self, places: np.ndarray) -> Any:
        """Make the column, typed as in `Table.rows`, that has its rows at those places."""
        if self.levels:
            known = [level for level in self.levels if level != MISSING_LEVEL]
            codes = places.round().astype(int)
            return Categories(np.where(codes < len(known), codes, -1), known)
        return from_days(places) if self.is_date else places


@dataclass(frozen=True, eq=False)
class Plane:
    """With a single feature, `y` is the rows' true label, which the model never sees."""

    x: Axis
    y: Axis
    features: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, split: Split, features: Sequence[str] | None = None) -> Plane:
        """Span the named features, or else the two that tell most."""
        if not features:
            ranking = rank_features(table, split)
            features = in_file_order(table, ranking.pairs[0] if ranking.pairs else ranking.plotted)
        features = tuple(dict.fromkeys(features))
        axes = [_axis(table.frame[name], split.train) for name in features]
        if len(axes) == 1 and table.classes:
            axes.append(_of_levels(f"true {table.target}", table.labels * 1.0, table.classes))
        elif len(axes) == 1:
            axes.append(_axis(pd.Series(table.labels, name=table.target), split.train))
        return cls(axes[0], axes[1], features)

    @property
    def is_cells(self) -> bool:
        return self.x.discrete and self.y.discrete and len(self.features) == 2

    def placed(self, rows: np.ndarray) -> np.ndarray:
        """Tell which of the rows have a place on both axes."""
        return ~np.isnan(self.x.places[rows] + self.y.places[rows])

    def surface(
        self,
        outputs: Callable[[TypedRows], np.ndarray],
        columns: Sequence[Column],
        table: Table,
        split: Split,
        rows: int,
    ) -> np.ndarray:
        """Give the outputs on about `rows` rows that cover the plane: (y steps, x steps, outputs).

        The other numbers follow the axes by a linear fit, and the other categories and texts stay
        as they are in a typical row, so that a linear model's boundary is one line. A plane of
        cells has few points, so there each is the mean over the nearest training rows.
        """
        cells = self.x.cells or self.y.cells
        count = rows // cells if cells else math.isqrt(rows)
        count = int(np.clip(count, _FEWEST_STEPS, _MOST_STEPS))
        x, y = np.meshgrid(self.x.steps(count), self.y.steps(count))
        training = subsample(split.train, _TYPICAL_ROWS)
        if self.placed(training).any():
            training = training[self.placed(training)]
        axes = [self.x, self.y][: len(self.features)]
        points = [x.ravel(), y.ravel()][: len(axes)]
        known = np.hstack([axis.terms(np.nan_to_num(axis.places[training])) for axis in axes])
        wanted = np.hstack([axis.terms(places) for axis, places in zip(axes, points, strict=True)])
        names = [column.name for column in columns]
        others = [column for column in columns if column.name not in self.features]
        if self.is_cells:
            repeats = min(_ROWS_A_CELL, len(training))
            _, nearest = KDTree(known).query(wanted, list(range(1, repeats + 1)))
            grid = table.rows.take(training[nearest].ravel(), names)
        else:
            repeats = 1
            grid = table.rows.take(_typical_rows(table, others, training, axes, points), names)
            grid.columns |= _following(table, others, training, known, wanted)
        for axis, places in zip(axes, points, strict=True):
            grid.columns[axis.name] = axis.values(places.repeat(repeats))
        return outputs(grid).reshape(*x.shape, repeats, -1).mean(axis=2)


def in_file_order(table: Table, names: Collection[str]) -> tuple[str, ...]:
    """Order names as the file does, so that two features always lie the same way round."""
    return tuple(name for name in table.frame if name in names)


def plane_for(evaluated: EvaluatedModel) -> Plane | None:
    """Choose the plane of --plot-features, or else the most telling one on which the model gives
    more than one answer. A table of nothing but text has none."""
    table = evaluated.table
    split = evaluated.split
    named = evaluated.dataset.settings.plot_features
    if named:
        return Plane.of(table, split, named)
    ranking = rank_features(table, split)
    if not ranking.plotted:
        return None
    read = {column.name for column in evaluated.model.columns}
    pairs = [pair for pair in ranking.pairs if read.issuperset(pair)]
    if not np.ptp(evaluated.test.predicted):
        pairs = []
    for pair in pairs[:_PAIRS_TRIED]:
        plane = Plane.of(table, split, in_file_order(table, pair))
        outputs = surface(evaluated, plane)
        if np.ptp(evaluated.model.decision.labels(outputs.reshape(-1, outputs.shape[2]))):
            return plane
    return Plane.of(table, split)


_SURFACES: WeakKeyDictionary[EvaluatedModel, dict[tuple[str, ...], np.ndarray]] = (
    WeakKeyDictionary()
)


def surface(evaluated: EvaluatedModel, plane: Plane) -> np.ndarray:
    """Give the model's outputs across the plane. They are worked out once."""
    known = _SURFACES.setdefault(evaluated, {})
    model = evaluated.model
    if plane.features not in known:
        rows = affordable_rows(evaluated, _GRID_ROWS, _GRID_SECONDS)
        known[plane.features] = plane.surface(
            model.outputs, model.columns, evaluated.table, evaluated.split, rows
        )
    return known[plane.features]


def _typical_rows(
    table: Table,
    columns: Sequence[Column],
    training: np.ndarray,
    axes: Sequence[Axis],
    points: Sequence[np.ndarray],
) -> np.ndarray:
    """Pick for each point the row whose categories are commonest: one for each level of an axis
    that has levels, or else one for the whole plane."""
    codes = [table.rows[column.name].codes for column in columns if column.kind == "category"]

    def most_typical(rows: np.ndarray) -> int:
        company = np.zeros(len(rows))
        for own in codes:
            _, which, counts = np.unique(own[rows], return_inverse=True, return_counts=True)
            company += counts[which]
        return int(rows[company.argmax()])

    chosen = np.full(len(points[0]), most_typical(training))
    for axis, places in zip(axes, points, strict=True):
        for level in range(len(axis.levels)):
            alike = training[axis.places[training] == level]
            if len(alike):
                chosen[places.round() == level] = most_typical(alike)
    return chosen


def _following(
    table: Table,
    columns: Sequence[Column],
    training: np.ndarray,
    known: np.ndarray,
    wanted: np.ndarray,
) -> dict[str, np.ndarray]:
    """Fit numbers and dates to the axes. `known` and `wanted` are the terms of the training rows
    and of the grid."""
    numbers = [column for column in columns if column.kind in ("number", "date")]
    if not numbers:
        return {}
    values = np.array([as_floats(table.rows[column.name][training]) for column in numbers])
    values = values.clip(-_LARGEST_FITTED, _LARGEST_FITTED)
    ordered = np.sort(values)
    low, high = np.array(ordinary_ranges(ordered))[..., None]
    values = np.where(np.isnan(values), quantiles(ordered, [0.5]), values.clip(low, high))
    centre = known.mean(axis=0)
    means = values.mean(axis=1, keepdims=True)
    slopes = np.linalg.lstsq(known - centre, (values - means).T)[0]
    fitted = (((wanted - centre) @ slopes).T + means).clip(low, high)
    return {
        column.name: from_days(own) if column.kind == "date" else own
        for column, own in zip(numbers, fitted, strict=True)
    }


def _axis(values: pd.Series, training: np.ndarray) -> Axis:
    name = str(values.name)
    if isinstance(values.dtype, pd.CategoricalDtype):
        counts = values.take(training).value_counts()
        levels = sorted(set(counts.index[counts > 0][:_MOST_LEVELS]) - {MISSING_LEVEL})
        codes = values.cat.set_categories(levels).cat.codes.to_numpy()
        places = np.where(codes < 0, np.nan, codes)
        if values.isna().any() or not levels:
            places[values.isna().to_numpy()] = len(levels)
            levels.append(MISSING_LEVEL)
        return _of_levels(name, places, tuple(levels))
    is_date = values.dtype.kind == "M"
    places = as_floats(values.to_numpy()).clip(-_LARGEST_DRAWN, _LARGEST_DRAWN)
    known = places[~np.isnan(places)]
    if len(known) and np.ptp(known) < _MOST_WHOLE_NUMBERS and not (known % 1).any():
        low = known.min() - 0.5
        high = known.max() + 0.5
        if high - low >= 1:  # not so for numbers too large to have halves
            return Axis(name, places, low, high, is_date=is_date, discrete=True)
    return Axis(name, places, *_limits(known), is_date=is_date)


def _of_levels(name: str, places: np.ndarray, levels: tuple[str, ...]) -> Axis:
    return Axis(name, places, -0.5, len(levels) - 0.5, levels, discrete=True)


def _limits(values: np.ndarray) -> tuple[float, float]:
    """Give the values' range and a margin, less any outliers that would squash the rest."""
    if not len(values):
        return 0.0, 1.0
    values = values.clip(*ordinary_ranges(np.sort(values)[None]))
    least, low, high, most = np.percentile(values, [0, 1, 99, 100], method="nearest")
    reach = (high - low) / 2 or math.inf
    low = max(least, low - reach)
    high = min(most, high + reach)
    margin = 0.05 * (high - low) or 0.5 * abs(low) or 0.5
    return float(low - margin), float(high + margin)
