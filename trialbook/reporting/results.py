"""What the commands give back. A result's public attributes are its JSON fields."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from trialbook.errors import Notice

if TYPE_CHECKING:
    from trialbook.fitting.dataset import Dataset
    from trialbook.reporting.run_report import RunReport


@dataclass(kw_only=True)
class Result:
    warnings: list[Notice]

    def to_dict(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return public | {"warnings": [asdict(notice) for notice in self.warnings]}

    def __str__(self) -> str:
        from trialbook.reporting.terminal import summary, warning_lines

        return "\n".join([summary(self), *warning_lines(self.warnings)])


@dataclass(kw_only=True)
class CheckResult(Result):
    rows: int
    target: str
    classes: dict[str, int]
    columns: list[dict[str, Any]]
    _dataset: "Dataset" = field(repr=False)

    def _repr_html_(self) -> str:
        from html import escape

        return f"<pre>{escape(str(self))}</pre>"


@dataclass(kw_only=True)
class TrainResult(Result):
    run_id: str
    model_uri: str
    family: str
    params: dict[str, Any]
    classes: list[str]
    metrics: dict[str, float]
    confusion_matrix: list[list[int]]
    _report: "RunReport" = field(repr=False)
    _registered: str | None = field(default=None, repr=False)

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
    study: str
