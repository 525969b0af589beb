"""All that a run has to say: what its pictures and its report are made from."""

from dataclasses import dataclass, field

from trialbook.evaluation.leaderboard import Leaderboard
from trialbook.evaluation.outcome import Outcome
from trialbook.evaluation.studies import StudySummary
from trialbook.problems import Notice


@dataclass(eq=False)
class Findings:
    title: str  # the run's name
    outcome: Outcome  # of the run's own model: in a study or a comparison, the winner
    verdict: str  # a few plain sentences
    warnings: list[Notice]  # the table's, the model's and the search's
    study: StudySummary | None = None
    leaderboard: Leaderboard | None = None
    rivals: dict[str, Outcome] = field(default_factory=dict)  # for each row of the leaderboard
    within_comparison: bool = False  # its parent run has the pictures of the data
    run_id: str = ""
    model_uri: str = ""
    command: str = ""  # the one that made the run, free of passwords; empty for a Python call
