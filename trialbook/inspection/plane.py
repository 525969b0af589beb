"""The plane of two features: where rows lie on it, and what a model answers across it."""

import math
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.sampling import affordable_rows, sample

MISSING_LEVEL = "(missing)"

_MOST_LEVELS, _MOST_WHOLE_NUMBERS = 16, 25
_GRID_ROWS = 6400
_MOST_STEPS = 200
_TYPICAL_ROWS = 5000
# More numbers than this, all held still, would outvote the two that move: one class everywhere.
_MOST_HELD = 8
_EPOCH, _DAY = pd.Timestamp(0), pd.Timedelta(days=1)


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
            return pd.Categorical.from_codes(np.where(codes < len(known), codes, -1), known)
        return (places * 86_400).astype("datetime64[s]") if self.is_date else places


@dataclass(frozen=True, eq=False)
class Plane:
    """With a single feature, `y` is the rows' true class, which the model never sees."""

    x: Axis
    y: Axis
    features: tuple[str, ...]
    followers: tuple[str, ...] = ()  # the other number columns, if they move with these two

    @classmethod
    def of(cls, table: Table, split: Split, features: tuple[str, ...] | None = None) -> "Plane":
        """Of the named features, or else of the two most telling."""
        if not features:
            telling = rank_features(table, split)
            features = telling.pairs[0] if telling.pairs else tuple(telling.features)
            # File order, so that the same two features always lie the same way round.
            features = tuple(name for name in table.frame if name in features)
        features = tuple(dict.fromkeys(features))
        axes = [_axis(table.frame[name], split.train) for name in features]
        if len(axes) == 1:
            axes.append(_of_levels(f"true {table.target}", table.labels * 1.0, table.classes))
        others = [c.name for c in table.features if c.kind == "number" and c.name not in features]
        return cls(axes[0], axes[1], features, tuple(others) if len(others) > _MOST_HELD else ())

    def placed(self, rows: np.ndarray) -> np.ndarray:
        """Which of the rows have a place on both axes."""
        return ~np.isnan(self.x.places[rows] + self.y.places[rows])

    def grid(self, table: Table, split: Split, rows: int) -> tuple[pd.DataFrame, tuple[int, int]]:
        """About `rows` rows that cover the plane, a line of x at a time, and their (y, x) shape.

        Every other feature is held at its median or commonest value in the training rows, but
        for the followers.
        """
        cells = self.x.cells or self.y.cells
        count = min(rows // cells if cells else math.isqrt(rows), _MOST_STEPS)
        x, y = np.meshgrid(self.x.steps(max(count, 8)), self.y.steps(max(count, 8)))
        training = sample(split.train, _TYPICAL_ROWS)
        columns = {c.name: _typical(table.frame[c.name].take(training)) for c in table.features}
        frame = pd.DataFrame(columns).take(np.zeros(x.size, int)).reset_index(drop=True)
        for name, axis, places in zip(self.features, (self.x, self.y), (x, y), strict=False):
            frame[name] = axis.values(places.ravel())
        if self.followers and (training := training[self.placed(training)]).size:
            known = table.frame[list(self.followers)].take(training).clip(-1e37, 1e37)
            frame[list(self.followers)] = self._follow(known, training, x.ravel(), y.ravel())
        return frame, (x.shape[0], x.shape[1])

    def _follow(self, known: pd.DataFrame, rows: np.ndarray, *places: np.ndarray) -> np.ndarray:
        """Each column's least-squares line on the plane's features, kept within its range."""
        axes = (self.x, self.y)[: len(self.features)]
        fitted_at = np.hstack([axis.terms(axis.places[rows]) for axis in axes])
        wanted_at = np.hstack([axis.terms(at) for axis, at in zip(axes, places, strict=False)])
        values = known.fillna(known.median().fillna(0)).to_numpy()
        line = LinearRegression().fit(fitted_at, values)
        return line.predict(wanted_at).clip(values.min(axis=0), values.max(axis=0))


_SURFACES: WeakKeyDictionary[EvaluatedModel, dict[tuple[str, ...], np.ndarray]] = (
    WeakKeyDictionary()
)


def surface(evaluated: EvaluatedModel, plane: Plane) -> np.ndarray:
    """The model's probabilities across the plane: (y steps, x steps, classes)."""
    known = _SURFACES.setdefault(evaluated, {})
    if plane.features not in known:
        rows = affordable_rows(evaluated, _GRID_ROWS, seconds=1)
        frame, shape = plane.grid(evaluated.table, evaluated.split, rows)
        known[plane.features] = evaluated.model.probabilities(frame).reshape(*shape, -1)
    return known[plane.features]


def _typical(values: pd.Series) -> pd.Series:
    """One row: the median, or the commonest category. Missing only if all are."""
    known = values.dropna()
    if known.empty:
        return values.iloc[:1].reset_index(drop=True)
    is_category = isinstance(values.dtype, pd.CategoricalDtype)
    return pd.Series([known.mode().iloc[0] if is_category else known.median()], dtype=values.dtype)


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
    places = ((values - _EPOCH) / _DAY if is_date else values).to_numpy(float, na_value=np.nan)
    places = places.clip(-1e37, 1e37)
    known = places[~np.isnan(places)]
    if len(known) and np.ptp(known) < _MOST_WHOLE_NUMBERS and not (known % 1).any():
        low, high = known.min() - 0.5, known.max() + 0.5
        if high - low >= 1:  # not so for numbers too large to have halves
            return Axis(name, places, low, high, is_date=is_date, discrete=True)
    return Axis(name, places, *_limits(known), is_date=is_date)


def _of_levels(name: str, places: np.ndarray, levels: tuple[str, ...]) -> Axis:
    return Axis(name, places, -0.5, len(levels) - 0.5, levels, discrete=True)


def _limits(values: np.ndarray) -> tuple[float, float]:
    """The values' range and a margin, less any outliers that would squash the rest."""
    if not len(values):
        return 0.0, 1.0
    least, low, high, most = np.percentile(values, [0, 1, 99, 100], method="nearest")
    reach = (high - low) / 2 or math.inf
    low, high = max(least, low - reach), min(most, high + reach)
    margin = 0.05 * (high - low) or 0.5 * abs(low) or 0.5
    return float(low - margin), float(high + margin)
