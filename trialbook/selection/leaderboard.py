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
_BLENDS_MARGINS = 3  # a family's score is that of its luckiest trial, and the blend's is not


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
    trusts_blend: bool = False,
) -> Leaderboard:
    """Rank the families, which run from the simplest to the most complex, `baseline` first.

    `by_chance` is what each fold's score must exceed for a model to be said to beat the baseline.
    With `trusts_blend`, a tie is enough for the blend to be chosen, however far behind it scores.
    """
    losses = {name: as_losses(scores, metric) for name, scores in fold_scores.items()}
    skilled = [
        name
        for name, scores in fold_scores.items()
        if beats_chance(scores, by_chance, metric, held_share)
    ]
    means = {name: mean_score(scores) for name, scores in fold_scores.items()}
    lowest = min(means, key=lambda name: metric.sign * means[name])
    lead = metric.sign * (means[BASELINE] - means[lowest])
    margin = max(_CLOSE * metric.shortfall(means[lowest]), _CLOSE_BY_LEAD * lead)

    def is_within(name: str, margin: float) -> bool:
        """A test without power is no evidence of equality, so a tie alone is not enough."""
        return name in skilled and metric.sign * (means[name] - means[lowest]) <= margin

    prefers_blend = BLEND in means and is_within(BLEND, _BLENDS_MARGINS * margin)
    if trusts_blend and BLEND in means:
        prefers_blend = metric.sign * means[BLEND] < metric.sign * means[BASELINE]
    found = verdicts(losses, held_share, BLEND if prefers_blend else None)
    if trusts_blend and found.get(BLEND) == "best" and BLEND not in skilled:
        skilled = []  # the verdict is about the model that is chosen
    if found[BASELINE] != "best":
        found[BASELINE] = "worse" if skilled else "tied"
    standings = [
        _row(name, verdict, fold_scores[name], metric, held_share)
        for name, verdict in found.items()
    ]
    best = standings[0].family
    if found[BASELINE] != "worse":
        message = _no_skill(metric, baseline_words, len(fold_scores[best]))
        return Leaderboard(metric, standings, message, [Notice("no_skill", None, message)], best)

    contenders = [name for name in fold_scores if found[name] != "worse"]
    simplest = next(name for name in contenders if name == best or is_within(name, margin))
    luckier = lowest if significant(means[best]) != significant(means[lowest]) else None
    conclusion = _finding(metric, best, contenders, luckier) + _advice(best, contenders, simplest)
    return Leaderboard(metric, standings, conclusion, [], simplest)


def _row(
    name: str, verdict: str, scores: Sequence[float], metric: Metric, held_share: float
) -> LeaderboardRow:
    bounds = sorted((metric.perfect, metric.worst))
    low, high = np.clip(fold_interval(scores, held_share), bounds[0], bounds[1]).tolist()
    return LeaderboardRow(name, verdict, mean_score(scores), low, high)


def _no_skill(metric: Metric, baseline_words: str, folds: int) -> str:
    message = (
        f"No model beats the baseline, which only predicts {baseline_words}: on {metric.title} "
        "the folds do not show that any does better than chance. " + metric.without_skill
    )
    if folds < _ENOUGH_FOLDS:
        message += f" With only {folds} folds little can be shown: raise --folds."
    return message


def _finding(metric: Metric, best: str, contenders: list[str], luckier: str | None) -> str:
    """`luckier` is a family that scores a little better than the blend that is chosen."""
    tied = [name for name in contenders if name != best]
    if luckier:
        return (
            f"{best} beats the baseline, and on {metric.title} the folds cannot tell it from "
            f"{_listed(tied)}. It is chosen since the score of {luckier}, though "
            "better, is that of its luckiest trial."
        )
    opening = f"{best} has the best cross-validated {metric.title}"
    if tied:
        return (
            f"{opening} and beats the baseline, but the folds cannot tell it from {_listed(tied)}."
        )
    return f"{opening}, by more than chance explains, and it beats the baseline."


def _advice(best: str, contenders: list[str], simplest: str) -> str:
    if simplest != best:
        return f" On this evidence {simplest}, which is simpler, is as good."
    if contenders[0] != best:
        return " The simpler ones score too far behind to be called as good, so use it."
    if len(contenders) > 1:
        return " It is also the simplest of them, so use it."
    return ""


def _listed(names: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
