"""A comparison's verdict, reached on the folds alone, and the models that go with it."""

from collections.abc import Iterator
from dataclasses import dataclass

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
from trialbook.tuning.search import Search
from trialbook.tuning.session import StudySession


@dataclass(frozen=True, eq=False)
class Comparison:
    leaderboard: Leaderboard
    chosen: str  # the row whose model is returned and registered
    searches: dict[str, Search]  # those that have a complete trial
    baseline: OutOfFold
    blend: Blend | None


def compare_on_folds(session: StudySession, baseline_words: str) -> Comparison:
    """Make every choice. No test row has been seen yet."""
    task = session.dataset.task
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
    leaderboard = rank(
        {name: task.fold_scores(held[name])[task.metric.name] for name in held},
        task.metric,
        session.context.folds.held_share,
        task.scores_by_chance(held[BASELINE]),
        baseline_words,
        trusts_blend=task.rows_worth is not None,
    )
    chosen = leaderboard.standings[0].family
    if session.dataset.settings.prefer == "simplest":
        chosen = leaderboard.recommended
    return Comparison(leaderboard, chosen, searches, held[BASELINE], blend)


def evaluate_rows(session: StudySession, comparison: Comparison) -> Iterator[EvaluatedModel]:
    """Fit each row of the leaderboard on the training rows, and score it on the test rows.

    The best family is fitted last of them, with all the time that the others left.
    """
    standings = comparison.leaderboard.standings
    best_first = [row.family for row in standings if row.family in comparison.searches]
    winners = {}
    for name in reversed(best_first):
        is_leader = name in (best_first[0], comparison.chosen)
        winners[name] = evaluate_winner(session, comparison.searches[name], is_leader)
        yield winners[name]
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
    searches = dict.fromkeys(member.search for member in comparison.blend.members)
    winners = {search.name: evaluate_winner(session, search) for search in searches}
    return evaluate_blend(session, comparison.blend, winners)
