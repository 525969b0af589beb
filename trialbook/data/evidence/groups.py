"""Columns whose values are groups of related rows: patients, speakers, shops."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from trialbook.data.evidence.names import names_a_calendar_part, names_a_clock, names_a_group
from trialbook.data.evidence.probe import Probe, pairs_within
from trialbook.data.split import subsample
from trialbook.data.table import Column, Table
from trialbook.data.units import IDENTIFIER_PARTS, group_names, group_numbers

_FEWEST_GROUPS = 8
_FEWEST_NAMED_GROUPS = 5
_FEWEST_UNNAMED_PATIENTS = 15  # fewer values with one label each are an ordinary category
_LEAST_MEAN_SIZE = 1.5
_MOST_CANDIDATES = 30
_MOST_PROBED = 3
_MOST_ASKED = 2
_VALUES_SEEN_FIRST = 2000
_MOST_VALUES = 0.9  # of an identifier's values have the part
_RUNS_A_GROUP = 1.2
_FEWEST_DIFFERING_PAIRS = 10  # by chance, for their agreement to mean something
_GROUPS_A_CLASS = 3  # with fewer, the column may only be another name for the classes
_PAIRS = 1000
_ONE_LABEL = 0.95  # how far beyond chance two rows of a group agree, from 0 to 1
_LEAST_UNNAMED_INFLATION = 0.08  # any useful category costs a little when its value is new
_SCALE = 0.5  # how alike the rows of neighbouring values are, beside those of one value
_LEAST_LIKENESS = 0.02
_EVIDENCE_TO_ASK = 2.2  # standard errors: a needless second score costs only a little time


@dataclass(frozen=True, eq=False)
class Grouping:
    """A column, or a part of an identifier, whose values repeat."""

    column: Column
    part: str | None
    units: np.ndarray  # a number for each of the table's rows
    rows: np.ndarray  # those that are looked at, and have a value

    @cached_property
    def sizes(self) -> np.ndarray:
        counts = np.bincount(self.units[self.rows])
        return counts[counts > 0]

    @property
    def is_named(self) -> bool:
        return self.part is not None or names_a_group(self.column.name)

    @property
    def effective_count(self) -> float:
        """So many groups of equal size would repeat as often."""
        return float(self.sizes.sum() ** 2 / (self.sizes**2).sum())

    @property
    def in_runs(self) -> bool:
        """The file keeps each group's rows together."""
        runs = int(np.count_nonzero(np.diff(self.units[self.rows])))
        return runs < _RUNS_A_GROUP * len(self.sizes)

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Random pairs of rows of one group."""
        first, second = pairs_within(self.units, np.random.default_rng(0).permutation(self.rows))
        taken = subsample(np.arange(len(first)), _PAIRS)
        return first[taken], second[taken]


def groupings(table: Table, rows: np.ndarray, reserved: Collection[str]) -> list[Grouping]:
    """List the columns and parts of identifiers that repeat, the likeliest groups first."""
    columns = [column for column in table.columns if column.name not in reserved]
    columns.sort(key=lambda column: (not names_a_group(column.name), column.kind == "number"))
    found: list[Grouping] = []
    for column in columns:
        found += _groupings_in(table, column, rows)
        if len(found) >= _MOST_CANDIDATES:
            break
    return found


def repeating_part(table: Table, column: Column) -> str | None:
    """Give the pattern of the finest part of an identifier that several rows share."""
    found = _groupings_in(table, column, np.arange(len(table)))
    parts = [group for group in found if group.part and len(group.sizes) >= _FEWEST_NAMED_GROUPS]
    return max(parts, key=lambda group: len(group.sizes)).part if parts else None


def groups_with_one_label(probe: Probe, candidates: list[Grouping]) -> Iterator[Grouping]:
    """Give groups such as patients, of which a second row tells nothing new about the label."""
    pure = [
        group
        for group in candidates
        if _has_one_label(probe.table, group) and _could_be_a_group(probe, group)
    ]
    pure.sort(key=lambda group: (not group.is_named, len(group.sizes)))
    for group in pure[:_MOST_PROBED]:
        is_fine = group.effective_count >= _FEWEST_UNNAMED_PATIENTS
        if group.is_named or (is_fine and probe.inflation(group.units, group.column.used).matters):
            yield group


def groups_that_matter(probe: Probe, candidates: list[Grouping]) -> list[Grouping]:
    """Find groups such as shops, where a new one is harder to predict than a known one."""
    likeness = {
        group: _likeness(probe, group, *group.pairs)
        for group in candidates
        if _could_be_a_group(probe, group)
    }
    alike = [group for group in likeness if group.is_named or likeness[group] > _LEAST_LIKENESS]
    alike.sort(key=lambda group: (not group.is_named, -likeness[group]))
    found: list[Grouping] = []
    for group in alike[:_MOST_PROBED]:
        if len(found) == _MOST_ASKED or (found and not group.is_named):
            break  # a group's traits, such as a patient's age, look like groups too
        if any(group.column is known.column for known in found):
            continue
        inflation = probe.inflation(group.units, group.column.used and not group.part)
        if not group.is_named and inflation.share < _LEAST_UNNAMED_INFLATION:
            continue
        if inflation.is_sizeable and inflation.certainty > _EVIDENCE_TO_ASK:
            found.append(group)
    return found


def _groupings_in(table: Table, column: Column, rows: np.ndarray) -> Iterator[Grouping]:
    values = table.frame[column.name]
    if column.kind == "date":
        return
    if column.kind == "number" and (values.to_numpy()[:_VALUES_SEEN_FIRST] % 1 > 0).any():
        return
    whole = _grouping(column, values, None, rows)
    if whole:
        yield whole
    elif column.kind != "number":
        for part in _parts_that_repeat(values):
            yield from filter(None, [_grouping(column, values, part, rows)])


def _grouping(
    column: Column, values: pd.Series, part: str | None, rows: np.ndarray
) -> Grouping | None:
    names = group_names(values, part)
    filled = rows[names.notna().to_numpy()[rows]]
    if len(filled) < len(rows) / 2:
        return None
    found = Grouping(column, part, group_numbers(names), filled)
    return found if 2 <= len(found.sizes) <= len(filled) / _LEAST_MEAN_SIZE else None


def _parts_that_repeat(values: pd.Series) -> list[str]:
    """The values are sorted, so the first of them show which parts repeat. Sentences have none."""
    first = values.cat.categories[:_VALUES_SEEN_FIRST]
    if not len(first) or first.str.count(" ").to_numpy().mean() > 1:
        return []
    if first.str.contains(r"[\d_-]").mean() < _MOST_VALUES:
        return []
    by_count: dict[int, str] = {}
    for part in IDENTIFIER_PARTS:
        names = first.str.extract(part, expand=False)
        if (
            names.notna().mean() >= _MOST_VALUES
            and names.nunique() <= len(first) / _LEAST_MEAN_SIZE
        ):
            by_count.setdefault(names.nunique(), part)
    return list(by_count.values())


def _could_be_a_group(probe: Probe, group: Grouping) -> bool:
    if group.is_named:
        return len(group.sizes) >= _FEWEST_NAMED_GROUPS
    name = group.column.name
    if names_a_calendar_part(name) or names_a_clock(name):
        return False
    if group.effective_count < _FEWEST_GROUPS - 1:
        return False
    return group.column.kind != "number" or group.in_runs or not _is_a_scale(probe, group)


def _is_a_scale(probe: Probe, group: Grouping) -> bool:
    """A measurement has common and rare values, or rows that are like those of the next value."""
    shuffled = np.random.default_rng(0).permutation(group.rows)
    values = probe.table.as_numbers(group.column.name, shuffled)
    counts = np.unique_counts(values).counts
    excess = counts - counts.mean()
    bell_shaped = excess[1:] @ excess[:-1] > _SCALE * (excess @ excess) + counts.sum()
    if bell_shaped or group.effective_count < len(counts) / 2:
        return True
    order = np.argsort(values, kind="stable")
    next_value = values[order].searchsorted(values[:_PAIRS], side="right")
    first = shuffled[:_PAIRS][next_value < len(values)]
    second = shuffled[order[next_value[next_value < len(values)]]]
    return _likeness(probe, group, first, second) > _SCALE * _likeness(probe, group, *group.pairs)


def _has_one_label(table: Table, group: Grouping) -> bool:
    labels = table.labels
    first, second = group.pairs
    if len(group.sizes) < _GROUPS_A_CLASS * len(table.classes):
        return False
    by_chance = np.mean(labels[first] != np.random.default_rng(0).permutation(labels[second]))
    if by_chance * len(first) < _FEWEST_DIFFERING_PAIRS:
        return False
    return bool(np.mean(labels[first] != labels[second]) <= (1 - _ONE_LABEL) * by_chance)


def _likeness(probe: Probe, group: Grouping, first: np.ndarray, second: np.ndarray) -> float:
    """Add how pairs of rows correlate in their label, and on average in their other features."""
    if not len(first):
        return 0.0
    without = [group.column.name]
    in_label = correlations_of(probe.targets(first), probe.targets(second))
    in_features = correlations_of(probe.matrix(first, without), probe.matrix(second, without))
    return sum(float(found.mean()) for found in (in_label, in_features) if len(found))


def correlations_of(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Give one for each column that varies."""
    both = np.vstack([first, second])
    varies = np.ptp(both, axis=0) > 0
    products = (first - both.mean(axis=0)) * (second - both.mean(axis=0))
    return products.mean(axis=0)[varies] / both.var(axis=0)[varies]
