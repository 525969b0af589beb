"""Reports and trials → the parameters, metrics, tags and descriptions of their runs."""

import re
from collections.abc import Sequence
from typing import Any

from trialbook.errors import Notice
from trialbook.models.schema import SCHEMA_FILE
from trialbook.reporting.run_report import RunReport
from trialbook.tasks.task import Task
from trialbook.tracking.messages import BETTER_TAG, KIND_TAG, RunData, TrialRun
from trialbook.tuning.records import TrialRecord
from trialbook.versions import FORMAT


def kind_tags(kind: str) -> dict[str, Any]:
    return {KIND_TAG: kind, "trialbook.format": FORMAT}


def warning_tags(notices: Sequence[Notice]) -> dict[str, Any]:
    return {"trialbook.warnings": " ".join(dict.fromkeys(each.code for each in notices))}


def trial_run(family: str, record: TrialRecord, task: Task, common: dict[str, Any]) -> TrialRun:
    tags = kind_tags("trial") | {"trial.number": record.number, "trial.state": record.state}
    metric = task.metric
    tags |= {
        name: value
        for name, value in (("trial.reason", record.reason), ("trial.rows", record.rows))
        if value
    }
    optional = {
        "objective": record.score,
        f"train_{task.loss.name}": record.training_loss,
        f"sample_{metric.name}": record.screening_loss and metric.sign * record.screening_loss,
        f"estimated_{metric.name}": record.score if record.state == "pruned" else None,
    }
    metrics = (
        record.cv_metrics
        | {"fit_seconds": record.seconds}
        | {k: v for k, v in optional.items() if v is not None}
    )
    # A user's function may sample under other names than its estimator's.
    params = {"family": family} | record.sampled | record.params | common
    name = f"{family} trial {record.number}"
    failed = record.state == "failed"
    return TrialRun(
        record.number,
        name,
        failed,
        record.started,
        record.seconds,
        RunData(params, metrics, _fold_curves(record, task), tags),
    )


def model_params(report: RunReport) -> dict[str, Any]:
    best = report.study.best if report.study else None
    return (
        {"family": report.evaluated.family}
        | (best.sampled if best else {})
        | report.evaluated.params
    )


def run_data(report: RunReport, as_params: bool) -> RunData:
    evaluated = report.evaluated
    study = report.study
    params = model_params(report)
    data = RunData(
        params if as_params else {},
        dict(evaluated.metrics),
        dict(evaluated.curves),
        warning_tags(report.warnings),
    )
    metric = evaluated.task.metric
    data.tags[f"{BETTER_TAG}.{metric.name}"] = "lower" if metric.sign > 0 else "higher"
    if study or report.leaderboard or report.within_comparison:
        data.tags |= {f"best.{name}": value for name, value in params.items()}
    if evaluated.refitted:
        data.tags["trialbook.refit"] = "true"
    if study:
        data.params.setdefault("family", evaluated.family)
        data.metrics |= {f"trials_{state}": n for state, n in study.counts.items()}
    if study and study.best:
        data.tags["best.trial"] = study.best.number
        data.curves |= _fold_curves(study.best, evaluated.task)
    return data


def run_description(verdict: str, notices: Sequence[Notice], note: str | None) -> str:
    warnings = "\n".join(f"- `{notice.code}`: {_plain(notice.message)}" for notice in notices)
    return "\n\n".join(filter(None, [_plain(note or ""), _plain(verdict), warnings]))


def model_description(report: RunReport) -> str:
    table = report.evaluated.table
    uri = report.model_uri
    what = f"{report.evaluated.title} predicts {table.target!r} in {table.name}. {report.verdict}"
    return (
        f"{_plain(what)[:4000]}\n\n"
        f"```\ntrialbook predict {uri} new_rows.csv\n"
        f"mlflow models serve -m {uri} --env-manager local\n```\n\n"
        f'In Python: `mlflow.pyfunc.load_model("{uri}").predict(rows)`. '
        f"`{SCHEMA_FILE}` lists its columns."
    )


def _fold_curves(record: TrialRecord, task: Task) -> dict[str, dict[int, float]]:
    return {f"fold_{task.loss.name}": dict(enumerate(record.fold_scores.get(task.loss.name, [])))}


def _plain(text: str) -> str:
    """MLflow shows a description as Markdown, and users' names must stay text in it."""
    return re.sub(r"[\\`*_\[\]<>&#|~!]", lambda match: f"&#{ord(match[0])};", text)
