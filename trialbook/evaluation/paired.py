"""Which families the folds can tell apart.

Two families' scores on the same J folds are compared by Nadeau and Bengio's corrected t-test:
folds share training rows, so the variance of their mean difference is s² (1/J + held/fitted),
not s²/J. The best family is known only afterwards, so Holm's correction covers every pair.

Forward folds have a `held_share` of 0. Their periods may differ in scale, as when sales grow, so
each fold's difference is taken as a share of its two scores' distance from perfect.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy import special

from trialbook.rounding import significant
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import mean_score

LEVEL = 0.05
_FORWARD = 0.0  # the held share of forward folds
# The first forward fold has little to learn from, so even a good model's lead is uneven. Where it
# leaves two thirds of the loss or less, it is no luck of a search, and a milder test serves.
_FAR_AHEAD = 0.2
_LEVEL_FAR_AHEAD = 0.1
# Counts of right answers move in steps, so a few forward folds often agree by chance. At the usual
# level, a search on noise beat the baseline by accuracy in 6% of draws.
_LEVEL_OF_COUNTS = 0.5
_ROUNDING = 1e-9  # of a score


def standard_error(scores: np.ndarray, held_share: float) -> float:
    return float(np.sqrt(scores.var(ddof=1) * (1 / len(scores) + held_share)))


def fold_interval(fold_scores: Sequence[float], held_share: float) -> tuple[float, float]:
    """Give a 95% interval for a cross-validated mean."""
    scores = np.array([score for score in fold_scores if not np.isnan(score)])
    if len(scores) < 2:
        return np.nan, np.nan
    half = special.stdtrit(len(scores) - 1, 1 - LEVEL / 2) * standard_error(scores, held_share)
    return float(scores.mean() - half), float(scores.mean() + half)


def p_value(first: Sequence[float], second: Sequence[float], held_share: float) -> float:
    """Test that two lists of losses, of which 0 is perfect, are equal on average."""
    gaps = np.subtract(first, second)
    gaps = gaps[~np.isnan(gaps)]
    if len(gaps) < 2 or abs(gaps.mean()) <= _ROUNDING * np.nanmax(np.abs(first)):
        return 1.0
    if held_share == _FORWARD:
        relative = _relative_gaps(first, second)
        if relative.mean() * gaps.mean() <= 0:  # the one that leads on average trails mostly
            return 1.0
        gaps = relative
    t = abs(gaps.mean()) / max(standard_error(gaps, held_share), 1e-300)
    return float(2 * special.stdtr(len(gaps) - 1, -t))


def _relative_gaps(first: Sequence[float], second: Sequence[float]) -> np.ndarray:
    """Each lies between -1 and 1. Half the other's loss gives -1/3."""
    gaps = np.subtract(first, second) / (np.abs(first) + np.abs(second)).clip(1e-300)
    return gaps[~np.isnan(gaps)]


def as_losses(scores: Sequence[float], metric: Metric) -> list[float]:
    return [metric.sign * (score - metric.perfect) for score in scores]


def beats_chance(
    scores: Sequence[float], by_chance: Sequence[float], metric: Metric, held_share: float
) -> bool:
    """Say whether a searched model's scores are better than those that need no features."""
    losses = as_losses(scores, metric)
    losses_by_chance = as_losses(by_chance, metric)
    if not mean_score(np.subtract(losses_by_chance, losses).tolist()) > 0:
        return False
    level = metric.no_skill_level
    if held_share == _FORWARD:
        if _relative_gaps(losses_by_chance, losses).mean() >= _FAR_AHEAD:
            level = _LEVEL_FAR_AHEAD
        elif metric.of_confusion:
            level *= _LEVEL_OF_COUNTS
    return p_value(losses, losses_by_chance, held_share) <= level


def verdicts(
    losses: Mapping[str, Sequence[float]], held_share: float, preferred: str | None = None
) -> dict[str, str]:
    """Give `best`, `tied` or `worse` for each name, best first.

    Of equals, the earlier is best. So is `preferred`, if the folds cannot tell it from the lowest.
    """
    ranked = sorted(losses, key=lambda name: significant(mean_score(losses[name])))
    tests = {(a, b): p_value(losses[a], losses[b], held_share) for a, b in combinations(ranked, 2)}
    found = dict.fromkeys(ranked, "tied")
    for place, (ahead, behind) in enumerate(sorted(tests, key=tests.__getitem__)):
        if tests[ahead, behind] * (len(tests) - place) > LEVEL:
            break
        if ahead == ranked[0]:
            found[behind] = "worse"
    best = ranked[0]
    if preferred and found.get(preferred) == "tied":
        best = preferred
    return {best: "best"} | {name: verdict for name, verdict in found.items() if name != best}
