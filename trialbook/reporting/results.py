"""What the commands give back. A result's public attributes are its JSON fields."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

from trialbook.errors import Notice, inert
from trialbook.reporting.page import Opening
from trialbook.reporting.publication import Publication
from trialbook.reporting.text import block_lines, grid, opening_lines, paragraphs, publication_lines
from trialbook.rounding import short, shown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from trialbook.fitting.dataset import Dataset
    from trialbook.reporting.later_rows import LaterRows
    from trialbook.reporting.run_report import RunReport


_LISTED_METRICS = (
    "cv_log_loss",
    "test_log_loss",
    "test_accuracy",
    "cv_rmse",
    "test_rmse",
    "test_r2",
    "cv_rmsse",
    "test_rmsse",
    "cv_mase",
    "test_mase",
)
_MOST_NAMED = 5  # columns, in a warning that stands for several
_SHORT_ID = 8  # characters of a run's id, which are enough to name it to `diff` and `rerun`
_NO_MATHS = "tex2jax_ignore mathjax_ignore"  # or Jupyter would read a user's $ signs as mathematics


@dataclass(kw_only=True)
class Result:
    warnings: list[Notice]

    @property
    def exit_status(self) -> int:
        """The command ends with this: 0, or 3 for a verdict that a scheduler should act on."""
        return 0

    def to_dict(self) -> dict[str, Any]:
        """Give the object that `--json` prints."""
        names = [declared.name for declared in fields(self)]
        public = {name: getattr(self, name) for name in names if not name.startswith("_")}
        return public | {"warnings": [asdict(notice) for notice in self.warnings]}

    def summary(self) -> str:
        """Give the text that the command prints."""
        return "\n".join(map(inert, self._lines()))

    def printed_warnings(self) -> list[Notice]:
        """Give the warnings that follow the summary."""
        return self.warnings

    def _lines(self) -> list[str]:
        raise NotImplementedError

    def __str__(self) -> str:
        return "\n".join([self.summary(), *warning_lines(self.printed_warnings())])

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
    _dataset: Dataset = field(repr=False)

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
    protected: list[dict[str, Any]]
    split: dict[str, str | None]
    scenarios: list[dict[str, Any]]
    _report: RunReport = field(repr=False)
    _publication: Publication = field(repr=False)

    @classmethod
    def of(cls, report: RunReport, publication: Publication, **more: Any) -> Self:
        evaluated = report.evaluated
        counts = getattr(evaluated.test, "counts", None)
        return cls(
            warnings=publication.warnings,
            run_id=publication.run_id,
            model_uri=publication.model_uri,
            task=evaluated.task.name,
            family=evaluated.family,
            params=evaluated.params,
            classes=list(evaluated.table.classes),
            metrics=evaluated.metrics,
            confusion_matrix=[] if counts is None else counts.tolist(),
            segments=report.segments,
            protected=[column.to_dict() for column in report.protected],
            split=evaluated.split.to_dict(),
            scenarios=[scenario.to_dict() for scenario in evaluated.scenarios],
            _report=report,
            _publication=publication,
            **more,
        )

    def __getattr__(self, name: str) -> Any:
        """Give what its problem adds, such as a forecast's `forecast`."""
        if not name.startswith("_"):
            pages = self._report.pages
            evaluated = self._report.evaluated
            added = pages.result_fields(evaluated) | pages.result_tables(evaluated)
            if name in added:
                return added[name]
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | self._report.pages.result_fields(self._report.evaluated)

    @cached_property
    def model(self) -> Any:
        """The logged model, which takes raw rows: for a table, a fitted scikit-learn estimator."""
        evaluated = self._report.evaluated
        return evaluated.problem.training.estimator(evaluated)

    @cached_property
    def test_predictions(self) -> pd.DataFrame:
        evaluated = self._report.evaluated
        return evaluated.problem.training.test_table(evaluated)

    @cached_property
    def oof_predictions(self) -> pd.DataFrame:
        """A run that had no need of folds is cross-validated when this is first asked for."""
        evaluated = self._report.evaluated
        return evaluated.problem.training.folds_table(evaluated, self._report.insights.held)

    @cached_property
    def suspect_rows(self) -> pd.DataFrame:
        """The training and test rows, from the label that looks most wrong to the least."""
        return self._report.pages.suspect_rows(self._report)

    @cached_property
    def figures(self) -> dict[str, Figure]:
        """The run's pictures as matplotlib figures, under their files' names."""
        from trialbook.reporting.artifact_plan import artifact_plan
        from trialbook.reporting.artifacts import figures_of

        return figures_of(artifact_plan(self._report), self._report.evaluated.table)

    def _lines(self) -> list[str]:
        from trialbook.reporting.terminal import run_lines

        return run_lines(self._report, self._publication)

    def _repr_html_(self) -> str:
        from trialbook.reporting.pages.run import notebook_summary

        return notebook_summary(self._report, self._publication)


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

    def printed_warnings(self) -> list[Notice]:
        """Of several warnings of one kind, the first stands for all."""
        by_code: dict[str, list[Notice]] = {}
        for notice in self.warnings:
            by_code.setdefault(notice.code, []).append(notice)
        return [_with_others(first, others) for first, *others in by_code.values()]

    def _lines(self) -> list[str]:
        from trialbook.reporting.terminal import comparison_lines

        return comparison_lines(self._report, self._publication)


