"""A run as HTML: the self-contained report, and the summary that a notebook shows."""

import base64
import shlex
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from trialbook import __version__
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.mistakes import class_scores, misclassified
from trialbook.reporting.run_report import RunReport
from trialbook.tasks.classification.metrics import METRICS

_MISTAKES_LISTED, _FEATURES_LISTED = 10, 4


def write_report(report: RunReport, folder: Path) -> None:
    """Write report.html into the folder, with the pictures that lie there inside it."""
    evaluated = report.evaluated
    page = _templates().get_template("report.html")
    html = page.render(
        **_facts(report),
        pictures={path.stem: _data_url(path) for path in folder.glob("*.png")},
        files=sorted(path.name for path in folder.glob("*.csv")),
        class_scores=class_scores(evaluated).to_dict("records"),
        mistakes=_worst_mistakes(evaluated),
        version=__version__,
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.html").write_text(html, encoding="utf-8", errors="replace")


def summary_html(report: RunReport) -> str:
    """A fragment with no pictures and no style sheet."""
    return _templates().get_template("summary.html").render(**_facts(report))


def _facts(report: RunReport) -> dict[str, Any]:
    evaluated = report.evaluated
    return {
        "report": report,
        "evaluated": evaluated,
        "table": evaluated.table,
        "metrics": [
            metric for metric in METRICS.values() if f"test_{metric.name}" in evaluated.metrics
        ],
    }


def _worst_mistakes(evaluated: EvaluatedModel) -> pd.DataFrame:
    """The first lines of misclassified.csv, with only the most telling features."""
    mistakes = misclassified(evaluated).head(_MISTAKES_LISTED)
    ours = len(mistakes.columns) - len(evaluated.table.columns)
    telling = rank_features(evaluated.table, evaluated.split).features[:_FEATURES_LISTED]
    positions = [ours + evaluated.table.frame.columns.get_loc(name) for name in telling]
    return mistakes.iloc[:, [*range(4), *positions]]


def _data_url(path: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "None" if value is None else "(missing)"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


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
        "score": "{:.3f}".format,
        "shell": shlex.quote,
    }
    return environment
