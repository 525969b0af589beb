"""The families side by side, and what to conclude."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from trialbook.errors import Notice
from trialbook.evaluation.paired import beats_chance, fold_interval, verdicts
from trialbook.tasks.classification.metrics import Metric
from trialbook.tasks.out_of_fold import mean_score

_ENOUGH_FOLDS = 5


@dataclass(frozen=True)
class LeaderboardRow:
    family: str
    verdict: str  # best, tied or worse
    score: float  # the cross-validated metric, with its 95% interval
    low: float
    high: float


@dataclass(frozen=True)
class Leaderboard:
    metric: Metric
    standings: list[LeaderboardRow]  # best first
    conclusion: str
    warnings: list[Notice]


def rank(
    fold_scores: Mapping[str, Sequence[float]],
    metric: Metric,
    held_share: float,
    by_chance: Sequence[float],
) -> Leaderboard:
    """`fold_scores` runs from the simplest family to the most complex, `baseline` first.

    `by_chance` is what each fold's score must exceed for a model to be said to beat the baseline.
    """
    losses = {name: [metric.sign * each for each in scores] for name, scores in fold_scores.items()}
    found = verdicts(losses, held_share)
    if found["baseline"] != "best":
        beaten = any(beats_chance(s, by_chance, metric, held_share) for s in fold_scores.values())
        found["baseline"] = "worse" if beaten else "tied"
    standings = []
    for name, verdict in found.items():
        low, high = fold_interval(fold_scores[name], held_share)
        high = min(high, 1) if metric.sign < 0 else high
        standings.append(
            LeaderboardRow(name, verdict, mean_score(fold_scores[name]), max(low, 0), high)
        )
    best = standings[0].family
    if found["baseline"] != "worse":
        message = (
            f"No model beats the baseline, which only predicts the class shares: on {metric.title} "
            "the folds do not show that any does better than chance. Do not rely on this model; "
            "bring more rows or more telling features."
        )
        if len(fold_scores[best]) < _ENOUGH_FOLDS:
            message += (
                f" With only {len(fold_scores[best])} folds little can be shown: raise --folds."
            )
        return Leaderboard(metric, standings, message, [Notice("no_skill", None, message)])
    tied = [name for name in fold_scores if found[name] == "tied"]
    simplest = next(name for name in fold_scores if found[name] != "worse")
    opening = f"{best} has the best cross-validated {metric.title}"
    if not tied:
        conclusion = f"{opening}, by more than chance explains, and it beats the baseline."
    else:
        conclusion = f"{opening} and beats the baseline, but the folds cannot tell it from "
        conclusion += f"{_listed(tied)}. "
        if simplest == best:
            conclusion += "It is also the simplest of them, so use it."
        else:
            conclusion += f"On this evidence {simplest}, which is simpler, is as good."
    return Leaderboard(metric, standings, conclusion, [])


def _listed(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
