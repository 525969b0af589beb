"""`check`: what was understood of a table, and what could mislead."""

from typing import Any

from trialbook.fitting.precedent import FRESH_START
from trialbook.inspection.drift import DriftMonitor
from trialbook.inspection.feature_ranking import rank_features
from trialbook.problems.interface import problem_asked_for
from trialbook.reporting.results import CheckResult
from trialbook.settings import Settings


def check(source: Any, settings: Settings) -> CheckResult:
    dataset = problem_asked_for(settings).training.dataset(source, settings, FRESH_START)
    table = dataset.table
    warnings = list(dataset.warnings)
    if settings.test_data is not None:
        monitor = DriftMonitor(table.features, dataset.profile, dataset.task)
        order = rank_features(table, dataset.split).features
        monitor.add(table.rows.take(dataset.split.test))
        warnings += monitor.warnings(lambda names: {name: -order.index(name) for name in names})
    fields = ("name", "kind", "missing", "used", "left_out")
    return CheckResult(
        rows=len(table),
        target=table.target,
        task=table.task,
        classes=dataset.task.class_counts(table.labels),
        columns=[{name: getattr(column, name) for name in fields} for column in table.columns],
        split=dataset.split.to_dict(),
        warnings=warnings,
        _dataset=dataset,
    )
