"""A quick model that measures how much a row gains from related rows in training.

Rows belong to *units*: a row alone, its copies, its group or its stretch of time. A few extremely
randomised trees are each fitted on two thirds of the units, and a row is predicted by the trees
that saw none of its unit. The probe decides the kind of split, and nothing else.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.tree import ExtraTreeRegressor

from trialbook.data.split import subsample
from trialbook.data.table import Table

FEWEST_ROWS = 30  # below this, the probe could show nothing
SAMPLE_ROWS = 2400  # with 18 trees, one measurement takes about 0.1 s
_PARTS = 3
_REPEATS = 6
_MOST_COLUMNS = 30
LEAF_ROWS_IN_TIME = 5  # with smaller leaves, neighbours in time would share the trees' own noise
_MOST_OUTPUTS = 6  # more classes are projected onto so many random directions
_MOST_ROWS_OF_A_UNIT = 120
USUAL_TEST_SHARE = 0.3
_EVIDENCE = 3  # standard errors, since several kinds of unit are tried
_LEAST_RISE = 0.03  # of the loss
_LEAST_RISE_OF_VARIANCE = 0.002  # so that a nearly perfect score is not split over a trifle
_MICROSECONDS_AN_HOUR = 3600e6


@dataclass(frozen=True)
class Inflation:
    """How far the loss rises when related rows are kept out of training."""

    loss: float  # under a random split, as a share of the target's variance
    rise: float
    error: float  # the standard error of the rise
    half_interval: float  # of the loss, on a usual share of test rows

    @property
    def share(self) -> float:
        return self.rise / max(self.loss, 1e-12)

    @property
    def certainty(self) -> float:
        """The rise in standard errors."""
        return self.rise / max(self.error, 1e-12)

    @property
    def is_sizeable(self) -> bool:
        """The rise would use up a good part of the score's interval."""
        least = max(_LEAST_RISE * self.loss, _LEAST_RISE_OF_VARIANCE, self.half_interval / 2)
        return self.rise > least

    @property
    def matters(self) -> bool:
        return self.is_sizeable and self.certainty > _EVIDENCE


