"""Warnings about a table and its split: reasons why a test score might not hold in use."""

import numpy as np
import pandas as pd

from trialbook.problems import Notice
from trialbook.tables.groups import undeclared_groups
from trialbook.tables.leaks import leaks
from trialbook.tables.split import Split
from trialbook.tables.table import Table

_RARE_ROWS = 10
_FEW_TEST_ROWS = 50
_MISLEADING_SHARE = 0.8
_DUPLICATE_SHARE = 0.03


def audit(table: Table, split: Split, reserved: set[str]) -> list[Notice]:
    """`reserved` names the group and time columns."""
    return [
        *leaks(table, split.train, reserved),
        *(undeclared_groups(table, split.train) if split.groups is None else []),
        *_shared_groups(split),
        *_duplicates(table, split),
        *_class_sizes(table, split),
        *_test_size(split),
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


def _duplicates(table: Table, split: Split) -> list[Notice]:
    """Rows of a few coarse columns coincide by chance, so chance is measured and allowed for."""
    columns = [_bits(table.frame[column.name]) for column in table.features]
    random = np.random.default_rng(0)

    def share(shift: bool) -> float:
        keys = np.zeros(len(table), np.uint64)
        for values in columns:
            keys ^= np.roll(values, random.integers(len(keys))) if shift else values
            keys *= np.uint64(0x9E3779B97F4A7C15)
            keys ^= keys >> np.uint64(32)
        return float(pd.Series(keys[split.test]).isin(keys[split.train]).mean())

    found = share(shift=False)
    if found < _DUPLICATE_SHARE or found < _DUPLICATE_SHARE + 2 * share(shift=True):
        return []
    message = (
        f"{round(found * len(split.test)):,} of the {len(split.test):,} test rows ({found:.0%}) "
        "have the same features as a training row, which flatters a model that memorises. If "
        "they are copies, remove them, or keep them together with --group."
    )
    return [Notice("duplicate_rows", None, message)]


def _bits(values: pd.Series) -> np.ndarray:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.cat.codes.to_numpy().astype(np.uint64)
    return values.to_numpy().view(np.uint64)


def _class_sizes(table: Table, split: Split) -> list[Notice]:
    counts = np.bincount(table.labels[split.train], minlength=len(table.classes))
    found = []
    if rare := [f"{table.classes[k]!r} ({counts[k]})" for k in np.flatnonzero(counts < _RARE_ROWS)]:
        more = f" and {len(rare) - 8} more" if len(rare) > 8 else ""
        message = (
            f"Some classes have fewer than {_RARE_ROWS} training rows: {', '.join(rare[:8])}{more}."
            " They can hardly be learned or scored. Collect more rows, or merge them."
        )
        found.append(Notice("rare_classes", table.target, message))
    if (share := counts.max() / counts.sum()) >= _MISLEADING_SHARE:
        message = (
            f"Always answering {table.classes[counts.argmax()]!r} is right {share:.1%} of the "
            "time, so accuracy is misleading. Read balanced accuracy or macro F1, and search "
            "for one with --metric."
        )
        found.append(Notice("class_imbalance", table.target, message))
    return found


def _test_size(split: Split) -> list[Notice]:
    rows = len(split.test)
    message = (
        f"There are only {rows} test rows, so each is worth {100 / rows:.1f} points of accuracy. "
        "Read the intervals, not the decimals."
    )
    return [Notice("few_test_rows", None, message)] if rows < _FEW_TEST_ROWS else []
