"""`evaluate`: a saved model on later rows. Has it got worse, and have its rows changed?"""

import uuid
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from trialbook.errors import InputError, Notice
from trialbook.evaluation.degradation import compare_with_test
from trialbook.evaluation.evaluated_forecast import score_forecasts
from trialbook.evaluation.evaluated_model import EvaluatedModel, score_model, scores_with_intervals
from trialbook.evaluation.later_windows import later_windows
from trialbook.evaluation.unseen_rows import unseen_rows
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.later_data import LaterData, read_later_data
from trialbook.inspection.answering import Answering
from trialbook.inspection.drift import SCORE_IT
from trialbook.io.cells import listed
from trialbook.reporting.later_rows import LaterRows
from trialbook.reporting.results import EvaluateResult
from trialbook.reporting.run_report import RunReport
from trialbook.tasks.scorers import metric_of
from trialbook.tasks.task import Task
from trialbook.tracking.aliases import show_on_versions
from trialbook.tracking.fetching import FetchedModel, fetch_model
from trialbook.tracking.invocation import Invocation
from trialbook.tracking.publishing import publish_alone, publishing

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
    then, of_weights = _scores_at_test(fetched, later, task)
    remarks = [notice.message for notice in (*unseen.warnings, *of_weights)]
    moves = answering.monitor.moves(drift)
    found = LaterRows(
        model, fetched.uri, dataset.table, len(new), drift, moves, then, None, remarks
    )
    warnings = [*unseen.warnings, *of_weights, *dataset.warnings, *doubts, *drift]

    if later.target:
        labelled = raw[new.searchsorted(unseen.kept)]
        evaluated = score_model(model, dataset, fetched.family, labelled)
        return _with_scores(call, fetched, evaluated, found, warnings)
    return _without_scores(call, fetched, dataset, found, warnings)


def _of_forecast(call: Invocation, fetched: FetchedModel, source: Any) -> EvaluateResult:
    (dataset,) = later_windows([fetched.model], source, call.settings)
    evaluated = score_forecasts(fetched.model, dataset, fetched.family)
    table = dataset.table
    found = LaterRows(fetched.model, fetched.uri, table, len(table), [], [], fetched.test_metrics)
    return _with_scores(call, fetched, evaluated, found, dataset.warnings)


def _with_scores(
    call: Invocation,
    fetched: FetchedModel,
    evaluated: EvaluatedModel,
    found: LaterRows,
    warnings: list[Notice],
) -> EvaluateResult:
    found = replace(found, change=compare_with_test(evaluated.task, found.then, evaluated.metrics))
    comparison = "No test scores of the same kind are at hand, so these cannot be compared."
    if found.change:
        comparison = found.change.words
    if found.verdict == "worse":
        warnings = [Notice("worse_than_at_test", None, comparison), *warnings]
    conclusion = " ".join([comparison, *found.remarks, _drift_in_words(found)])
    report = RunReport(evaluated, warnings, conclusion, later=found)
    publication = publish_alone(call, report, "evaluate", **_tags(fetched))
    verdict = found.verdict or "not compared"
    show_on_versions(
        call.tracker, fetched.record.versions, "evaluation", verdict, publication.run_id
    )
    return EvaluateResult(
        run_id=publication.run_id,
        metrics=evaluated.metrics,
        segments=report.segments,
        drift=list(map(asdict, found.drift)),
        conclusion=conclusion,
        warnings=publication.warnings,
        _later=found,
        _publication=publication,
        _report=report,
        _strict=call.settings.strict,
    )


def _without_scores(
    call: Invocation,
    fetched: FetchedModel,
    dataset: Dataset,
    found: LaterRows,
    warnings: list[Notice],
) -> EvaluateResult:
    conclusion = (
        f"The {found.rows:,} rows have no labels in {found.model.target!r}, so the model cannot be "
        f"scored; --labels gives them. {_drift_in_words(found)}"
    )
    key = uuid.uuid4().hex
    with publishing(call, dataset) as publisher:
        name = f"evaluate {fetched.family} on {dataset.table.name}"
        publisher.open(key, "evaluate", name, **_tags(fetched))
        publication = publisher.finish_without_scores(key, found, conclusion, warnings)
    verdict = "drift" if found.drift else "no drift"
    show_on_versions(
        call.tracker, fetched.record.versions, "evaluation", verdict, publication.run_id
    )
    return EvaluateResult(
        run_id=publication.run_id,
        metrics={},
        segments=[],
        drift=list(map(asdict, found.drift)),
        conclusion=conclusion,
        warnings=publication.warnings,
        _later=found,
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


def _scores_at_test(
    fetched: FetchedModel, later: LaterData, task: Task
) -> tuple[dict[str, float], list[Notice]]:
    """Give the test scores that are weighted as the later rows are, if there are such."""
    if later.settings.weight and not fetched.scored_by.get("weight"):
        return {}, []
    if not later.absent_weight:
        return fetched.test_metrics, []
    message = (
        f"The rows lack {later.absent_weight!r}, which weighed the model's test, so all scores "
        "here are without weights. Add it to the table or to --labels."
    )
    warnings = [Notice("weights_absent", later.absent_weight, message)]
    test = fetched.run.test if fetched.run else None
    if test is None:
        return {}, warnings
    predictions = task.read_predictions(test.drop(columns="weight"))
    groups = test["group"].to_numpy() if "group" in test else None
    return scores_with_intervals(task, predictions, groups), warnings


def _drift_in_words(found: LaterRows) -> str:
    if found.model.forecasting:
        return "A forecast is judged by its errors alone, since its series are expected to move."
    if found.moves:
        columns = [move.column for move in found.moves]
        return f"The rows differ from its training rows in {listed(columns, _MOST_NAMED)}."
    if found.drift:
        return "Its answers have shifted since training."
    if found.model.profile:
        return "No column has clearly changed since training."
    return "It is too old to carry a profile of its training rows, so shifts cannot be seen."
