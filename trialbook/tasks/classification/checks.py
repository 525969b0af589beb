"""Warnings about a table's classes."""

import numpy as np

from trialbook.data.checks.audit import audit, few_test_rows
from trialbook.data.checks.durations import unfinished_durations
from trialbook.data.checks.leaks import leaks
from trialbook.data.split import Split
from trialbook.data.table import Table
from trialbook.errors import Notice
from trialbook.io.cells import listed

_RARE_ROWS = 10
_MISLEADING_SHARE = 0.8


def check_classes(table: Table, split: Split) -> list[Notice]:
    worth = f"Each test row is worth {100 / len(split.test):.1f} points of accuracy"
    return [
        *unfinished_durations(table),
        *leaks(table, split, table.labels),
        *audit(table, split),
        *_class_sizes(table, split),
        *_untested_classes(table, split),
        *few_test_rows(split, worth),
    ]


def _class_sizes(table: Table, split: Split) -> list[Notice]:
    counts = np.bincount(table.labels[split.train], minlength=len(table.classes))
    found = []
    rare = [f"{table.classes[k]!r} ({counts[k]})" for k in np.flatnonzero(counts < _RARE_ROWS)]
    if rare:
        more = f" and {len(rare) - 8} more" if len(rare) > 8 else ""
        message = (
            f"Some classes have fewer than {_RARE_ROWS} training rows: {', '.join(rare[:8])}{more}."
            " They can hardly be learned or scored. Collect more rows, or merge them."
        )
        found.append(Notice("rare_classes", table.target, message))
    share = counts.max() / counts.sum()
    if share >= _MISLEADING_SHARE:
        message = (
            f"Always answering {table.classes[counts.argmax()]!r} is right {share:.1%} of the "
            "time, so accuracy is misleading. Read balanced accuracy or macro F1, and search "
            "for one with --metric."
        )
        found.append(Notice("class_imbalance", table.target, message))
    return found


def _untested_classes(table: Table, split: Split) -> list[Notice]:
    counts = np.bincount(table.labels[split.test], minlength=len(table.classes))
    absent = [table.classes[k] for k in np.flatnonzero(counts == 0)]
    message = (
        f"No test row has the class {listed(absent, 8)}, so the test scores say nothing about "
        "how well it is found. Collect more such rows, or split another way."
    )
    return [Notice("untested_classes", table.target, message)] if absent else []
