"""All that a run has to say: what its pictures and its report are made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.registry import BASELINE
from trialbook.inspection.feature_ranking import rank_features
from trialbook.inspection.permutation import Permutations, permutation_importance, shared_rows
from trialbook.inspection.plane import Plane, plane_for
from trialbook.inspection.segments import WeakSegment, segment_scores, weak_segments
from trialbook.reporting.wording import wording_of
from trialbook.reporting.wording.phrases import counted
from trialbook.rounding import short, shown
from trialbook.selection.leaderboard import Leaderboard
from trialbook.tuning.records import StudySummary


@dataclass(eq=False)
class RunReport:
    title: str  # the run's name
    evaluated: EvaluatedModel  # of the run's own model: in a study or a comparison, the winner
    verdict: str  # a few plain sentences
    warnings: list[Notice]  # the table's, the model's and the search's
    study: StudySummary | None = None
    leaderboard: Leaderboard | None = None
    rivals: dict[str, EvaluatedModel] = field(
        default_factory=dict
    )  # for each row of the leaderboard
    within_comparison: bool = False  # its parent run has the pictures of the data
    run_id: str = ""
    model_uri: str = ""
    command: str = ""  # the one that made the run, free of passwords; empty for a Python call
    link: str = ""  # to the run in MLflow's UI
    ui_command: str = ""  # that starts the UI, unless the store is a server
    registered: str | None = None
    drift: list[Notice] | None = None  # in a run of `evaluate`

    # Each of these is worked out once, so that every picture and sentence has the same figures.

    @cached_property
    def plane(self) -> Plane | None:
        return plane_for(self.evaluated)

    @cached_property
    def contenders(self) -> dict[str, EvaluatedModel]:
        """The leaderboard's models, best first. Of the baseline there is nothing to draw."""
        rows = self.leaderboard.standings if self.leaderboard else []
        return {row.family: self.rivals[row.family] for row in rows if row.family != BASELINE}

    @cached_property
    def shuffled_rows(self) -> int | None:
        return shared_rows(self.contenders.values()) if self.contenders else None

    @cached_property
    def importance(self) -> Permutations:
        return permutation_importance(self.evaluated, self.shuffled_rows)

    @property
    def leading_columns(self) -> list[str]:
        """By the model's importance, or where there was no time for that, by the table alone."""
        if "importance" in vars(self):
            return list(self.importance.table["column"])
        return rank_features(self.evaluated.table, self.evaluated.split).features

    @cached_property
    def segments(self) -> list[dict[str, Any]]:
        return (
            []
            if self.within_comparison
            else segment_scores(self.evaluated, self.evaluated.dataset.settings.by)
        )

    @cached_property
    def weak_segments(self) -> list[WeakSegment]:
        return [] if self.within_comparison else weak_segments(self.evaluated)


def label_of(family: str, params: Mapping[str, Any]) -> str:
    """A family with the parameters that set a run apart."""
    return " ".join([family, *(f"{name}={short(value)}" for name, value in params.items())])[:150]


def study_report(
    study: StudySummary, evaluated: EvaluatedModel, within_comparison: bool = False
) -> RunReport:
    counts = ", ".join(f"{count} {state}" for state, count in study.counts.items())
    verdict = f"Of {counted(len(study.trials), 'trial')} ({counts}), "
    if best := study.best:
        verdict += (
            f"trial {best.number} has the best cross-validated {study.metric.title}, "
            f"{shown(best.score or 0)}. "
        )
    else:
        verdict += "none finished in time. "
    return RunReport(
        "",
        evaluated,
        verdict + in_words(evaluated),
        _warnings_of(evaluated),
        study,
        within_comparison=within_comparison,
    )


def model_report(evaluated: EvaluatedModel, within_comparison: bool = False) -> RunReport:
    return RunReport(
        "",
        evaluated,
        in_words(evaluated),
        _warnings_of(evaluated),
        within_comparison=within_comparison,
    )


def comparison_report(
    board: Leaderboard, rivals: dict[str, EvaluatedModel], chosen: str, left_out: Sequence[Notice]
) -> RunReport:
    winner = rivals[chosen]
    # Of one family's warnings, these bear on the whole comparison.
    shared = [
        w
        for each in rivals.values()
        for w in each.warnings
        if w.code in ("too_little_time", "trials_failed")
    ]
    warnings = dict.fromkeys([*board.warnings, *_warnings_of(winner), *shared, *left_out])
    return RunReport(
        "", winner, f"{board.conclusion} {in_words(winner)}", list(warnings), None, board, rivals
    )


def in_words(evaluated: EvaluatedModel) -> str:
    return " ".join(wording_of(evaluated).quality())


def _warnings_of(evaluated: EvaluatedModel) -> list[Notice]:
    return [*evaluated.dataset.warnings, *evaluated.warnings, *wording_of(evaluated).overfitting()]
