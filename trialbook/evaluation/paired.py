"""Which families the folds can tell apart.

Two families' scores on the same J folds are compared by Nadeau and Bengio's corrected t-test:
folds share training rows, so the variance of their mean difference is s² (1/J + held/fitted),
not s²/J. The best family is known only afterwards, so Holm's correction covers every pair.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy import special

from trialbook.rounding import significant
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import mean_score

LEVEL = 0.05


def standard_error(scores: np.ndarray, held_share: float) -> float:
    return float(np.sqrt(scores.var(ddof=1) * (1 / len(scores) + held_share)))


def fold_interval(fold_scores: Sequence[float], held_share: float) -> tuple[float, float]:
    """A 95% interval for a cross-validated mean."""
    scores = np.array([score for score in fold_scores if not np.isnan(score)])
    if len(scores) < 2:
        return np.nan, np.nan
    half = special.stdtrit(len(scores) - 1, 1 - LEVEL / 2) * standard_error(scores, held_share)
    return float(scores.mean() - half), float(scores.mean() + half)


def p_value(first: Sequence[float], second: Sequence[float], held_share: float) -> float:
    gaps = np.subtract(first, second)
    gaps = gaps[~np.isnan(gaps)]
    if len(gaps) < 2 or abs(gaps.mean()) <= 1e-9 * np.nanmax(np.abs(first)):
        return 1.0
    t = abs(gaps.mean()) / max(standard_error(gaps, held_share), 1e-300)
    return float(2 * special.stdtr(len(gaps) - 1, -t))


def beats_chance(
    scores: Sequence[float], by_chance: Sequence[float], metric: Metric, held_share: float
) -> bool:
    """Whether a searched model's scores are better than those that need no features."""
    ahead = metric.sign * mean_score(np.subtract(by_chance, scores).tolist()) > 0
    return ahead and p_value(scores, by_chance, held_share) <= metric.no_skill_level


def verdicts(
    losses: Mapping[str, Sequence[float]], held_share: float, preferred: str | None = None
) -> dict[str, str]:
    """`best`, `tied` or `worse` for each name, best first. Of equals, the earlier is best; and
    `preferred` is, if the folds cannot tell it from the lowest."""
    ranked = sorted(losses, key=lambda name: significant(mean_score(losses[name])))
    tests = {(a, b): p_value(losses[a], losses[b], held_share) for a, b in combinations(ranked, 2)}
    found = dict.fromkeys(ranked, "tied")
    for place, (pair, p) in enumerate(sorted(tests.items(), key=lambda test: test[1])):
        if p * (len(tests) - place) > LEVEL:
            break
        if pair[0] == ranked[0]:
            found[pair[1]] = "worse"
    best = preferred if preferred and found.get(preferred) == "tied" else ranked[0]
    return {best: "best"} | {name: verdict for name, verdict in found.items() if name != best}
