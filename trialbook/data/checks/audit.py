"""Warnings about a table and its split: reasons why a test score might not hold in use."""

import numpy as np

from trialbook.data.checks.extreme_values import extreme_values
from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.data.units import exact_copies
from trialbook.errors import Notice

_FEW_TEST_ROWS = 50
_FEW_TEST_GROUPS = 5
_DUPLICATE_SHARE = 0.02
_DUPLICATE_ROWS = 5


def audit(table: Table, split: Split) -> list[Notice]:
    """Run the checks that hold for any task."""
    found = []
    if split.given:  # any other split is made so that these cannot happen
        found = [*_shared_groups(split), *_early_test_rows(split), *_duplicates(table, split)]
    return [*found, *extreme_values(table, _ordinary_rows(table, split))]


def _ordinary_rows(table: Table, split: Split) -> np.ndarray:
    """A number that grows with time, such as a tenure, is bound to leave its earliest range."""
    if split.times is None:
        return split.train
    rows = np.arange(len(table))
    return np.setdiff1d(rows, split.test) if split.given else rows


def few_test_rows(split: Split, consequence: str) -> list[Notice]:
    rows = len(split.test)
    groups = rows if split.groups is None else len(np.unique(split.groups[split.test]))
    if rows < _FEW_TEST_ROWS:
        fact = f"{consequence}, as there are only {rows} test rows."
    elif groups < _FEW_TEST_GROUPS:
        fact = f"The test rows come from only {groups} of the groups, and others may differ."
    else:
        return []
    return [Notice("few_test_rows", None, f"{fact} Read the intervals, not the decimals.")]


def _shared_groups(split: Split) -> list[Notice]:
    if split.groups is None or split.plan.group is None or split.plan.short_clock is not None:
        return []
    shared = np.intersect1d(split.groups[split.train], split.groups[split.test])
    message = (
        f"{len(shared):,} groups have rows in both the training table and the test table, so "
        "the test score is not one on new groups. Remove them from one of the two."
    )
    return [Notice("shared_groups", None, message)] if len(shared) else []


def _early_test_rows(split: Split) -> list[Notice]:
    if split.times is None:
        return []
    times = split.times[split.test]
    early = np.count_nonzero((times >= 0) & (times < split.times[split.train].max()))
    message = (
        f"{early:,} of the test table's rows are earlier than the last training row, so the test "
        "score is not one on the future. Keep only later rows in the test table."
    )
    return [Notice("early_test_rows", None, message)] if early else []


def _duplicates(table: Table, split: Split) -> list[Notice]:
    """Rows of a few coarse columns coincide by chance, as often as the training rows do."""
    copies = exact_copies(table)
    count = np.count_nonzero(np.isin(copies[split.test], copies[split.train]))
    share = count / len(split.test)
    among_training_rows = np.mean(np.bincount(copies[split.train])[copies[split.train]] > 1)
    by_chance = 0 if split.plan.copies else 2 * among_training_rows
    if count < _DUPLICATE_ROWS or share < _DUPLICATE_SHARE + by_chance:
        return []
    message = (
        f"{count:,} of the {len(split.test):,} test rows ({share:.0%}) have the same features as "
        "a training row, which flatters a model that memorises. If they are copies, remove them "
        "from one of the two tables."
    )
    return [Notice("duplicate_rows", None, message)]
