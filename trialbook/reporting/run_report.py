"""All that a run has to say: what its pictures and its report are made from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.registry import BASELINE
from trialbook.inspection.protected import ProtectedColumn, protected_columns
from trialbook.inspection.segments import WeakSegment, segment_scores
from trialbook.problems.interface import Pages
from trialbook.reporting.insights import Insights
from trialbook.reporting.later_rows import LaterRows
from trialbook.reporting.wording import wording_of
from trialbook.reporting.wording.leaderboard import conclusion_of, skill_warnings
from trialbook.reporting.wording.trials import best_trial
from trialbook.selection.leaderboard import Leaderboard
from trialbook.tuning.records import StudySummary

_OF_THE_WHOLE = ("too_little_time", "trials_failed")  # a family's warnings that a comparison shares
_STANDINGS = {
    "best": "it is best",
    "tied": "it is tied with the best",
    "unclear": "it is unclear whether it is worse than the best",
    "worse": "it is worse than the best",
}


@dataclass(frozen=True, eq=False)
class RunReport:
    evaluated: EvaluatedModel  # of the run's own model: in a study or a comparison, the winner
    warnings: list[Notice]  # the table's, the model's and the search's
    conclusion: str = ""  # of the search, the comparison or the rerun, in an analyst's terms
    study: StudySummary | None = None
    leaderboard: Leaderboard | None = None
    rivals: dict[str, EvaluatedModel] = field(default_factory=dict)  # for the leaderboard's rows
    standing: str | None = None  # of a family's run within a comparison: its verdict there
    later: LaterRows | None = None  # in a run of `evaluate`

    @property
    def within_comparison(self) -> bool:
        """Whether a parent run has the pictures of the data, and most others."""
        return self.standing is not None

    @property
    def pages(self) -> Pages:
        return self.evaluated.problem.pages

    @cached_property
    def insights(self) -> Insights:
        return Insights(self.evaluated)

    @cached_property
    def contenders(self) -> dict[str, EvaluatedModel]:
        """The leaderboard's models, best first. Of the baseline there is nothing to draw."""
        rows = self.leaderboard.standings if self.leaderboard else []
        return {row.family: self.rivals[row.family] for row in rows if row.family != BASELINE}

    @cached_property
    def segments(self) -> list[dict[str, Any]]:
        if self.within_comparison:
            return []
        return segment_scores(self.evaluated, self.evaluated.dataset.settings.by)

    @cached_property
    def protected(self) -> list[ProtectedColumn]:
        return protected_columns(self.evaluated)

    @cached_property
    def weak_segments(self) -> list[WeakSegment]:
        return [] if self.within_comparison else self.pages.weak_segments(self.evaluated)


def model_report(
    evaluated: EvaluatedModel, study: StudySummary | None = None, standing: str | None = None
) -> RunReport:
    """Report one model, and the study that found it if there was one."""
    sentences = [best_trial(study)] if study else []
    if standing:
        sentences.append(f"In the comparison {_STANDINGS[standing]}.")
    conclusion = " ".join(sentences)
    warnings = [*evaluated.dataset.warnings, *evaluated.warnings]
    warnings += wording_of(evaluated).overfitting()
    return RunReport(evaluated, warnings, conclusion, study, standing=standing)


def comparison_report(
    board: Leaderboard, rivals: dict[str, EvaluatedModel], chosen: str, left_out: Sequence[Notice]
) -> RunReport:
    """Report the chosen model. It gets no warning of overfitting: simpler ones did no better."""
    model = rivals[chosen]
    warnings = [*skill_warnings(board, model), *model.dataset.warnings, *model.warnings]
    for rival in rivals.values():
        warnings += [notice for notice in rival.warnings if notice.code in _OF_THE_WHOLE]
    warnings = list(dict.fromkeys([*warnings, *left_out]))
    return RunReport(model, warnings, conclusion_of(board, model), leaderboard=board, rivals=rivals)
