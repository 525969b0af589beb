"""A run as HTML: the self-contained report, and the summary that a notebook shows."""

import base64
import shlex
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from trialbook import __version__
from trialbook.evaluation.findings import Findings
from trialbook.evaluation.metrics import METRICS
from trialbook.evaluation.mistakes import class_scores, misclassified
from trialbook.evaluation.outcome import Outcome
from trialbook.evaluation.telling import telling_features

_MISTAKES_LISTED, _FEATURES_LISTED = 10, 4


def write_report(findings: Findings, folder: Path) -> None:
    """Write report.html into the folder, with the pictures that lie there inside it."""
    outcome = findings.outcome
    page = _templates().get_template("report.html")
    html = page.render(
        **_facts(findings),
        pictures={path.stem: _data_url(path) for path in folder.glob("*.png")},
        files=sorted(path.name for path in folder.glob("*.csv")),
        class_scores=class_scores(outcome).to_dict("records"),
        mistakes=_worst_mistakes(outcome),
        version=__version__,
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.html").write_text(html, encoding="utf-8", errors="replace")


def summary_html(findings: Findings) -> str:
    """A fragment with no pictures and no style sheet."""
    return _templates().get_template("summary.html").render(**_facts(findings))


def _facts(findings: Findings) -> dict[str, Any]:
    outcome = findings.outcome
    return {
        "findings": findings,
        "outcome": outcome,
        "table": outcome.table,
        "metrics": [
            metric for metric in METRICS.values() if f"test_{metric.name}" in outcome.metrics
        ],
    }


def _worst_mistakes(outcome: Outcome) -> pd.DataFrame:
    """The first lines of misclassified.csv, with only the most telling features."""
    mistakes = misclassified(outcome).head(_MISTAKES_LISTED)
    ours = len(mistakes.columns) - len(outcome.table.columns)
    telling = telling_features(outcome.table, outcome.split).features[:_FEATURES_LISTED]
    positions = [ours + outcome.table.frame.columns.get_loc(name) for name in telling]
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
        loader=jinja2.PackageLoader("trialbook.plots"),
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
