"""The families side by side on the folds: which is best, and how the others stand to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from trialbook.families.registry import BASELINE, BLEND
from trialbook.rounding import significant
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import mean_score
from trialbook.verdicts.difference import CLOSE, Difference
from trialbook.verdicts.folds import FoldScores, difference_on_folds, score_on_folds
from trialbook.verdicts.ranking import verdicts_against_best
from trialbook.verdicts.skill import skilled_on_folds


@dataclass(frozen=True)
class LeaderboardRow:
    family: str
    verdict: str  # best, tied, unclear or worse
    score: float  # the cross-validated metric, with its 95% interval
    low: float
    high: float


@dataclass(frozen=True)
class Leaderboard:
    metric: Metric
    standings: list[LeaderboardRow]  # best first
    recommended: str  # the simplest family that is tied with the best and beats the baseline
    skilled: set[str]  # those that the folds show to beat the baseline
    gaps: Mapping[str, Difference | None]  # of each other row from the best

    @property
    def best(self) -> str:
        return self.standings[0].family

    @property
    def verdicts(self) -> dict[str, str]:
        return {row.family: row.verdict for row in self.standings}

    @property
    def beats_baseline(self) -> bool:
        return self.verdicts[BASELINE] == "worse"

    def with_baseline_beaten(self) -> Leaderboard:
        """The test rows may show what the folds could not. That changes no choice."""
        place = list(self.verdicts).index(BASELINE)
        beaten = [replace(row, verdict="worse") for row in self.standings[place:]]
        return replace(self, standings=self.standings[:place] + beaten)


def rank(
    fold_scores: Mapping[str, FoldScores],
    metric: Metric,
    held_share: float,
    by_chance: FoldScores,
    trials: int = 1,
    trusts_blend: bool = False,
    leads: Mapping[str, Difference | None] | None = None,
) -> Leaderboard:
    """Rank the families, which run from the simplest to the most complex, `baseline` first.

    `by_chance` is what a model must outscore to beat the baseline, and `trials` is how many tried.
    With `trusts_blend`, the blend is the best unless it is shown to be worse than another.
    `leads` over the baseline are given where another metric than this one measures them.
    """

    def difference(a: FoldScores, name: str) -> Difference | None:
        return difference_on_folds(metric, a, fold_scores[name], held_share)

    def gaps_from(best: str) -> dict[str, Difference | None]:
        return {name: difference(fold_scores[best], name) for name in losses if name != best}

    losses = {name: metric.as_loss(mean_score(folds.scores)) for name, folds in fold_scores.items()}
    order = sorted(losses, key=lambda name: significant(losses[name]))
    leads = leads or {name: difference(by_chance, name) for name in losses if name != BASELINE}
    skilled = skilled_on_folds(leads, trials)

    best = order[0]
    gaps = gaps_from(best)
    if BLEND in gaps and _prefers_blend(losses, gaps, skilled, trusts_blend):
        best = BLEND
        gaps = gaps_from(best)

    others = [name for name in order if name != best]
    verdicts = {best: "best"} | _verdicts(others, gaps, beats_baseline=best in skilled)
    standings = [
        _row(name, verdict, fold_scores[name], metric, held_share)
        for name, verdict in verdicts.items()
    ]
    as_good = {best} | {name for name in skilled if verdicts[name] == "tied"}
    simplest = next(name for name in fold_scores if name in as_good)
    return Leaderboard(metric, standings, simplest, skilled, gaps)


def _prefers_blend(
    losses: Mapping[str, float],
    gaps: Mapping[str, Difference | None],
    skilled: set[str],
    trusts_blend: bool,
) -> bool:
    """Say whether the blend is the best, although a family has a lower loss.

    A family's score is that of its best trial, which flatters it. The blend's is not flattered, so
    it wins where it is close behind.
    """
    if verdicts_against_best(gaps)[BLEND] == "worse" or not losses[BLEND] < losses[BASELINE]:
        return False
    if trusts_blend:
        return True
    if skilled and BLEND not in skilled:
        return False
    least = min(losses.values())
    margin = CLOSE * max(least, losses[BASELINE] - least)
    return losses[BLEND] - least <= margin


def _verdicts(
    others: list[str], gaps: Mapping[str, Difference | None], beats_baseline: bool
) -> dict[str, str]:
    """Give the verdicts of all but the best, which come in the order of their scores.

    The baseline has a stricter test of its own. If that shows it to be worse, so is every family
    behind it. If not, no other test may call it worse.
    """
    beaten = others[others.index(BASELINE) :] if beats_baseline else []
    tested = verdicts_against_best({name: gap for name, gap in gaps.items() if name not in beaten})
    verdicts: dict[str, str] = {}
    for name in others:
        if name in beaten:
            verdicts[name] = "worse"
            continue
        verdict = tested[name]
        if verdict != "worse" and "worse" in verdicts.values():
            verdict = _behind_a_worse_one(gaps[name])
        if verdict == "worse" and name == BASELINE:
            verdict = "unclear"
        verdicts[name] = verdict
    return verdicts


def _behind_a_worse_one(gap: Difference | None) -> str:
    """A family that trails a worse one cannot be tied, and is worse too unless its gap is small."""
    return "worse" if gap and gap.exceeds_margin else "unclear"


def _row(
    name: str, verdict: str, folds: FoldScores, metric: Metric, held_share: float
) -> LeaderboardRow:
    score = mean_score(folds.scores)
    estimate = score_on_folds(folds.scores, held_share)
    half_width = estimate.half_width if estimate else np.nan
    least, most = sorted((metric.perfect, metric.worst))
    low, high = np.clip([score - half_width, score + half_width], least, most).tolist()
    return LeaderboardRow(name, verdict, score, low, high)
