"""Results as text for a terminal."""

from collections.abc import Sequence
from typing import Any

from trialbook.errors import Notice, inert
from trialbook.reporting.results import CheckResult, CompareResult, Result, TrainResult
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tracking.location import ui_command

_MOST_CLASSES_SHOWN = 12


def summary(result: Result) -> str:
    if isinstance(result, CheckResult):
        lines = _check(result)
    else:
        assert isinstance(result, TrainResult)
        lines = _run(result)
    return "\n".join(map(inert, lines))


def warning_lines(warnings: Sequence[Notice]) -> list[str]:
    return [inert(f"warning [{notice.code}]: {notice.message}") for notice in warnings]


def _check(result: CheckResult) -> list[str]:
    table, split = result._dataset.table, result._dataset.split
    classes = [[label, f"{n:,}", f"{n / result.rows:.1%}"] for label, n in result.classes.items()]
    columns = [
        [each.name, each.kind, f"{each.missing:,}", "yes" if each.used else f"no: {each.left_out}"]
        for each in table.columns
    ]
    return [
        f"{table.name}: {result.rows:,} rows, {len(columns)} columns, target {result.target!r}",
        *table.notes,
        f"Split: {split.description}",
        "",
        *_grid([["class", "rows", "share"], *classes]),
        "",
        *_grid([["column", "kind", "missing", "used"], *columns]),
    ]


def _run(result: TrainResult) -> list[str]:
    report = result._report
    table, split = report.evaluated.table, report.evaluated.split
    lines = [f"{table.name}, predicting {table.target!r}: {split.description}", *table.notes, ""]
    if isinstance(result, CompareResult):
        lines += [*_leaderboard(result), ""]
    settings = ", ".join(f"{name}={_short(value)}" for name, value in result.params.items())
    metrics = [
        [metric.title, f"{result.metrics[key]:.4f}", interval_text(result.metrics, key)]
        for name, metric in METRICS.items()
        if (key := f"test_{name}") in result.metrics
    ]
    lines += [report.verdict, "", f"{result.family}: {settings}".rstrip(": "), ""]
    lines += [*_grid([["on the test rows", "", "95% interval"], *metrics]), ""]
    if len(result.classes) <= _MOST_CLASSES_SHOWN:
        rows = zip(result.classes, result.confusion_matrix, strict=True)
        counts = [[label, *map(str, row)] for label, row in rows]
        lines += [*_grid([["true \\ predicted", *result.classes], *counts]), ""]
    lines += [f"Run:    {result.run_id}", f"Model:  {result.model_uri}"]
    if result._registered:
        lines.append(f"Registered as {result._registered}")
    return [*lines, f"See it: {ui_command()}"]


def _leaderboard(result: CompareResult) -> list[str]:
    board = result._report.leaderboard
    assert board
    rows = [["family", "verdict", f"cv {board.metric.title}", "test log loss", "test accuracy", ""]]
    for standing, row in zip(board.standings, result.leaderboard, strict=True):
        metrics = row["metrics"]
        scores = (standing.score, metrics["test_log_loss"], metrics["test_accuracy"])
        interval = interval_text(metrics, "test_accuracy")
        rows.append([row["family"], row["verdict"], *(f"{s:.3f}" for s in scores), f"({interval})"])
    return _grid(rows)


def interval_text(metrics: dict[str, float], key: str) -> str:
    return f"{metrics[f'{key}_low']:.3f} to {metrics.get(f'{key}_high', float('inf')):.3f}"


def _short(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _grid(rows: list[list[str]]) -> list[str]:
    widths = [min(max(map(len, column)), 40) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
