"""Results as text for a terminal."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from trialbook.reporting.text import grid, link_lines
from trialbook.reporting.wording import wording_for, wording_of
from trialbook.rounding import short, shown

if TYPE_CHECKING:
    from trialbook.fitting.dataset import Dataset
    from trialbook.reporting.run_report import RunReport
    from trialbook.tasks.task import Task


def check_lines(dataset: "Dataset") -> list[str]:
    table = dataset.table
    columns = [
        [each.name, each.kind, f"{each.missing:,}", "yes" if each.used else f"no: {each.left_out}"]
        for each in table.columns
    ]
    return [
        f"{table.name}: {len(table):,} rows, {len(columns)} columns, target {table.target!r} "
        f"({table.task})",
        *table.notes,
        f"Split: {dataset.split.description}",
        dataset.split.reason,
        "",
        *grid(wording_for(dataset.task).target_rows(table)),
        "",
        *grid([["column", "kind", "missing", "used"], *columns]),
    ]


def run_lines(report: "RunReport") -> list[str]:
    evaluated = report.evaluated
    table = evaluated.table
    task = evaluated.task
    scores = evaluated.metrics
    lines = [
        f"{table.name}, predicting {table.target!r}: {evaluated.split.description}",
        *table.notes,
        "",
    ]
    if report.leaderboard:
        lines += [*_leaderboard(report), ""]
    lines += [report.verdict, *(segment.words for segment in report.weak_segments), ""]
    if settings := ", ".join(f"{name}={short(value)}" for name, value in evaluated.params.items()):
        lines += [f"{evaluated.family}: {settings}", ""]
    metrics = [
        [metric.title, shown(scores[key]), interval_text(scores, key)]
        for name, metric in task.metrics.items()
        if (key := f"test_{name}") in scores
    ]
    tables = [
        [["on the test rows", "", "95% interval"], *metrics],
        *wording_of(evaluated).test_tables(),
    ]
    for rows in tables + [segment_rows(report.segments, task)] * bool(report.segments):
        lines += [*grid(rows), ""]
    lines += [f"Run:    {report.run_id}", f"Model:  {report.model_uri}"]
    if report.registered:
        lines.append(f"Registered as {report.registered}")
    return lines + link_lines(report.link, report.ui_command)


def segment_rows(segments: Sequence[dict[str, Any]], task: "Task") -> list[list[str]]:
    """With a heading. Each score is followed by its interval."""
    titles = {each.name: each.title for each in (task.metric, task.headline)} | {
        "mae": "MAE",
        "recall": "recall",
    }
    keys = {
        f"test_{name}": title
        for name, title in titles.items()
        if any(f"test_{name}" in each["metrics"] for each in segments)
    }

    def cells(metrics: dict[str, float]) -> list[str]:
        return [
            f"{shown(metrics[key], 3)} ({interval_text(metrics, key)})" if key in metrics else ""
            for key in keys
        ]

    rows = [
        [f"{each['column']} = {each['value']}", f"{each['rows']:,}", *cells(each["metrics"])]
        for each in segments
    ]
    return [["segment", "rows", *keys.values()], *rows]


def _leaderboard(report: "RunReport") -> list[str]:
    board = report.leaderboard
    task = report.evaluated.task
    assert board
    rows = [
        [
            "family",
            "verdict",
            f"cv {board.metric.title}",
            f"test {task.loss.title}",
            f"test {task.headline.title}",
            "",
        ]
    ]
    for row in board.standings:
        metrics = report.rivals[row.family].metrics
        scores = (
            row.score,
            *(metrics.get(f"test_{each.name}", math.nan) for each in (task.loss, task.headline)),
        )
        interval = interval_text(metrics, f"test_{task.headline.name}")
        rows.append(
            [row.family, row.verdict, *(shown(each, 3) for each in scores), f"({interval})"]
        )
    return grid(rows)


def interval_text(metrics: dict[str, float], key: str) -> str:
    low = metrics.get(f"{key}_low", -math.inf)
    high = metrics.get(f"{key}_high", math.inf)
    return f"{shown(low, 3)} to {shown(high, 3)}"
