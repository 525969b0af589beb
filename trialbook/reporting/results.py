"""What the commands give back. A result's public attributes are its JSON fields."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

from trialbook.errors import Notice, inert
from trialbook.reporting.text import grid
from trialbook.rounding import short, shown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from trialbook.fitting.dataset import Dataset
    from trialbook.models.model import Model
    from trialbook.reporting.run_report import RunReport


@dataclass(kw_only=True)
class Result:
    warnings: list[Notice]

    @property
    def exit_status(self) -> int:
        """The command ends with this: 0, or 3 for a verdict that a scheduler should act on."""
        return 0

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        public = {
            each.name: getattr(self, each.name)
            for each in fields(self)
            if not each.name.startswith("_")
        }
        return public | {"warnings": [asdict(notice) for notice in self.warnings]}

    def summary(self) -> str:
        """What the command prints."""
        return "\n".join(map(inert, self._lines()))

    def _lines(self) -> list[str]:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join([self.summary(), *warning_lines(self.warnings)])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def warning_lines(warnings: Sequence[Notice]) -> list[str]:
    return [inert(f"warning [{notice.code}]: {notice.message}") for notice in warnings]


@dataclass(kw_only=True)
class CheckResult(Result):
    rows: int
    target: str
    task: str
    classes: dict[str, int]
    columns: list[dict[str, Any]]
    split: dict[str, str | None]
    _dataset: "Dataset" = field(repr=False)

    def _lines(self) -> list[str]:
        from trialbook.reporting.terminal import check_lines

        return check_lines(self._dataset)


@dataclass(kw_only=True)
class TrainResult(Result):
    run_id: str
    model_uri: str
    task: str
    family: str
    params: dict[str, Any]
    classes: list[str]
    metrics: dict[str, float]
    confusion_matrix: list[list[int]]
    segments: list[dict[str, Any]]
    split: dict[str, str | None]
    scenarios: list[dict[str, Any]]
    _report: "RunReport" = field(repr=False)

    @classmethod
    def of(cls, report: "RunReport", **more: Any) -> Self:
        evaluated = report.evaluated
        counts = getattr(evaluated.test, "counts", None)
        return cls(
            warnings=report.warnings,
            run_id=report.run_id,
            model_uri=report.model_uri,
            task=evaluated.task.name,
            family=evaluated.family,
            params=evaluated.params,
            classes=list(evaluated.table.classes),
            metrics=evaluated.metrics,
            confusion_matrix=[] if counts is None else counts.tolist(),
            segments=report.segments,
            split=evaluated.split.to_dict(),
            scenarios=[scenario.to_dict() for scenario in evaluated.scenarios],
            _report=report,
            **more,
        )

    @property
    def model(self) -> "Model":
        """The logged model, with `predict`, `predict_proba` and `members`."""
        return self._report.evaluated.logged_model

    @cached_property
    def test_predictions(self) -> "pd.DataFrame":
        from trialbook.evaluation.prediction_tables import table_of_test_rows

        return table_of_test_rows(self._report.evaluated)

    @cached_property
    def oof_predictions(self) -> "pd.DataFrame":
        """A run that had no need of folds is cross-validated when this is first asked for."""
        from trialbook.evaluation.prediction_tables import table_of_folds
        from trialbook.tuning.trial import cross_validate

        evaluated = self._report.evaluated
        job = evaluated.fits[0][0].job
        held = evaluated.out_of_fold or cross_validate(
            evaluated.dataset.job_context(), job.family, job.params
        )
        return table_of_folds(evaluated, held)

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        from trialbook.reporting.artifacts import figures_of

        return figures_of(self._report)

    def _lines(self) -> list[str]:
        from trialbook.reporting.terminal import run_lines

        return run_lines(self._report)

    def _repr_html_(self) -> str:
        from trialbook.reporting.html import summary_html

        return summary_html(self._report)


@dataclass(kw_only=True)
class SearchResult(TrainResult):
    trials: dict[str, int]
    study: str


@dataclass(kw_only=True)
class CompareResult(TrainResult):
    leaderboard: list[dict[str, Any]]
    conclusion: str
    recommended: str
    study: str


@dataclass(kw_only=True)
class EvaluateResult(Result):
    run_id: str
    metrics: dict[str, float]
    segments: list[dict[str, Any]]
    drift: list[dict[str, Any]]
    conclusion: str
    _report: "RunReport | None" = field(default=None, repr=False)  # of labelled rows
    _links: list[str] = field(default_factory=list, repr=False)

    def _lines(self) -> list[str]:
        from trialbook.reporting.terminal import run_lines

        if self._report:
            return run_lines(self._report)
        return [self.conclusion, "", f"Run:    {self.run_id}", *self._links]

    def _repr_html_(self) -> str:
        from trialbook.reporting.html import summary_html

        return summary_html(self._report) if self._report else super()._repr_html_()


@dataclass(kw_only=True)
class RunsResult(Result):
    runs: list[dict[str, Any]]
    _sort: str | None = field(default=None, repr=False)

    def _rows(self) -> list[list[str]]:
        usual = ("cv_log_loss", "test_log_loss", "test_accuracy", "cv_rmse", "test_rmse", "test_r2")
        keys = [
            key
            for key in dict.fromkeys([self._sort or "", *usual])
            if any(key in run["metrics"] for run in self.runs)
        ]
        rows = [["run", "started", "name", "table", "model", *keys, "note"]]
        for run in self.runs:
            scores = [shown(run["metrics"][key]) if key in run["metrics"] else "" for key in keys]
            names = [
                run["run_id"][:8],
                run["started"][:16].replace("T", " "),
                run["name"],
                run["table"],
                run["family"],
            ]
            rows.append([each or "" for each in (*names, *scores, run["note"])])
        return rows

    def _lines(self) -> list[str]:
        return grid(self._rows()) if self.runs else ["There are no such runs in this store."]

    def _repr_html_(self) -> str:
        return _html_table(self._rows())


@dataclass(kw_only=True)
class DiffResult(Result):
    changes: list[dict[str, Any]]
    same_test_rows: bool
    difference: dict[str, Any] | None
    verdict: str
    conclusion: str
    _names: tuple[str, str] = field(repr=False)

    def _rows(self) -> list[list[str]]:
        cells = [
            [each["what"], *("-" if each[side] is None else short(each[side]) for side in "ab")]
            for each in self.changes
        ]
        return [["", "A", "B"], ["run", *self._names], *cells]

    def _lines(self) -> list[str]:
        return [*grid(self._rows()), "", self.conclusion]

    def _repr_html_(self) -> str:
        return (
            "<p class='tex2jax_ignore "
            f"mathjax_ignore'>{escape(self.conclusion)}</p>{_html_table(self._rows())}"
        )


def _html_table(rows: list[list[str]]) -> str:
    """The two classes keep Jupyter from reading a user's $ signs as mathematics."""
    lines = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for at, row in enumerate(rows)
        for tag in ["td" if at else "th"]
    )
    return (
        f"<table class='tex2jax_ignore mathjax_ignore'><tr>{'</tr><tr>'.join(lines)}</tr></table>"
    )
