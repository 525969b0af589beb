"""All that a run has to say: what its pictures and its report are made from."""

from dataclasses import dataclass, field

from trialbook.errors import Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.leaderboard import Leaderboard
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
