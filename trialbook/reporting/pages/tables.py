"""The tables of scores that the report, the terminal and a notebook share."""

import math

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.reporting.page import Grid, Terms
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.wording import wording_of
from trialbook.reporting.wording.phrases import interval_text
from trialbook.rounding import shown
from trialbook.tasks.metric import Metric

_AIMS = {
    "bias": "nearer to 0",
    "coverage": "nearer to the share asked for",
    "share_below": "nearer to the share asked for",
}


def scores_grid(evaluated: EvaluatedModel) -> Grid:
    """List every test score with its interval."""
    scores = evaluated.metrics
    rows = [
        [metric.title, shown(scores[key], 3), interval_text(scores, key)]
        for key, metric in _measured(evaluated).items()
    ]
    return Grid(["measure", "score", "95% interval"], rows)


def meanings_of_scores(evaluated: EvaluatedModel) -> Terms:
    meanings = {}
    for metric in _measured(evaluated).values():
        better = _AIMS.get(metric.name, "lower" if metric.sign > 0 else "higher")
        meanings[metric.title] = f"{metric.meaning} ({better} is better)"
    return Terms(meanings)


def leaderboard_grid(report: RunReport) -> Grid | None:
    board = report.leaderboard
    if not board:
        return None
    task = report.evaluated.task
    plain = wording_of(report.evaluated).told_metric
    headings = ["family", "verdict", f"cross-validated {board.metric.title}"]
    headings += [f"test {task.loss.title}", f"test {plain.title}", "its 95% interval"]
    rows = []
    for row in board.standings:
        metrics = report.rivals[row.family].metrics
        tested = [metrics.get(f"test_{metric.name}", math.nan) for metric in (task.loss, plain)]
        scores = [shown(score, 3) for score in (row.score, *tested)]
        rows.append(
            [row.family, row.verdict, *scores, interval_text(metrics, f"test_{plain.name}")]
        )
    return Grid(headings, rows)


def segments_grid(report: RunReport) -> Grid | None:
    """List the scores of --by's segments, each followed by its interval."""
    if not report.segments:
        return None
    task = report.evaluated.task
    titles = {
        metric.name: metric.title for metric in (task.metric, task.plain_metric, task.headline)
    }
    titles["recall"] = f"recall of {task.positive_class}"  # which only two classes have
    keys = {
        f"test_{name}": title
        for name, title in titles.items()
        if any(f"test_{name}" in segment["metrics"] for segment in report.segments)
    }
    rows = []
    for segment in report.segments:
        scores = [_with_interval(segment["metrics"], key) for key in keys]
        rows.append([f"{segment['column']} = {segment['value']}", f"{segment['rows']:,}", *scores])
    return Grid(["segment", "rows", *keys.values()], rows)


def _with_interval(metrics: dict[str, float], key: str) -> str:
    return f"{shown(metrics[key], 3)} ({interval_text(metrics, key)})" if key in metrics else ""


def _measured(evaluated: EvaluatedModel) -> dict[str, Metric]:
    keyed = {f"test_{name}": metric for name, metric in evaluated.task.metrics.items()}
    return {key: metric for key, metric in keyed.items() if key in evaluated.metrics}
