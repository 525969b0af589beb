"""`check`: what was understood of a table, and what could mislead."""

from typing import Any

import numpy as np

from trialbook.fitting.dataset import prepare_dataset
from trialbook.reporting.results import CheckResult
from trialbook.settings import Settings


def check(source: Any, settings: Settings) -> CheckResult:
    dataset = prepare_dataset(source, settings)
    table = dataset.table
    counts = np.bincount(table.labels, minlength=len(table.classes)).tolist()
    fields = ("name", "kind", "missing", "used", "left_out")
    return CheckResult(
        rows=len(table),
        target=table.target,
        classes=dict(zip(table.classes, counts, strict=True)),
        columns=[{name: getattr(column, name) for name in fields} for column in table.columns],
        warnings=dataset.warnings,
        _dataset=dataset,
    )
