"""Columns that look like a group (a patient, a speaker, a shop) that nobody declared.

A group has many values, each in several rows, and one more sign: a name that says so, rows of
one class, or rows that resemble each other.
"""

import re
import shlex
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trialbook.problems import Notice
from trialbook.tables.table import Column, Table

_FIRST_ROWS = 30_000  # not a random sample, which would seldom hold two rows of a small group
_COMPARED_ROWS = 1000
_COMPARED_COLUMNS = 30
_MIN_GROUPS = 8
_GROUP_NAME = re.compile(
    r"(^|[^a-z])(id|(subject|patient|participant|speaker|user|customer|client|session|household)"
    r"[\W_]?(id|no|nr|number|code|name)?)\W*$"
)


@dataclass(frozen=True, eq=False)
class _Candidate:
    name: str
    codes: np.ndarray  # (rows,) in the values' order; -1 where missing
    embedded: bool  # in an identifier, as `S01` is in `S01_3`

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=1)

    @property
    def even(self) -> bool:
        """Measurements and most categories have a few values that are far the commonest."""
        counts = self.counts
        return counts.sum() ** 2 / (counts**2).sum() >= max(_MIN_GROUPS - 1, 0.5 * len(counts))

    @property
    def in_runs(self) -> bool:
        return np.count_nonzero(np.diff(self.codes)) < 1.2 * len(self.counts)

    @property
    def named(self) -> bool:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.name).lower()
        return bool(_GROUP_NAME.search(words))


def undeclared_groups(table: Table, rows: np.ndarray) -> list[Notice]:
    """Columns named as groups; failing those, the one that behaves most like a group."""
    rows = np.sort(rows)[:_FIRST_ROWS]
    frame, labels = table.frame.take(rows), table.labels[rows]
    candidates = [each for column in table.columns if (each := _candidate(column, frame))]
    if named := [each for each in candidates if each.named]:
        return [_notice(each) for each in named]
    likeliest = sorted(
        (each for each in candidates if each.even), key=lambda each: not each.in_runs
    )
    numbers = [column.name for column in table.features if column.kind == "number"]
    distinct = ~frame[[column.name for column in table.features][:_COMPARED_COLUMNS]].duplicated()
    measured = frame[numbers[:_COMPARED_COLUMNS]][distinct]
    signs = {
        each: max(
            _resemblance(each.codes[distinct], each.name, measured)
            / (0.3 if each.in_runs else 0.5),
            _one_class_each(each.codes[distinct], labels[distinct]) / 0.95,
        )
        for each in likeliest[:_COMPARED_COLUMNS]
    }
    suspects = [each for each, sign in signs.items() if sign >= 1]
    # A group's traits, such as a patient's age, look like groups too, but have fewer values.
    return [_notice(max(suspects, key=lambda each: len(each.counts)))] if suspects else []


def _candidate(column: Column, frame: pd.DataFrame) -> _Candidate | None:
    values = frame[column.name]
    if column.kind == "date" or (column.kind == "number" and (values.iloc[:1000] % 1).any()):
        return None
    embedded = column.kind == "text" and values.is_unique
    if embedded:
        values = values.astype(str).str.replace(r"([^\W_])[_\-./ ]\d+$", r"\1", regex=True)
    codes, distinct = pd.factorize(values, sort=True)
    enough = _MIN_GROUPS <= len(distinct) <= np.count_nonzero(codes >= 0) / 1.5
    return _Candidate(column.name, codes, embedded) if enough else None


def _one_class_each(codes: np.ndarray, labels: np.ndarray) -> float:
    """How far beyond chance a row's class is that of the last row with its value: 0 to 1.

    Not so where neighbouring values agree too: that is a scale, which the class was cut from.
    """
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    within, changes = np.diff(codes[order]) == 0, np.diff(labels[order]) != 0
    by_chance = 1 - ((np.bincount(labels) / len(labels)) ** 2).sum()
    if within.sum() * by_chance < 10 or changes.sum() < 2 * len(np.unique(labels)):
        return 0.0
    return float(1 - changes[within].mean() / by_chance)


def _resemblance(codes: np.ndarray, name: str, measured: pd.DataFrame) -> float:
    """How far beyond chance a row's nearest neighbour, by the other numbers, shares its value."""
    present = np.flatnonzero(codes >= 0)
    groups = np.random.default_rng(0).permutation(codes.max(initial=0) + 1)[codes[present]]
    place = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    rows = present[
        np.argsort(np.where(place < 100, groups, np.inf), kind="stable")[:_COMPARED_ROWS]
    ]
    numbers, codes = measured.iloc[rows].rank(), codes[rows]
    numbers = numbers.loc[:, numbers.nunique() > 2]
    numbers = ((numbers - numbers.mean()) / numbers.std()).fillna(0)
    if name in numbers:  # another scale for the same measurement says nothing of groups
        numbers = numbers.loc[:, (numbers.T @ numbers[name]).abs() < 0.8 * len(numbers)]
    by_chance = ((np.bincount(codes) / len(codes)) ** 2).sum()
    if numbers.shape[1] < 2 or len(rows) < 40 or by_chance > 0.5:
        return 0.0
    x = numbers.to_numpy(np.float32)
    distances = (x**2).sum(axis=1) - 2 * x @ x.T
    np.fill_diagonal(distances, np.inf)
    neighbours = codes[distances.argmin(axis=1)]
    if name in measured and _near_misses(codes, neighbours):
        return 0.0
    return float(((codes == neighbours).mean() - by_chance) / (1 - by_chance))


def _near_misses(codes: np.ndarray, neighbours: np.ndarray) -> bool:
    """Whether a neighbour's number, where it differs, is still close: the sign of a measurement."""
    misses = np.abs(codes - neighbours)[codes != neighbours]
    return len(misses) >= 20 and bool(misses.mean() < 0.65 * np.abs(codes[:, None] - codes).mean())


def _notice(group: _Candidate) -> Notice:
    what, remedy = repr(group.name), f"use --group {shlex.quote(group.name)}"
    if group.embedded:
        what += ", without its last number,"
        remedy = "put that part in a column of its own and name it with --group"
    message = (
        f"{what} looks like a group: its values each have several related rows. This split can put "
        f"a group on both sides, which overstates the score on new groups. To score on new ones, "
        f"{remedy}."
    )
    return Notice("possible_group", group.name, message)
