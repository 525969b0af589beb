"""`check`: what was understood of a table, and what could mislead."""

from typing import Any

import numpy as np

from trialbook.workflows.problem import pose
from trialbook.workflows.results import CheckResult
from trialbook.workflows.settings import Settings


def check(source: Any, settings: Settings) -> CheckResult:
    problem = pose(source, settings)
    table = problem.table
    counts = np.bincount(table.labels, minlength=len(table.classes)).tolist()
    fields = ("name", "kind", "missing", "used", "left_out")
    return CheckResult(
        rows=len(table),
        target=table.target,
        classes=dict(zip(table.classes, counts, strict=True)),
        columns=[{name: getattr(column, name) for name in fields} for column in table.columns],
        warnings=problem.warnings,
        _problem=problem,
    )
