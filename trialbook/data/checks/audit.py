"""Warnings about a table and its split: reasons why a test score might not hold in use."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from trialbook.data.checks.extreme_values import extreme_values
from trialbook.data.checks.groups import undeclared_groups
from trialbook.data.split import Split
from trialbook.data.table import LeftOut, Table
from trialbook.errors import Notice

_FEW_TEST_ROWS = 50
_DUPLICATE_SHARE = 0.02
_DUPLICATE_ROWS = 5
_FEW_TEST_GROUPS = 5


def audit(table: Table, split: Split, strata: np.ndarray) -> list[Notice]:
    """The checks that hold for any task. `strata` sorts the labels into classes."""
    return [
        *(undeclared_groups(table, split.train, strata) if split.groups is None else []),
        *_shared_groups(split),
        *_early_test_rows(split),
        *_duplicates(table, split),
        *extreme_values(table, split.train),
    ]


def _shared_groups(split: Split) -> list[Notice]:
    if split.groups is None:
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
    """Rows of a few coarse columns coincide by chance, so chance is measured and allowed for.

    A copy may have an identifier of its own, but not another name or remark.
    """
    remarks = [
        column
        for column in table.columns
        if column.reason is LeftOut.FREE_TEXT
        and table.frame[column.name].take(split.test).notna().any()
    ]
    columns = [_bits(table.frame[column.name]) for column in (*table.features, *remarks)]

    def share(columns: Iterable[np.ndarray]) -> float:
        keys = np.zeros(len(table), np.uint64)
        for values in columns:
            keys ^= values
            keys *= np.uint64(0x9E3779B97F4A7C15)
            keys ^= keys >> np.uint64(32)
        return float(pd.Series(keys[split.test]).isin(keys[split.train]).mean())

    if share(columns[::5]) < _DUPLICATE_SHARE:  # usually so, and more columns can only lower it
        return []
    found = share(columns)
    count = round(found * len(split.test))
    too_few = count < _DUPLICATE_ROWS or found < _DUPLICATE_SHARE
    if too_few or found < _DUPLICATE_SHARE + 2 * share(
        map(np.random.default_rng(0).permutation, columns)
    ):
        return []
    message = (
        f"{count:,} of the {len(split.test):,} test rows ({found:.0%}) have the same features as "
        "a training row, which flatters a model that memorises. If they are copies, remove them, "
        "or keep them together with --group."
    )
    return [Notice("duplicate_rows", None, message)]


def _bits(values: pd.Series) -> np.ndarray:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.codes.to_numpy().astype(np.uint64)
    return values.to_numpy().view(np.uint64)


def few_test_rows(split: Split, consequence: str) -> list[Notice]:
    rows = len(split.test)
    groups = rows if split.groups is None else len(np.unique(split.groups[split.test]))
    if rows < _FEW_TEST_ROWS:
        fact = f"{consequence}, as there are only {rows}."
    elif groups < _FEW_TEST_GROUPS:
        fact = f"The test rows come from only {groups} of the groups, and others may differ."
    else:
        return []
    return [Notice("few_test_rows", None, f"{fact} Read the intervals, not the decimals.")]
