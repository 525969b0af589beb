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
from trialbook.data.split import Split
from trialbook.data.table import Column, Table
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.sampling import affordable_rows, sample

_MOST_LEVELS = 16
_MOST_WHOLE_NUMBERS = 25
_GRID_ROWS = 6400
_MOST_STEPS = 200
_TYPICAL_ROWS = 5000
_NEIGHBOURS = 15  # training rows that say which category is typical at a point
_ROWS_A_CELL = 25
_PAIRS_TRIED = 8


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
        """0 for a continuous axis."""
        return round(self.high - self.low) if self.discrete else 0

    def steps(self, count: int) -> np.ndarray:
        """The centres of `count` equal cells, or of a discrete axis's own."""
        count = self.cells or count
        return self.low + (np.arange(count) + 0.5) / count * (self.high - self.low)

    def terms(self, places: np.ndarray) -> np.ndarray:
        """(rows, terms) for a regression: one-hot levels, or the share of the way along."""
        if self.levels:
            return np.eye(len(self.levels))[places.round().astype(int)]
        return ((places - self.low) / (self.high - self.low)).clip(0, 1)[:, None]

    def values(self, places: np.ndarray) -> Any:
        """The column, typed as in `Table.frame`, that has its rows at those places."""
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
    def of(cls, table: Table, split: Split, features: Sequence[str] | None = None) -> "Plane":
        """Of the named features, or else of the two that tell most."""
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
        """Which of the rows have a place on both axes."""
        return ~np.isnan(self.x.places[rows] + self.y.places[rows])

    def surface(
        self,
        outputs: Callable[[TypedRows], np.ndarray],
        columns: Sequence[Column],
        table: Table,
        split: Split,
        rows: int,
    ) -> np.ndarray:
        """The outputs on about `rows` rows that cover the plane: (y steps, x steps, outputs).

        The other columns follow the axes. Numbers do so by a linear fit, and the rest as is
        commonest among the nearest training rows. A plane of cells has few points, so there each
        is the mean over those rows themselves.
        """
        cells = self.x.cells or self.y.cells
        count = min(rows // cells if cells else math.isqrt(rows), _MOST_STEPS)
        x, y = np.meshgrid(self.x.steps(max(count, 8)), self.y.steps(max(count, 8)))
        training = sample(split.train, _TYPICAL_ROWS)
        training = training[self.placed(training)] if self.placed(training).any() else training
        axes = list(zip((self.x, self.y), (x.ravel(), y.ravel()), self.features, strict=False))
        known = np.hstack([axis.terms(np.nan_to_num(axis.places[training])) for axis, _, _ in axes])
        wanted = np.hstack([axis.terms(places) for axis, places, _ in axes])
        count = min(
            max(rows // x.size, _ROWS_A_CELL) if self.is_cells else _NEIGHBOURS, len(training)
        )
        nearest = training[KDTree(known).query(wanted, [*range(1, count + 1)])[1]]
        repeats = count if self.is_cells else 1
        names = [column.name for column in columns]
        grid = table.rows.take(nearest[:, :repeats].ravel(), names)
        if not self.is_cells:
            grid.columns |= _typical(
                table,
                [c for c in columns if c.name not in self.features],
                training,
                nearest,
                known,
                wanted,
            )
        grid.columns |= {name: axis.values(places.repeat(repeats)) for axis, places, name in axes}
        return outputs(grid).reshape(*x.shape, repeats, -1).mean(axis=2)


def _typical(
    table: Table,
    columns: Sequence[Column],
    training: np.ndarray,
    nearest: np.ndarray,
    known: np.ndarray,
    wanted: np.ndarray,
) -> dict[str, Any]:
    """`known` and `wanted` are the places of the training rows and of the grid, as terms."""
    found: dict[str, Any] = {}
    for column in (each for each in columns if each.kind == "category"):
        codes = (own := table.rows[column.name]).codes[nearest]
        votes = (codes[:, :, None] == codes[:, None]).sum(axis=2)
        found[column.name] = own[nearest[np.arange(len(nearest)), votes.argmax(axis=1)]]
    if numbers := [each for each in columns if each.kind in ("number", "date")]:
        values = np.array([as_floats(table.rows[each.name][training]) for each in numbers]).clip(
            -1e150, 1e150
        )
        ordered = np.sort(values)
        low, high = (each[:, None] for each in ordinary_ranges(ordered))
        values = np.where(np.isnan(values), quantiles(ordered, [0.5]), values.clip(low, high))
        centre = known.mean(axis=0)
        means = values.mean(axis=1, keepdims=True)
        slopes = np.linalg.lstsq(known - centre, (values - means).T)[0]
        fitted = (((wanted - centre) @ slopes).T + means).clip(low, high)
        found |= {
            c.name: from_days(each) if c.kind == "date" else each
            for c, each in zip(numbers, fitted, strict=True)
        }
    return found


def in_file_order(table: Table, names: Collection[str]) -> tuple[str, ...]:
    """So that the same two features always lie the same way round."""
    return tuple(name for name in table.frame if name in names)


def plane_for(evaluated: EvaluatedModel) -> Plane | None:
    """That of --plot-features; or of the pairs that tell most, the first on which the model gives
    more than one answer. None for a table of nothing but text."""
    table = evaluated.table
    split = evaluated.split
    ranking = rank_features(evaluated.table, evaluated.split)
    if named := evaluated.dataset.settings.plot_features:
        return Plane.of(table, split, named)
    if not ranking.plotted:
        return None
    for pair in ranking.pairs[: _PAIRS_TRIED * bool(np.ptp(evaluated.test.predicted))]:
        plane = Plane.of(table, split, in_file_order(table, pair))
        outputs = surface(evaluated, plane)
        if np.ptp(evaluated.model.decision.labels(outputs.reshape(-1, outputs.shape[2]))):
            return plane
    return Plane.of(table, split)


_SURFACES: WeakKeyDictionary[EvaluatedModel, dict[tuple[str, ...], np.ndarray]] = (
    WeakKeyDictionary()
)


def surface(evaluated: EvaluatedModel, plane: Plane) -> np.ndarray:
    """The model's outputs across the plane."""
    known = _SURFACES.setdefault(evaluated, {})
    model = evaluated.model
    if plane.features not in known:
        rows = affordable_rows(evaluated, _GRID_ROWS, seconds=0.5)
        known[plane.features] = plane.surface(
            model.outputs, model.columns, evaluated.table, evaluated.split, rows
        )
    return known[plane.features]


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
    places = as_floats(values.to_numpy()).clip(-1e37, 1e37)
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
    """The values' range and a margin, less any outliers that would squash the rest."""
    if not len(values):
        return 0.0, 1.0
    values = values.clip(*ordinary_ranges(np.sort(values)[None]))
    least, low, high, most = np.percentile(values, [0, 1, 99, 100], method="nearest")
    reach = (high - low) / 2 or math.inf
    low = max(least, low - reach)
    high = min(most, high + reach)
    margin = 0.05 * (high - low) or 0.5 * abs(low) or 0.5
    return float(low - margin), float(high + margin)
