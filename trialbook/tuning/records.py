"""What a study found, as plain data."""

from dataclasses import dataclass, field
from typing import Any, Literal

from trialbook.families.parameters import Params
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import mean_score

TrialState = Literal["complete", "pruned", "failed"]

OUT_OF_TIME = "Time ran out."


@dataclass
class TrialRecord:
    """One trial. It is stored with the Optuna trial as JSON, and its MLflow run is made from it."""

    state: TrialState
    number: int = 0
    params: Params = field(default_factory=dict)  # all of the family's, with those the folds chose
    sampled: Params = field(default_factory=dict)  # the dimensions of the search space
    # The study's metric. For a pruned trial it is an estimate: the best trial's score, plus the
    # gap between the two on the folds that both ran.
    score: float | None = None
    fold_scores: dict[str, list[float]] = field(default_factory=dict)  # by metric, then by fold
    training_loss: float | None = None  # mean loss on the folds' own rows, where measured
    reason: str | None = None  # why it was pruned or failed
    rows: int | None = None  # the most rows fitted in a fold, where time set a limit
    screening_loss: float | None = None  # on a large table: its loss when fitted on a sample
    seconds: float = 0.0
    predict_seconds: float = 0.0  # for one held row
    started: float = 0.0  # seconds since 1970
    out_of_time: bool = False  # that is why it was pruned

    @property
    def cv_metrics(self) -> dict[str, float]:
        if self.state != "complete":
            return {}
        return {f"cv_{name}": mean_score(scores) for name, scores in self.fold_scores.items()}

    def prune(self, reason: str, estimate: float | None) -> None:
        self.state = "pruned"
        self.reason = reason
        self.score = estimate


@dataclass(eq=False)
class StudySummary:
    family: str
    metric: Metric
    trials: list[TrialRecord]  # the finished ones, by number
    distributions: dict[str, Any]  # Optuna's, for each name in the trials' `sampled`
    best: TrialRecord | None  # None where time ran out before any trial was complete
    loss: Metric  # that the trials' training is scored by

    @property
    def counts(self) -> dict[str, int]:
        states = [trial.state for trial in self.trials]
        return {state: states.count(state) for state in ("complete", "pruned", "failed")}
