"""What a table's order looks like: that of a log, or of a file that someone has sorted."""

import numpy as np

from trialbook.data.evidence.names import names_a_coordinate
from trialbook.data.table import Table

_ROWS = 20_000  # the first ones
_MOST_COLUMNS = 40
_ONE_WAY = 0.85  # of the changes from one row to the next go up, or go down
_SLOW = 0.15  # of the rows differ from the one before
_WANDERING = 0.5  # the correlation of a value with the one before
_MANY_VALUES = 30
_REPEATED = 0.25  # of the rows have the same measurement as the one before


class RowOrder:
    """`values` is (rows, columns), with ranks in place of values. `steps` are their changes."""

    def __init__(self, table: Table, in_order: np.ndarray) -> None:
        self.table = table
        self.every_label = table.labels[in_order]
        rows = in_order[:_ROWS]
        self.labels = table.labels[rows]
        self.columns = table.features[:_MOST_COLUMNS]
        ranks = [
            np.unique(table.as_numbers(column.name, rows), return_inverse=True)[1]
            for column in self.columns
        ]
        self.values = np.column_stack(ranks).astype(float)
        self.steps = np.diff(self.values, axis=0)

    def may_be_a_log(self) -> bool:
        if self._is_by_label() or self._is_by_place():
            return False
        if self._wandering().any():
            return True
        # With no column that wanders, any sign of sorting explains what neighbours share.
        is_sorted = self._slow().any() or _goes_one_way(self.steps).any()
        return not (is_sorted or self.table.classes)

    def repeats_measurements(self) -> bool:
        """Neighbours are often one thing, such as a mixture, under several conditions."""
        measured = self._numbers() & (self.values.max(axis=0) >= _MANY_VALUES)
        repeated = (self.steps[:, measured] == 0).mean(axis=0)
        return bool(len(repeated) and np.median(repeated) >= _REPEATED)

    def _is_by_label(self) -> bool:
        """The labels rise or fall throughout, or within each run of the slow columns."""
        changes = np.count_nonzero(np.diff(self.every_label))
        if changes < 2 * len(self.table.classes):
            return True
        within_runs = ~self.steps[:, self._slow()].any(axis=1)
        return bool(_goes_one_way(np.diff(self.labels)[within_runs]))

    def _is_by_place(self) -> bool:
        coordinates = [names_a_coordinate(column.name) for column in self.columns]
        return bool((self._correlations()[coordinates] > _WANDERING).any())

    def _wandering(self) -> np.ndarray:
        """Say which columns rise and fall, and stay near their last value, as a sensor's do."""
        moving = self._numbers() & ~self._slow() & ~_goes_one_way(self.steps)
        return moving & (self._correlations() > _WANDERING)

    def _correlations(self) -> np.ndarray:
        """Correlate each column with its last value, beyond what rows of one class share."""
        classes = self.labels if self.table.classes else np.zeros(len(self.labels), int)
        counts = np.bincount(classes).clip(1)
        means = np.column_stack([np.bincount(classes, column) / counts for column in self.values.T])
        own = self.values - means[classes]
        return (own[1:] * own[:-1]).sum(axis=0) / (own**2).sum(axis=0).clip(1e-12)

    def _slow(self) -> np.ndarray:
        """Say which columns change seldom, though their values are varied."""
        changes = (self.steps != 0).mean(axis=0)
        shuffled = np.random.default_rng(0).permutation(self.values)
        by_chance = (np.diff(shuffled, axis=0) != 0).mean(axis=0)
        return (changes < _SLOW) & (changes < by_chance / 2)

    def _numbers(self) -> np.ndarray:
        return np.array([column.kind == "number" for column in self.columns])


def _goes_one_way(steps: np.ndarray) -> np.ndarray:
    rising = (steps > 0).sum(axis=0)
    falling = (steps < 0).sum(axis=0)
    return np.maximum(rising, falling) >= _ONE_WAY * (rising + falling)