def _with_others(first: Notice, others: Sequence[Notice]) -> Notice:
    if not others:
        return first
    columns = [repr(notice.column) for notice in others[:_MOST_NAMED] if notice.column]
    about = f", about {', '.join(columns)}" if columns else ""
    return replace(first, message=f"{first.message} The run has {len(others)} more like it{about}.")


@dataclass(kw_only=True)
class EvaluateResult(Result):
    run_id: str
    verdict: str | None  # None without labels, or without an earlier score
    metrics: dict[str, float]
    segments: list[dict[str, Any]]
    protected: list[dict[str, Any]]
    drift: list[dict[str, Any]]
    conclusion: str
    _later: LaterRows = field(repr=False)
    _publication: Publication = field(repr=False)
    _report: RunReport | None = field(default=None, repr=False)  # of labelled rows
    _strict: bool = field(default=False, repr=False)

    @property
    def exit_status(self) -> int:
        return 3 if self._strict and self.verdict == "worse" else 0

    def _lines(self) -> list[str]:
        from trialbook.reporting.pages.later import later_opening
        from trialbook.reporting.pages.protected import protected_blocks
        from trialbook.reporting.terminal import run_lines

        if self._report:
            return run_lines(self._report, self._publication)
        opening = opening_lines(later_opening(self._later, None))
        groups = block_lines(protected_blocks(self._later.protected))
        return paragraphs(opening, groups, publication_lines(self._publication))

    def _repr_html_(self) -> str:
        from trialbook.reporting.pages.run import notebook_summary

        if self._report:
            return notebook_summary(self._report, self._publication)
        return super()._repr_html_()


@dataclass(kw_only=True)
class RunsResult(Result):
    runs: list[dict[str, Any]]
    _sort: str | None = field(default=None, repr=False)

    def _rows(self) -> list[list[str]]:
        logged = {key for run in self.runs for key in run["metrics"]}
        keys = [key for key in dict.fromkeys([self._sort or "", *_LISTED_METRICS]) if key in logged]
        rows = [["run", "started", "name", "table", "model", *keys, "note"]]
        for run in self.runs:
            minute = run["started"][: len("2000-01-01T00:00")].replace("T", " ")
            names = [run["run_id"][:_SHORT_ID], minute, run["name"], run["table"], run["family"]]
            scores = [shown(run["metrics"][key]) if key in run["metrics"] else "" for key in keys]
            rows.append([cell or "" for cell in (*names, *scores, run["note"])])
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
        rows = [["", "A", "B"], ["run", *self._names]]
        for change in self.changes:
            values = ["-" if change[side] is None else short(change[side]) for side in ("a", "b")]
            rows.append([change["what"], *values])
        return rows

    def _lines(self) -> list[str]:
        return [*grid(self._rows()), "", self.conclusion]

    def _repr_html_(self) -> str:
        return f"<p class='{_NO_MATHS}'>{escape(self.conclusion)}</p>{_html_table(self._rows())}"


@dataclass(kw_only=True)
class PromoteResult(DiffResult):
    promoted: bool
    version: int  # the challenger's
    run_id: str | None  # of the evidence, which a forced move may lack
    _publication: Publication | None = field(repr=False)
    _opening: Opening | None = field(repr=False)

    @property
    def exit_status(self) -> int:
        return 0 if self.promoted else 3

    def _lines(self) -> list[str]:
        if not (self._publication and self._opening):
            return [self.conclusion]
        opening = opening_lines(self._opening)
        return [*opening, "", *super()._lines(), "", *publication_lines(self._publication)]


def _html_table(rows: list[list[str]]) -> str:
    lines = []
    for number, row in enumerate(rows):
        tag = "td" if number else "th"
        cells = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        lines.append(f"<tr>{cells}</tr>")
    return f"<table class='{_NO_MATHS}'>{''.join(lines)}</table>"
