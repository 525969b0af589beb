"""`evaluate`: a saved model on later rows. Has it got worse, and have its rows changed?"""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from trialbook.errors import InputError, Notice, without_passwords
from trialbook.evaluation.degradation import compare_with_test
from trialbook.evaluation.evaluated_model import score_model
from trialbook.families.registry import BLEND
from trialbook.fitting.later_data import read_later_data
from trialbook.inspection.drift import SCORE_IT, monitor_of, reliance_of
from trialbook.io.cells import listed
from trialbook.models.model import Model
from trialbook.reporting.later_rows import LaterRows
from trialbook.reporting.results import EvaluateResult
from trialbook.reporting.run_report import RunReport
from trialbook.tracking.fetching import fetch_model
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.publishing import publish_alone, publishing


def evaluate(call: Invocation, model_uri: str, source: Any, labels: Any) -> EvaluateResult:
    if source is None:
        raise InputError("evaluate needs rows. Give a table's path, or a DataFrame.")
    fetched = fetch_model(model_uri)
    model = fetched.model
    family = fetched.metadata.get("family") or fetched.model.members[0].family
    family = (
        BLEND if "family" not in fetched.metadata and len(model.members) > 1 else family
    )  # format 1
    later = read_later_data(
        model, source, labels, call.settings, fetched.metadata.get("scored_by", {})
    )
    dataset = later.dataset
    raw = model.raw_outputs(later.rows)
    monitor = monitor_of(model)
    monitor.add(later.rows, raw)
    drift = monitor.warnings(partial(reliance_of, model))
    # Under `predict`, some of these end by advising the very command that is running.
    drift = [replace(found, message=found.message.replace(f" {SCORE_IT}", "")) for found in drift]
    then = fetched.test_metrics
    model_id = fetched.record.model_id
    tags: dict[str, Any] = {"evaluates": model_id, "model": without_passwords(model_uri)}
    fields: dict[str, Any] = {"drift": [asdict(notice) for notice in drift]}

    shown_uri = without_passwords(model_uri)
    moves = monitor.moves(drift)
    rows = LaterRows(model, shown_uri, dataset.table, len(later.rows), drift, moves, then)
    if not later.labelled.any():
        conclusion = (
            f"The {len(later.rows):,} rows have no labels in {model.target!r}, so the model "
            f"cannot be scored; --labels gives them. {_drift_in_words(drift, model)}"
        )
        warnings = [*dataset.warnings, *drift]
        key = uuid.uuid4().hex
        with publishing(call, dataset) as publisher:
            publisher.open(key, "evaluate", f"evaluate {family} on {dataset.table.name}", **tags)
            publication = publisher.finish_without_scores(key, rows, conclusion, warnings)
        return EvaluateResult(
            **fields,
            run_id=publication.run_id,
            metrics={},
            segments=[],
            conclusion=conclusion,
            warnings=publication.warnings,
            _later=rows,
            _publication=publication,
        )

    evaluated = score_model(model, dataset, family, raw[later.labelled])
    change = compare_with_test(dataset.task, then, evaluated.metrics)
    comparison = "Its test scores are not at hand, so these cannot be compared with them."
    if change:
        comparison = change.words
    conclusion = f"{comparison} {_drift_in_words(drift, model)}"
    warnings = [*dataset.warnings, *drift]
    if change and change.verdict == "worse":
        warnings.insert(0, Notice("worse_than_at_test", None, comparison))
    rows = replace(rows, change=change)
    report = RunReport(evaluated, warnings, conclusion, later=rows)
    publication = publish_alone(call, report, "evaluate", **tags)
    return EvaluateResult(
        **fields,
        run_id=publication.run_id,
        metrics=evaluated.metrics,
        segments=report.segments,
        conclusion=conclusion,
        warnings=publication.warnings,
        _later=rows,
        _publication=publication,
        _report=report,
    )


def _drift_in_words(drift: Sequence[Notice], model: Model) -> str:
    if columns := list(dict.fromkeys(each.column for each in drift if each.column)):
        return f"The rows differ from its training rows in {listed(columns, 5)}."
    if drift:
        return "Its answers have shifted since training."
    return (
        "No column has clearly changed since training."
        if model.profile
        else "It is too old to carry a profile of its training rows, so shifts cannot be seen."
    )
