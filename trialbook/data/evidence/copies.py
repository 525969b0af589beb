"""Rows that are copies of one another, exactly or but for a little noise."""

from dataclasses import dataclass

import numpy as np

from trialbook.data import units
from trialbook.data.evidence.probe import Probe, pairs_within
from trialbook.data.split import subsample
from trialbook.data.table import Table

_LEAST_SHARE = 0.02  # of the rows repeat another
_FEWEST_ROWS = 5
_BEYOND_CHANCE = 1.5  # times the repeats among rows whose columns are shuffled apart
_SHARE_BEYOND_DOUBT = 0.2  # so many copies narrow the interval, whatever they do to the score
_SAME_LABEL = 0.9  # of the pairs
_ROWS_ASKED_FIRST = 300
_MOST_ROWS_FOR_NEAR_COPIES = 50_000  # every row is compared with every other


@dataclass(frozen=True, eq=False)
class Copies:
    kind: str  # exact or near
    units: np.ndarray  # a number for each of the table's rows
    repeats: int  # the rows that repeat an earlier one


def find_copies(probe: Probe) -> Copies | None:
    """Find copies that are more than chance explains, and that would flatter a score."""
    exact = _exact(probe.table, probe.rows)
    near = _near(probe.table, probe.rows, exact.repeats if exact else 0)
    for copies in filter(None, (near, exact)):
        many = copies.repeats >= _SHARE_BEYOND_DOUBT * len(probe.rows)
        if many and _share_labels(probe.table, *pairs_within(copies.units, probe.rows)):
            return copies
        if probe.inflation(copies.units).matters:
            return copies
    return None


def _exact(table: Table, rows: np.ndarray) -> Copies | None:
    names = units.described_by(table)
    least = max(_FEWEST_ROWS, _LEAST_SHARE * len(rows))
    columns = []
    patterns = np.zeros(len(rows), int)
    for name in names:  # in most tables, the first few columns tell every row from the others
        columns.append(units.value_codes(table, name)[rows])
        patterns = units.row_patterns([patterns, columns[-1]])
        if _repeats(patterns) < least:
            return None
    random = np.random.default_rng(0)
    shuffled = units.row_patterns([random.permutation(codes) for codes in columns])
    by_chance = _repeats(shuffled)
    if _repeats(patterns) < least + _BEYOND_CHANCE * by_chance:
        return None
    numbers = units.exact_copies(table)
    repeats = _repeats(numbers[rows])
    return Copies("exact", numbers, repeats) if repeats >= least else None


def _near(table: Table, rows: np.ndarray, exact_repeats: int) -> Copies | None:
    if len(table) > _MOST_ROWS_FOR_NEAR_COPIES:
        return None
    asked = subsample(rows, _ROWS_ASKED_FIRST)
    first, second = units.near_pairs(table, asked)
    if len(np.unique(first)) < _SHARE_BEYOND_DOUBT * len(asked):
        return None
    if not _share_labels(table, first, second):
        return None
    numbers = units.near_copies(table)
    repeats = _repeats(numbers[rows])
    adds_enough = repeats - exact_repeats >= _SHARE_BEYOND_DOUBT / 2 * len(rows)
    return Copies("near", numbers, repeats) if adds_enough else None


def _repeats(numbers: np.ndarray) -> int:
    return len(numbers) - int(np.count_nonzero(np.bincount(numbers)))


def _share_labels(table: Table, first: np.ndarray, second: np.ndarray) -> bool:
    """The pairs differ in their labels far more seldom than any two rows do."""
    labels = table.labels
    by_chance = np.mean(labels != np.random.default_rng(0).permutation(labels))
    return bool(np.mean(labels[first] != labels[second]) <= (1 - _SAME_LABEL) * by_chance)