class Probe:
    """The probe looks only at `rows`. Every array of rows below holds positions in the table."""

    def __init__(self, table: Table, rows: np.ndarray) -> None:
        self.table = table
        self.rows = rows
        self.sample = subsample(rows, SAMPLE_ROWS)
        self._row_losses: dict[bytes, np.ndarray] = {}
        self._sorted_values: dict[str, np.ndarray] = {}

    def targets(self, rows: np.ndarray) -> np.ndarray:
        """(rows, outputs), centred, with a total variance of 1."""
        usual = self._raw_targets(self.sample)
        spread = math.sqrt(usual.var(axis=0).sum()) or 1.0
        return (self._raw_targets(rows) - usual.mean(axis=0)) / spread

    def matrix(self, rows: np.ndarray, without: Collection[str] = ()) -> np.ndarray:
        """(rows, columns) of ranks between 0 and 1. A date adds its weekday and its hour."""
        columns = [np.zeros(len(rows))]
        for name in self._leading_columns:
            values = self.table.as_numbers(name, rows)
            if name not in without:
                columns.append(self._ranks(name, values))
            if self.table.frame[name].dtype.kind == "M":
                hours = np.nan_to_num(values) / _MICROSECONDS_AN_HOUR
                columns += [hours // 24 % 7 / 7, hours % 24 / 24]
        return np.column_stack(columns).astype(np.float32)

    def residuals(
        self,
        fitted: np.ndarray,
        scored: np.ndarray,
        units: np.ndarray,
        without: Collection[str] = (),
        leaf_rows: int = 1,
    ) -> np.ndarray:
        """Give each scored row's error, by trees fitted on the `fitted` rows of other units.

        `units` has a number for each of the table's rows.
        """
        x = self.matrix(fitted, without)
        y = self.targets(fitted)
        scored_x = self.matrix(scored, without)
        numbers = np.unique_inverse(units[np.concatenate([fitted, scored])]).inverse_indices
        random = np.random.default_rng(0)
        total = np.zeros((len(scored), y.shape[1]))
        for _ in range(_REPEATS):
            parts = random.permutation(numbers.max() + 1)[numbers] % _PARTS
            for part in range(_PARTS):
                seen = parts[: len(fitted)] != part
                asked = parts[len(fitted) :] == part
                if seen.any() and asked.any():
                    total[asked] += _tree(x[seen], y[seen], scored_x[asked], leaf_rows, random)
        return self.targets(scored) - total / _REPEATS

    def inflation(self, units: np.ndarray, is_feature: bool = False) -> Inflation:
        """Compare a split by these units with a split at random.

        Where the units are a feature, a model can also learn each one's mean, as the trees may not.
        """
        rows = self._whole_units(units)
        numbers = np.unique_inverse(units[rows]).inverse_indices
        errors = self.residuals(rows, rows, units)
        together = self._losses_at_random(rows)
        if is_feature:
            corrected = _losses(errors - _mean_of_the_others(errors, numbers))
            together = min(together, corrected, key=np.mean)
        return self._compared(together, _losses(errors) - together, numbers)

    def inflation_of_later_rows(self, times: np.ndarray) -> Inflation:
        """Compare the latest rows, predicted from the earlier ones, with a split at random."""
        rows = self.sample
        late = times[rows] > np.quantile(times[rows], 1 - USUAL_TEST_SHARE)
        if late.sum() < 2:
            return Inflation(1, 0, 0, 0)
        x = self.matrix(rows)
        y = self.targets(rows)
        random = np.random.default_rng(0)
        trees = [
            _tree(x[~late], y[~late], x[late], LEAF_ROWS_IN_TIME, random) for _ in range(_REPEATS)
        ]
        forward = _losses(y[late] - np.mean(trees, axis=0))
        every_row = np.arange(len(self.table))
        at_random = _losses(self.residuals(rows, rows, every_row, leaf_rows=LEAF_ROWS_IN_TIME))
        each_alone = np.arange(len(forward))
        beside_the_same_rows = self._compared(at_random, forward - at_random[late], each_alone)
        beside_all_rows = self._compared(at_random, forward - at_random.mean(), each_alone)
        return max(beside_the_same_rows, beside_all_rows, key=lambda found: found.certainty)

    def _compared(self, losses: np.ndarray, rises: np.ndarray, units: np.ndarray) -> Inflation:
        sums = np.bincount(units, rises - rises.mean())
        test_rows = USUAL_TEST_SHARE * len(self.rows)
        return Inflation(
            loss=float(losses.mean()),
            rise=float(rises.mean()),
            error=math.sqrt(sums @ sums) / len(rises),
            half_interval=float(2 * losses.std() / math.sqrt(test_rows)),
        )

    def _losses_at_random(self, rows: np.ndarray) -> np.ndarray:
        key = rows.tobytes()
        if key not in self._row_losses:
            each_alone = np.arange(len(self.table))
            self._row_losses[key] = _losses(self.residuals(rows, rows, each_alone))
        return self._row_losses[key]

    def _whole_units(self, units: np.ndarray) -> np.ndarray:
        """Sample a unit at a time, since a sample of rows would seldom hold two of a small one."""
        if len(self.rows) <= SAMPLE_ROWS:
            return self.rows
        random = np.random.default_rng(0)
        rows = random.permutation(self.rows)
        drawn = random.permutation(units.max() + 1)[units[rows]]
        order = np.argsort(drawn, kind="stable")
        place_in_unit = np.arange(len(rows)) - drawn[order].searchsorted(drawn[order])
        return np.sort(rows[order[place_in_unit < _MOST_ROWS_OF_A_UNIT][:SAMPLE_ROWS]])

    def _raw_targets(self, rows: np.ndarray) -> np.ndarray:
        labels = self.table.labels
        if self.table.classes:
            return self._class_vectors[labels[rows]]
        low, high = np.quantile(labels[self.sample], [0.01, 0.99])  # no outlier is to decide
        return labels[rows].clip(low, high)[:, None]

    @cached_property
    def _class_vectors(self) -> np.ndarray:
        count = len(self.table.classes)
        if count == 2:
            return np.array([[0.0], [1.0]])
        if count <= _MOST_OUTPUTS:
            return np.eye(count)
        vectors = np.random.default_rng(0).normal(size=(count, _MOST_OUTPUTS))
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def _ranks(self, name: str, values: np.ndarray) -> np.ndarray:
        """A missing value ranks last."""
        if name not in self._sorted_values:
            self._sorted_values[name] = np.sort(self.table.as_numbers(name, self.sample))
        return self._sorted_values[name].searchsorted(values) / len(self.sample)

    @cached_property
    def _leading_columns(self) -> list[str]:
        """Of a wide table, the probe takes the features that go most with the target."""
        names = [column.name for column in self.table.features]
        if len(names) <= _MOST_COLUMNS:
            return names
        rows = subsample(self.sample, 500)
        x = np.column_stack([self.table.as_numbers(name, rows) for name in names])
        sides = (x > np.sort(x, axis=0)[len(rows) // 2]).astype(float)
        strengths = _losses((sides - sides.mean(axis=0)).T @ self.targets(rows))
        return [names[at] for at in np.argsort(-strengths, kind="stable")[:_MOST_COLUMNS]]


def pairs_within(units: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair each row with the next of its unit, in the order in which the rows are given."""
    ordered = rows[np.argsort(units[rows], kind="stable")]
    same_unit = np.diff(units[ordered]) == 0
    return ordered[:-1][same_unit], ordered[1:][same_unit]


def _tree(
    x: np.ndarray, y: np.ndarray, asked: np.ndarray, leaf_rows: int, random: np.random.Generator
) -> np.ndarray:
    tree = ExtraTreeRegressor(
        max_features=0.5, min_samples_leaf=leaf_rows, random_state=random.integers(2**31)
    )
    tree.fit(x, y, check_input=False)
    return tree.predict(asked, check_input=False).reshape(len(asked), -1)


def _losses(errors: np.ndarray) -> np.ndarray:
    return (errors**2).sum(axis=1)


def _mean_of_the_others(errors: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Give the mean error of the unit's other rows, shrunk as far as predicts best."""
    sums = np.column_stack([np.bincount(units, column) for column in errors.T])
    others = np.bincount(units)[units, None] - 1
    means = (sums[units] - errors) / (others + 1)
    slope = (means * errors).sum() / max((means**2).sum(), 1e-12)
    return max(slope, 0) * means
