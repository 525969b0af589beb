"""A run as HTML: the self-contained report, and the summary that a notebook shows."""

import math
import shlex
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from trialbook import __version__
from trialbook.errors import Notice
from trialbook.inspection.lift import lift_table
from trialbook.inspection.mistakes import class_scores, largest_errors, misclassified
from trialbook.reporting.figures import report_figure
from trialbook.reporting.run_report import RunReport
from trialbook.reporting.terminal import interval_text, segment_rows
from trialbook.reporting.wording import wording_of
from trialbook.rounding import shown

_MISTAKES_LISTED = 10
_FEATURES_LISTED = 4


def write_report(report: RunReport, folder: Path) -> None:
    """Write report.html into the folder, with the pictures that lie there inside it."""
    evaluated = report.evaluated
    files = {path.name for path in folder.glob("*.csv")}

    def if_own(name: str, make: Callable[[], Any]) -> Any:
        return make() if evaluated.task.classes else None

    mistakes = misclassified(evaluated) if evaluated.task.classes else largest_errors(evaluated)
    wording = wording_of(evaluated)
    said = {"does": wording.prediction(), "good": wording.quality(), "wrong": wording.mistakes()}
    answers = {name: " ".join(sentences) for name, sentences in said.items()}
    html = (
        _templates()
        .get_template("report.html")
        .render(
            **_facts(report),
            answers=answers
            | {"columns": _columns_that_matter(report, "permutation_importance.csv" in files)},
            pictures={path.stem: report_figure(path) for path in folder.glob("*.png")},
            files=sorted(files),
            class_scores=if_own("class_scores", lambda: class_scores(evaluated)),
            lift=if_own("lift", lambda: lift_table(evaluated.test)),
            mistakes=_worst_mistakes(report, mistakes),
            version=__version__,
        )
    )
    _write(folder, html)


def write_drift_report(
    title: str, conclusion: str, notices: Sequence[Notice], folder: Path
) -> None:
    """For later rows that have no labels."""
    _write(
        folder,
        _templates()
        .get_template("drift.html")
        .render(title=title, conclusion=conclusion, notices=notices),
    )


def summary_html(report: RunReport) -> str:
    """A fragment with no pictures and no style sheet."""
    return _templates().get_template("summary.html").render(**_facts(report))


def _write(folder: Path, html: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.html").write_text(html, encoding="utf-8", errors="replace")


def _facts(report: RunReport) -> dict[str, Any]:
    evaluated = report.evaluated
    metrics = [
        each for each in evaluated.task.metrics.values() if f"test_{each.name}" in evaluated.metrics
    ]
    return {
        "report": report,
        "evaluated": evaluated,
        "table": evaluated.table,
        "task": evaluated.task,
        "metrics": metrics,
        "test_tables": wording_of(evaluated).test_tables(),
        "segments": segment_rows(report.segments, evaluated.task),
    }


def _columns_that_matter(report: RunReport, measured: bool) -> str:
    if not measured:
        return (
            "The comparison's own report says which."
            if report.within_comparison
            else "There was no time to measure that."
        )
    found = report.importance
    spreads = found.table.iloc[:, 2].to_numpy() / math.sqrt(found.shuffles)
    clear = found.rises[(found.rises > 2 * spreads) & (found.rises > 0.05 * found.rises.max())]
    if clear.empty:
        return (
            "No single column clearly matters: it does about as well with any one of them "
            "scrambled."
        )
    *others, last = names = list(clear.index[:_FEATURES_LISTED])
    if not others:
        return f"It relies on {last}."
    return (
        f"It relies most on {names[0]}, then on "
        f"{', '.join(others[1:])}{' and ' * (len(others) > 1)}{last}."
    )


def _worst_mistakes(report: RunReport, mistakes: pd.DataFrame) -> pd.DataFrame:
    """The first lines, with only the leading features."""
    table = report.evaluated.table
    ours = len(mistakes.columns) - len(table.columns)
    positions = [
        ours + table.frame.columns.get_loc(name)
        for name in report.leading_columns[:_FEATURES_LISTED]
    ]
    return mistakes.head(_MISTAKES_LISTED).iloc[:, [*range(4), *positions]]


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "None" if value is None else "(missing)"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    text = str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)
    return text if len(text) <= 200 else f"{text[:200]}…"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trialbook.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell": _cell,
        "thousands": "{:,}".format,
        "score": partial(shown, digits=3),
        "interval": interval_text,
        "shell": shlex.quote,
    }
    return environment
