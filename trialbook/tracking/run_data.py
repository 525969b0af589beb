"""Reports and trials → the parameters, metrics, tags and descriptions of their runs."""

import html
import re
from collections.abc import Sequence
from typing import Any

from trialbook.errors import Notice
from trialbook.models.saved import SCHEMA_FILE
from trialbook.reporting.page import Answer, Opening, Page
from trialbook.reporting.run_report import RunReport
from trialbook.tasks.task import Task
from trialbook.tracking.messages import BETTER_TAG, KIND_TAG, RunData, TrialRun
from trialbook.tuning.records import TrialRecord
from trialbook.versions import FORMAT

_LONGEST_VERDICT = 4000  # characters, which leaves room in a tag for how to load the model


def kind_tags(kind: str) -> dict[str, Any]:
    return {KIND_TAG: kind, "trialbook.format": FORMAT}


def warning_tags(notices: Sequence[Notice]) -> dict[str, str]:
    return {"trialbook.warnings": " ".join(dict.fromkeys(notice.code for notice in notices))}


def trial_run(family: str, record: TrialRecord, task: Task, common: dict[str, Any]) -> TrialRun:
    metric = task.metric
    tags = kind_tags("trial") | {"trial.number": record.number, "trial.state": record.state}
    if record.reason:
        tags["trial.reason"] = record.reason
    if record.rows:
        tags["trial.rows"] = record.rows
    optional = {
        "objective": record.score,
        f"train_{task.loss.name}": record.training_loss,
        f"sample_{metric.name}": record.screening_loss and metric.sign * record.screening_loss,
        f"estimated_{metric.name}": record.score if record.state == "pruned" else None,
    }
    metrics = record.cv_metrics | {"fit_seconds": record.seconds}
    metrics |= {name: value for name, value in optional.items() if value is not None}
    # A user's function may sample under other names than its estimator's.
    params = {"family": family} | record.sampled | record.params | common
    return TrialRun(
        record.number,
        f"{family} trial {record.number}",
        record.state == "failed",
        record.started,
        record.seconds,
        RunData(params, metrics, _fold_curves(record, task), tags),
    )


def model_name(report: RunReport) -> str:
    """Name a logged model by its family, and mark a comparison's winner."""
    family = report.evaluated.family
    return f"{family} (winner)" if report.leaderboard else family


def model_params(report: RunReport) -> dict[str, Any]:
    best = report.study.best if report.study else None
    sampled = best.sampled if best else {}
    return {"family": report.evaluated.family} | sampled | report.evaluated.params


def run_data(report: RunReport, as_params: bool) -> RunData:
    evaluated = report.evaluated
    study = report.study
    params = model_params(report)
    data = RunData(params if as_params else {}, dict(evaluated.metrics), dict(evaluated.curves))
    if study or report.leaderboard or report.within_comparison:
        data.tags |= {f"best.{name}": value for name, value in params.items()}
    if report.within_comparison:
        data.params["family"] = data.tags.pop("best.family")
        data.tags["trialbook.verdict"] = report.standing
    if evaluated.refitted:
        data.tags["trialbook.refit"] = "true"
    elif evaluated.is_chosen and evaluated.dataset.settings.study:  # an earlier call may have been
        data.tags["trialbook.refit"] = "false"
    metric = evaluated.task.metric
    data.tags[f"{BETTER_TAG}.{metric.name}"] = "lower" if metric.sign > 0 else "higher"
    cross_validated = evaluated.metrics.get(f"cv_{metric.name}")
    if cross_validated is not None:
        data.metrics["objective"] = cross_validated
    if study:
        data.params.setdefault("family", evaluated.family)
        data.metrics |= {f"trials_{state}": count for state, count in study.counts.items()}
    if study and study.best:
        data.tags["best.trial"] = study.best.number
        data.curves |= _fold_curves(study.best, evaluated.task)
    return data


def run_description(page: Page, conclusion: str) -> str:
    """Write a page's opening, the run's conclusion and its warnings as Markdown."""
    opening = page.opening
    parts = [as_markdown(page.note or ""), f"**{as_markdown(opening.headline)}**"]
    parts += [as_markdown(conclusion), *map(_answer, opening.answered)]
    warnings = [f"- `{notice.code}`: {as_markdown(notice.message)}" for notice in page.warnings]
    return "\n\n".join(filter(None, [*parts, "\n".join(warnings)]))


def opening_in(description: str) -> Opening | None:
    """Read back what `run_description` wrote, but for its tone. A user may have replaced it."""
    headline = re.search(r"(?m)^\*\*(.+)\*\*$", description)
    answers = [
        Answer("", question, [html.unescape(sentences)])
        for question, sentences in re.findall(r"(?m)^\*([^*]+\?)\* (.+)$", description)
    ]
    return Opening(html.unescape(headline[1]), "good", answers) if headline and answers else None


def model_description(report: RunReport, opening: Opening, uri: str) -> str:
    table = report.evaluated.table
    what = f"{report.evaluated.title} predicts {table.target!r} in {table.name}."
    summary = as_markdown(f"{what} {opening.headline} {report.conclusion}")
    # What to do with a model changes after it is registered, so the advice stays in its run.
    answers = [answer for answer in opening.answered if answer.key != "next"]
    files = report.pages.example_files(report.evaluated.dataset).replace("`", "")
    verdict = "\n\n".join([summary, *map(_answer, answers)])
    return (
        f"{verdict[:_LONGEST_VERDICT]}\n\n"
        f"```\ntrialbook predict {uri} {files}\n"
        f"mlflow models serve -m {uri} --env-manager local\n```\n\n"
        f'In Python: `mlflow.pyfunc.load_model("{uri}").predict(rows)`. '
        f"`{SCHEMA_FILE}` lists its columns."
    )


def as_markdown(text: str) -> str:
    """Escape a text. MLflow shows a description as Markdown, and users' names must stay text."""
    return re.sub(r"[\\`*_\[\]<>&#|~!]", lambda match: f"&#{ord(match[0])};", text)


def _answer(answer: Answer) -> str:
    return f"*{answer.question}* {as_markdown(' '.join(answer.sentences))}"


def _fold_curves(record: TrialRecord, task: Task) -> dict[str, dict[int, float]]:
    """MLflow's tables show a metric's last step, so the trial's score follows its folds'.

    A pruned trial has a score only by the study's metric. Where that is another, it gets no curve.
    """
    name = task.loss.name
    folds = record.fold_scores.get(name, [])
    estimate = record.score if task.metric.name == name else None
    score = record.cv_metrics.get(f"cv_{name}", estimate)
    if not folds or score is None:
        return {}
    return {f"fold_{name}": dict(enumerate([*folds, score]))}
