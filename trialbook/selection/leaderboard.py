"""The families side by side, and what to conclude."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from trialbook.errors import Notice
from trialbook.evaluation.paired import as_losses, beats_chance, fold_interval, verdicts
from trialbook.families.registry import BASELINE, BLEND
from trialbook.rounding import significant
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import mean_score

_ENOUGH_FOLDS = 5
# A score is close to the best within these shares of the best's own shortfall, or of its lead over
# the baseline.
_CLOSE = 0.05
_CLOSE_BY_LEAD = 0.02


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
    recommended: str  # the simplest family that is as good as the best


def rank(
    fold_scores: Mapping[str, Sequence[float]],
    metric: Metric,
    held_share: float,
    by_chance: Sequence[float],
    baseline_words: str = "the class shares",
) -> Leaderboard:
    """`fold_scores` runs from the simplest family to the most complex, `baseline` first.

    `by_chance` is what each fold's score must exceed for a model to be said to beat the baseline.
    """
    losses = {name: as_losses(scores, metric) for name, scores in fold_scores.items()}
    skilled = [
        name
        for name, scores in fold_scores.items()
        if beats_chance(scores, by_chance, metric, held_share)
    ]
    means = {name: mean_score(scores) for name, scores in fold_scores.items()}
    lowest = min(means, key=lambda name: metric.sign * means[name])
    shortfall = metric.shortfall(means[lowest])
    lead = metric.sign * (means[BASELINE] - means[lowest])

    def is_close(name: str, slack: float = 1) -> bool:
        """A test without power is no evidence of equality, so a tie alone is not enough."""
        behind = metric.sign * (means[name] - means[lowest])
        return name in skilled and behind <= slack * max(_CLOSE * shortfall, _CLOSE_BY_LEAD * lead)

    # A family's score is that of its luckiest trial, and the blend's is not.
    found = verdicts(
        losses, held_share, BLEND if BLEND in means and is_close(BLEND, slack=3) else None
    )
    if found[BASELINE] != "best":
        found[BASELINE] = "worse" if skilled else "tied"
    standings = []
    bounds = sorted((metric.perfect, metric.worst))
    for name, verdict in found.items():
        low, high = np.clip(
            fold_interval(fold_scores[name], held_share), bounds[0], bounds[1]
        ).tolist()
        standings.append(LeaderboardRow(name, verdict, means[name], low, high))
    best = standings[0].family
    if found[BASELINE] != "worse":
        message = (
            f"No model beats the baseline, which only predicts {baseline_words}: on {metric.title} "
            "the folds do not show that any does better than chance. Do not rely on this model; "
            "bring more rows or more telling features."
        )
        if len(fold_scores[best]) < _ENOUGH_FOLDS:
            message += (
                f" With only {len(fold_scores[best])} folds little can be shown: raise --folds."
            )
        return Leaderboard(metric, standings, message, [Notice("no_skill", None, message)], best)
    tied = [name for name in fold_scores if found[name] == "tied"]
    simplest = next(
        name for name in fold_scores if name == best or (name in tied and is_close(name))
    )
    opening = f"{best} has the best cross-validated {metric.title}"
    if significant(means[best]) != significant(means[lowest]):
        conclusion = (
            f"{best} beats the baseline, and on {metric.title} the folds cannot tell it from "
            f"{_listed(tied)}. It is chosen since the score of {lowest}, though a little "
            "better, is that of its luckiest trial."
        )
    elif tied:
        conclusion = (
            f"{opening} and beats the baseline, but the folds cannot tell it from {_listed(tied)}."
        )
    else:
        conclusion = f"{opening}, by more than chance explains, and it beats the baseline."
    if simplest != best:
        conclusion += f" On this evidence {simplest}, which is simpler, is as good."
    elif any(name in tied for name in list(fold_scores)[: list(fold_scores).index(best)]):
        conclusion += " The simpler ones score too far behind to be called as good, so use it."
    elif tied:
        conclusion += " It is also the simplest of them, so use it."
    return Leaderboard(metric, standings, conclusion, [], simplest)


def _listed(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
