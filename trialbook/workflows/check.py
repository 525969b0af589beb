"""`check`: what was understood of a table, and what could mislead."""

from typing import Any

import numpy as np

from trialbook.fitting.dataset import prepare_dataset
from trialbook.inspection.drift import DriftMonitor
from trialbook.inspection.feature_ranking import rank_features
from trialbook.reporting.results import CheckResult
from trialbook.settings import Settings


def check(source: Any, settings: Settings) -> CheckResult:
    dataset = prepare_dataset(source, settings)
    table = dataset.table
    warnings = list(dataset.warnings)
    if settings.test_data is not None:
        monitor = DriftMonitor([c for c in table.features if not c.is_time], dataset.profile)
        order = rank_features(table, dataset.split).features
        monitor.add(table.rows.take(dataset.split.test))
        warnings += monitor.warnings(lambda names: {name: -order.index(name) for name in names})
    counts = [int(np.count_nonzero(table.labels == k)) for k in range(len(table.classes))]
    fields = ("name", "kind", "missing", "used", "left_out")
    return CheckResult(
        rows=len(table),
        target=table.target,
        task=table.task,
        classes=dict(zip(table.classes, counts, strict=True)),
        columns=[{name: getattr(column, name) for name in fields} for column in table.columns],
        split=dataset.split.to_dict(),
        warnings=warnings,
        _dataset=dataset,
    )
