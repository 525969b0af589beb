"""A comparison's verdict, reached on the folds alone, and the models that go with it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from trialbook.data.split import Folds
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.families.registry import BASELINE, BLEND
from trialbook.selection.leaderboard import Leaderboard, rank
from trialbook.selection.winners import (
    Blend,
    baseline_predictions,
    choose_blend,
    evaluate_baseline,
    evaluate_blend,
    evaluate_winner,
    held_predictions,
)
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.task import Task
from trialbook.tuning.records import StudySummary
from trialbook.tuning.search import Search
from trialbook.tuning.session import StudySession
from trialbook.verdicts.folds import FoldScores, gain_on_folds


@dataclass(frozen=True, eq=False)
class Comparison:
    leaderboard: Leaderboard
    chosen: str  # the row whose model is returned and registered
    searches: dict[str, Search]  # those that have a complete trial
    baseline: OutOfFold
    blend: Blend | None

    def study_of(self, family: str) -> StudySummary | None:
        """The baseline and the blend have no trials of their own."""
        return self.searches[family].summary() if family in self.searches else None


def compare_on_folds(session: StudySession) -> Comparison:
    """Make every choice. No test row has been seen yet."""
    dataset = session.dataset
    held = {BASELINE: baseline_predictions(session)}
    searches = {}
    for search in sorted(session.searches, key=lambda search: search.space.family.complexity):
        if search.best:
            searches[search.name] = search
            held[search.name] = held_predictions(session, search, search.best.number)
    if not searches:
        raise session.deadlines.too_small("no trial finished")
    blend = None
    if len(searches) > 1:
        blend = choose_blend(session, list(searches.values()))
        held[BLEND] = blend.held
    trials = sum(len(search.records) for search in searches.values())
    leaderboard = leaderboard_of(
        held, dataset.task, session.context.folds, dataset.split.dependent, trials
    )
    chosen = leaderboard.best
    if dataset.settings.prefer == "simplest":
        chosen = leaderboard.recommended
    return Comparison(leaderboard, chosen, searches, held[BASELINE], blend)


def leaderboard_of(
    held: Mapping[str, OutOfFold],
    task: Task,
    folds: Folds,
    groups: np.ndarray | None = None,
    trials: int = 1,
) -> Leaderboard:
    """`held` runs from the simplest family to the most complex. `groups` are the table's."""
    metric = task.metric
    held_groups = None if groups is None else [groups[rows] for _, rows in folds.rows]
    baseline = task.for_baseline.fold_predictions(held[BASELINE])
    scores = {BASELINE: FoldScores.of(metric, baseline, held_groups)}
    for name in held:
        if name != BASELINE:
            scores[name] = FoldScores.of(metric, task.fold_predictions(held[name]), held_groups)
    by_chance = scores[BASELINE]
    if metric.of_guessing:
        by_chance = by_chance._replace(scores=[metric.of_guessing(fold) for fold in baseline])
    trusts_blend = task.independent_rows is not None
    leads = {}
    gain = task.skill_metrics[0]
    for name in held.keys() - {BASELINE} if gain.is_gain else ():
        gains = FoldScores.of(gain, task.fold_predictions(held[name]), held_groups)
        leads[name] = gain_on_folds(gain, gains, folds.held_share)
    return rank(scores, metric, folds.held_share, by_chance, trials, trusts_blend, leads)


def evaluate_rows(session: StudySession, comparison: Comparison) -> Iterator[EvaluatedModel]:
    """Fit each row of the leaderboard on the training rows, and score it on the test rows.

    The best family is begun last, with all the time that the others leave.
    """
    standings = comparison.leaderboard.standings
    best_first = [row.family for row in standings if row.family in comparison.searches]

    def evaluate(name: str) -> EvaluatedModel:
        is_leader = name in (best_first[0], comparison.chosen)
        return evaluate_winner(session, comparison.searches[name], is_leader)

    winners = {}
    for winner in session.final_fits.side_by_side(evaluate, best_first[::-1]):
        winners[winner.family] = winner
        yield winner
    yield evaluate_baseline(session, comparison.baseline)
    if comparison.blend:
        yield evaluate_blend(session, comparison.blend, winners)


def evaluate_chosen(session: StudySession, comparison: Comparison) -> EvaluatedModel:
    """Fit only the chosen row of the leaderboard, and the families that a blend needs."""
    if comparison.chosen == BASELINE:
        return evaluate_baseline(session, comparison.baseline)
    if comparison.chosen != BLEND:
        return evaluate_winner(session, comparison.searches[comparison.chosen])
    assert comparison.blend
    searches = list(dict.fromkeys(member.search for member in comparison.blend.members))
    winners = session.final_fits.side_by_side(partial(evaluate_winner, session), searches)
    return evaluate_blend(session, comparison.blend, {winner.family: winner for winner in winners})
