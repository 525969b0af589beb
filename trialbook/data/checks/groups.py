"""Columns that look like a group (a patient, a speaker, a shop) that nobody declared.

A group has many values, each in several rows, and one more sign: a name that says so, rows of
one class, or rows that resemble each other.
"""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from trialbook.data.table import Column, Table
from trialbook.errors import Notice

_FIRST_ROWS = 20_000  # not a random sample, which would seldom hold two rows of a small group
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

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes[self.codes >= 0], minlength=1)

    @property
    def even(self) -> bool:
        """Measurements and most categories have a few values that are far the commonest."""
        counts = self.counts
        return counts.sum() ** 2 / (counts**2).sum() >= max(_MIN_GROUPS - 1, 0.5 * len(counts))

    @property
    def in_runs(self) -> bool:
        return bool(np.count_nonzero(np.diff(self.codes)) < 1.2 * len(self.counts))

    @property
    def named(self) -> bool:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", self.name).lower()
        return bool(_GROUP_NAME.search(words))


def undeclared_groups(table: Table, rows: np.ndarray, strata: np.ndarray) -> list[Notice]:
    """Columns named as groups; failing those, the one that behaves most like a group."""
    rows = np.sort(rows)[:_FIRST_ROWS]
    candidates = [each for column in table.columns if (each := _candidate(table, column, rows))]
    if named := [each for each in candidates if each.named]:
        return [_notice(each) for each in named]
    even = sorted((each for each in candidates if each.even), key=lambda each: not each.in_runs)
    if not even:
        return []
    features = sorted(table.features, key=lambda column: column.kind != "number")[
        :_COMPARED_COLUMNS
    ]
    frame = pd.DataFrame({column.name: table.as_numbers(column.name, rows) for column in features})
    distinct = ~pd.util.hash_pandas_object(frame, index=False).duplicated().to_numpy()
    measured = frame.loc[distinct, [column.name for column in features if column.kind == "number"]]
    labels = strata[rows][distinct]
    suspects = [
        each
        for each in even[:_COMPARED_COLUMNS]
        if _one_class_each(each.codes[distinct], labels) >= 0.95
        or _resemblance(each.codes[distinct], each.name, measured) >= (0.3 if each.in_runs else 0.5)
    ]
    # A group's traits, such as a patient's age, look like groups too, but have fewer values.
    return [_notice(max(suspects, key=lambda each: len(each.counts)))] if suspects else []


def _candidate(table: Table, column: Column, rows: np.ndarray) -> _Candidate | None:
    values = table.as_numbers(column.name, rows)
    if column.kind == "date" or (values > np.floor(values)).any():
        return None
    codes, distinct = pd.factorize(values, sort=True)
    embedded = column.kind == "text" and len(distinct) == len(rows)
    if embedded:
        texts = table.frame[column.name].array.categories[values.astype(int)]
        codes, distinct = pd.factorize(
            texts.str.replace(r"([^\W_])[_\-./ ]\d+$", r"\1", regex=True)
        )
    enough = _MIN_GROUPS <= len(distinct) <= np.count_nonzero(codes >= 0) / 1.5
    return _Candidate(column.name, codes, embedded) if enough else None


def _one_class_each(codes: np.ndarray, labels: np.ndarray) -> float:
    """How far beyond chance a row's class is that of the last row with its value: 0 to 1.

    Not so where neighbouring values agree too: that is a scale, which the class was cut from.
    """
    order = np.argsort(codes, kind="stable")[np.count_nonzero(codes < 0) :]
    within = np.diff(codes[order]) == 0
    changes = np.diff(labels[order]) != 0
    by_chance = 1 - ((np.bincount(labels) / len(labels)) ** 2).sum()
    if within.sum() * by_chance < 10 or changes.sum() < 2 * len(np.unique(labels)):
        return 0.0
    return float(1 - changes[within].mean() / by_chance)


def _resemblance(codes: np.ndarray, name: str, measured: pd.DataFrame) -> float:
    """How far beyond chance a row's nearest neighbour, by the other numbers, shares its value."""
    rows = _whole_groups(codes)
    if len(rows) < 40 or measured.shape[1] < 2:
        return 0.0
    codes = codes[rows]
    x = rankdata(np.nan_to_num(measured.to_numpy()[rows]), axis=0)
    telling = ((x > x.min(axis=0)) & (x < x.max(axis=0))).any(axis=0)  # more than two values
    x = ((x - x.mean(axis=0)) / x.std(axis=0).clip(1)).astype(np.float32)
    if name in measured:  # another scale for the same measurement says nothing of groups
        telling &= np.abs(x[:, measured.columns.get_loc(name)] @ x) < 0.8 * len(x)
    x = x[:, telling]
    by_chance = ((np.bincount(codes) / len(codes)) ** 2).sum()
    if x.shape[1] < 2 or by_chance > 0.5:
        return 0.0
    closeness = x @ x.T
    closeness -= (x**2).sum(axis=1) / 2
    np.fill_diagonal(closeness, -np.inf)
    neighbours = codes[closeness.argmax(axis=1)]
    if name in measured and _near_misses(codes, neighbours):
        return 0.0
    return float(((codes == neighbours).mean() - by_chance) / (1 - by_chance))


def _whole_groups(codes: np.ndarray) -> np.ndarray:
    """A sample of rows, taken a group at a time, and none of them more than a tenth of it."""
    rows = np.flatnonzero(codes >= 0)
    groups = np.random.default_rng(0).permutation(codes.max(initial=0) + 1)[codes[rows]]
    order = np.argsort(groups, kind="stable")
    place = np.arange(len(order)) - groups[order].searchsorted(groups[order])
    return rows[order[place < _COMPARED_ROWS // 10][:_COMPARED_ROWS]]


def _near_misses(codes: np.ndarray, neighbours: np.ndarray) -> bool:
    """Whether a neighbour's number, where it differs, is still close: the sign of a measurement."""
    misses = np.abs(codes - neighbours)[codes != neighbours]
    at_random = np.abs(codes - np.random.default_rng(0).permutation(codes))
    return len(misses) >= 20 and bool(misses.mean() < 0.65 * at_random.mean())


def _notice(group: _Candidate) -> Notice:
    what = repr(group.name)
    remedy = f"use --group {shlex.quote(group.name)}"
    if group.embedded:
        what += ", without its last number,"
        remedy = "put that part in a column of its own and name it with --group"
    message = (
        f"{what} looks like a group: its values each have several related rows. This split can put "
        f"a group on both sides, which overstates the score on new groups. To score on new ones, "
        f"{remedy}."
    )
    return Notice("possible_group", group.name, message)
