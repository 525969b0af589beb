"""`evaluate`: a saved model on later rows. Has it got worse, and have its rows changed?"""

import math
import uuid
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_forecast import score_forecasts
from trialbook.evaluation.evaluated_model import EvaluatedModel, score_model
from trialbook.evaluation.later_windows import later_windows
from trialbook.evaluation.unseen_rows import unseen_rows
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.later_data import LaterData, read_later_data
from trialbook.inspection.answering import Answering
from trialbook.inspection.causes import cause_of
from trialbook.inspection.drift import SCORE_IT
from trialbook.io.cells import listed
from trialbook.reporting.later_rows import LaterRows
from trialbook.reporting.results import EvaluateResult
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording.change import change_in_words
from trialbook.tasks.scorers import metric_of
from trialbook.tasks.task import Task
from trialbook.tracking.aliases import show_on_versions
from trialbook.tracking.fetching import FetchedModel, fetch_model
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.publishing import publish_alone, publishing
from trialbook.verdicts.change import judge_change
from trialbook.workflows.earlier_test import EarlierTest, earlier_test

_MOST_NAMED = 5  # columns, in the conclusion


def evaluate(call: Invocation, model_uri: str, source: Any) -> EvaluateResult:
    if source is None:
        raise InputError("evaluate needs rows. Give a table's path, or a DataFrame.")
    fetched = fetch_model(model_uri)
    model = fetched.model
    if model.forecasting:
        return _of_forecast(call, fetched, source)
    later = read_later_data(model, source, call.settings, fetched.scored_by)
    rows, doubts = later.read_by(model)
    unseen = unseen_rows(later, [fetched], [rows])
    new = np.setdiff1d(np.arange(len(rows)), unseen.fitted)  # with a label or without
    task = _task_of(fetched, later)
    dataset = later.dataset(model, task, rows, unseen.kept if later.target else new)

    answering = Answering(model)
    raw = answering.raw_outputs(rows.take(new))
    # Under `predict`, some of these end by advising the very command that is running.
    drift = [
        replace(notice, message=notice.message.replace(f" {SCORE_IT}", ""))
        for notice in answering.drift()
    ]
    then = earlier_test(fetched, task, later)
    remarks = [notice.message for notice in (*unseen.warnings, *then.warnings)]
    moves = answering.monitor.moves(drift)
    findings = LaterRows(
        model, fetched.uri, dataset.table, len(new), drift, moves, then.scores, None, remarks
    )
    warnings = [*unseen.warnings, *then.warnings, *dataset.warnings, *doubts, *drift]

    if later.target:
        labelled = raw[new.searchsorted(unseen.kept)]
        evaluated = score_model(model, dataset, fetched.family, labelled)
        return _with_scores(call, fetched, evaluated, findings, then, warnings)
    return _without_scores(call, fetched, dataset, findings, warnings)


def _of_forecast(call: Invocation, fetched: FetchedModel, source: Any) -> EvaluateResult:
    (dataset,) = later_windows([fetched.model], source, call.settings)
    evaluated = score_forecasts(fetched.model, dataset, fetched.family)
    table = dataset.table
    then = earlier_test(fetched, dataset.task)
    findings = LaterRows(fetched.model, fetched.uri, table, len(table), [], [], then.scores)
    return _with_scores(call, fetched, evaluated, findings, then, dataset.warnings)


def _with_scores(
    call: Invocation,
    fetched: FetchedModel,
    evaluated: EvaluatedModel,
    findings: LaterRows,
    then: EarlierTest,
    warnings: list[Notice],
) -> EvaluateResult:
    change = judge_change(evaluated.task, then.samples, evaluated.samples())
    findings = replace(findings, change=change)
    comparison = change_in_words(change)
    evaluated.skill = evaluated.skill.given(fetched.metadata.get("skill_at_test", False))
    if not evaluated.skill.is_shown:
        comparison += " It is not shown to beat the baseline."
    if findings.verdict == "worse":
        warnings = [Notice("worse_than_at_test", None, comparison), *warnings]
        score_then = then.scores.get(f"test_{evaluated.task.plain_metric.name}", math.nan)
        findings = replace(findings, cause=cause_of(evaluated, findings.moves, score_then))
    conclusion = " ".join([comparison, *findings.remarks, _drift_in_words(findings)])
    report = RunReport(evaluated, warnings, conclusion, later=findings)
    publication = publish_alone(call, report, "evaluate", **_tags(fetched))
    verdict = findings.verdict or "not compared"
    show_on_versions(
        call.tracker, fetched.record.versions, "evaluation", verdict, conclusion, publication
    )
    return EvaluateResult(
        run_id=publication.run_id,
        verdict=findings.verdict,
        metrics=evaluated.metrics,
        segments=report.segments,
        drift=list(map(asdict, findings.drift)),
        conclusion=conclusion,
        warnings=publication.warnings,
        _later=findings,
        _publication=publication,
        _report=report,
        _strict=call.settings.strict,
    )


def _without_scores(
    call: Invocation,
    fetched: FetchedModel,
    dataset: Dataset,
    findings: LaterRows,
    warnings: list[Notice],
) -> EvaluateResult:
    conclusion = (
        f"The {findings.rows:,} rows have no labels in {findings.model.target!r}, so the model "
        f"cannot be scored; --labels gives them. {_drift_in_words(findings)}"
    )
    key = uuid.uuid4().hex
    with publishing(call, dataset) as publisher:
        name = f"evaluate {fetched.family} on {dataset.table.name}"
        publisher.open(key, "evaluate", name, **_tags(fetched))
        publication = publisher.finish_without_scores(key, findings, conclusion, warnings)
    verdict = "drift" if findings.drift else "no drift"
    show_on_versions(
        call.tracker, fetched.record.versions, "evaluation", verdict, conclusion, publication
    )
    return EvaluateResult(
        run_id=publication.run_id,
        verdict=None,
        metrics={},
        segments=[],
        drift=list(map(asdict, findings.drift)),
        conclusion=conclusion,
        warnings=publication.warnings,
        _later=findings,
        _publication=publication,
    )


def _tags(fetched: FetchedModel) -> dict[str, Any]:
    return {"evaluates": fetched.record.model_id, "model": fetched.uri}


def _task_of(fetched: FetchedModel, later: LaterData) -> Task:
    task = fetched.model.task
    metric = later.settings.metric or fetched.scored_by.get("metric")
    if metric is None:
        return task
    return replace(task, chosen=metric_of(metric, task, weighted=bool(later.settings.weight)))


def _drift_in_words(findings: LaterRows) -> str:
    if findings.model.forecasting:
        return "A forecast is judged by its errors alone, since its series are expected to move."
    if findings.moves:
        columns = [move.column for move in findings.moves]
        return f"The rows differ from its training rows in {listed(columns, _MOST_NAMED)}."
    if findings.drift:
        return "Its answers have shifted since training."
    if findings.model.profile:
        return "No column has clearly changed since training."
    return "It is too old to carry a profile of its training rows, so shifts cannot be seen."
