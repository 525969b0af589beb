"""From a study's trials to finished models: each family's best, their blend, and the baseline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from trialbook.errors import InputError, Notice
from trialbook.evaluation.blend import BLEND, blend
from trialbook.evaluation.evaluated_model import EvaluatedModel, evaluate_fits
from trialbook.families.registry import BASELINE
from trialbook.fitting.after_fit import choose_decision
from trialbook.fitting.final_fit import FinalFit, FinalFitJob
from trialbook.tasks.out_of_fold import OutOfFold, mean_score
from trialbook.tuning.edges import range_edges
from trialbook.tuning.search import Search
from trialbook.tuning.sentences import shortfall_of, too_little_time
from trialbook.tuning.session import StudySession
from trialbook.tuning.trial import TrialJob, TrialResult


def trial_result(session: StudySession, search: Search, number: int) -> TrialResult:
    """A complete trial's predictions, made again if another process ran it."""
    if number not in search.results:
        record = search.record(number)
        again = session.run(
            TrialJob(search.space.family.name, search.params_of(record), rows=record.rows)
        )
        if not again.held:
            raise InputError(
                f"Trial {number} of {search.name} cannot be repeated. {again.record.reason}"
            )
        search.results[number] = again._replace(record=record)
    return search.results[number]


def best_predictions(session: StudySession, search: Search) -> OutOfFold | None:
    return trial_result(session, search, search.best.number).held if search.best else None


def evaluate_winner(
    session: StudySession, search: Search, to_come: Sequence[Search] = ()
) -> EvaluatedModel:
    """Refit the best setting, or with none, the first that was tried."""
    dataset = session.dataset
    best = search.best
    held = best_predictions(session, search)
    params = search.params_of(best) if best else search.untuned_params()
    decision, errors = (
        choose_decision(held, session.fold_cache) if held else (dataset.task.plain_decision(), None)
    )
    if best and session.plan.skips_refit(search):
        fit = _mean_of_folds(session, search, best.number)
    else:
        fit = session.run(
            FinalFitJob(
                search.space.family.name, params, *session.plan.refit_limits(search, to_come)
            )
        )
    evaluated = evaluate_fits(dataset, search.name, [(fit, 1.0)], decision, errors, held)
    if best:
        evaluated.metrics |= {
            name: value for name, value in best.cv_metrics.items() if math.isfinite(value)
        }
        evaluated.warnings += range_edges(search.summary(), search.space.ranges)
    if failed := [record for record in search.records if record.state == "failed"]:
        message = f"{len(failed)} of the {search.name} trials failed. The first: {failed[0].reason}"
        evaluated.warnings.append(Notice("trials_failed", None, message))
    if shortfall := shortfall_of(search, fit.job.rows, fit.job.params, params):
        evaluated.warnings.append(too_little_time(session.name, search, shortfall))
    return evaluated


@dataclass(frozen=True, eq=False)
class Blend:
    trials: list[tuple[Search, int, float]]  # each with its number and its weight
    held: OutOfFold


def choose_blend(session: StudySession, searches: Sequence[Search]) -> Blend:
    """Under a time limit, the trials of earlier calls are not run again for its sake."""
    pool = [
        (search, number)
        for search in searches
        for number in search.candidates()
        if number in search.results or not session.clock.limited
    ]

    def eligible(folds: Sequence[int]) -> list[int]:
        leaders = {search: search.leaders(folds) for search in searches}
        return [at for at, (search, number) in enumerate(pool) if number in leaders[search]] or [
            *range(len(pool))
        ]

    members: list[Any] = [trial_result(session, *each).held for each in pool]
    weights, held = blend(members, session.dataset.task, eligible)
    return Blend(
        [(*each, float(weight)) for each, weight in zip(pool, weights, strict=True) if weight], held
    )


def evaluate_blend(
    session: StudySession, chosen: Blend, winners: Mapping[str, EvaluatedModel]
) -> EvaluatedModel:
    fits = []
    for search, number, weight in sorted(chosen.trials, key=lambda each: -each[2]):
        is_best = search.best is not None and number == search.best.number
        own = winners[search.name].fits[0][0] if is_best else None
        parts = _member_fits(session, search, number, weight, own)
        fits += [(fit, weight / len(parts)) for fit in parts]
    decision, errors = choose_decision(chosen.held, session.fold_cache)
    return _with_fold_scores(
        evaluate_fits(session.dataset, BLEND, fits, decision, errors, chosen.held)
    )


def baseline_predictions(session: StudySession) -> OutOfFold:
    return session.run(TrialJob(BASELINE, session.dataset.task.baseline_params)).held


def evaluate_baseline(session: StudySession, held: OutOfFold) -> EvaluatedModel:
    task = session.dataset.task
    fit = session.run(FinalFitJob(BASELINE, task.baseline_params))
    return _with_fold_scores(
        evaluate_fits(session.dataset, BASELINE, [(fit, 1.0)], task.plain_decision(), None, held)
    )


def _member_fits(
    session: StudySession, search: Search, number: int, weight: float, winner: FinalFit | None
) -> list[FinalFit]:
    """A trial's models in a blend. `winner` is its family's model, if the trial is the best one.

    A refit has seen more rows than a fold's model, and the other members average its noise away.
    One that outweighs them is averaged with its folds' models, which alone serve if time is short.
    """
    on_sample = search.record(number).rows
    keeps_folds = search.space.family.averages_folds
    if winner and (on_sample or not keeps_folds or search.folds.forward):
        return [winner]
    refit = winner if winner and not winner.job.on_folds else _refit(session, search, number)
    if refit and weight <= 0.5:
        return [refit]
    mean = winner if winner and winner.job.on_folds else _mean_of_folds(session, search, number)
    return [mean, refit] if refit else [mean]


def _refit(session: StudySession, search: Search, number: int) -> FinalFit | None:
    """On all training rows, if there is time for the whole of it."""
    record = search.record(number)
    if record.rows or (seconds := session.plan.member_refit_seconds(record)) is None:
        return None
    params = search.params_of(record)
    fit = session.run(FinalFitJob(search.space.family.name, params, seconds=seconds, curves=False))
    return fit if fit.job.params == params else None


def _mean_of_folds(session: StudySession, search: Search, number: int) -> FinalFit:
    record = search.record(number)
    models = trial_result(session, search, number).models
    job = FinalFitJob(
        search.space.family.name, search.params_of(record), record.rows, on_folds=True
    )
    if not models:
        return session.run(job)
    return job.of_models(models, session.fold_cache, record.seconds)


def _with_fold_scores(evaluated: EvaluatedModel) -> EvaluatedModel:
    """For a model with no trial to take them from."""
    assert evaluated.out_of_fold
    scores = evaluated.task.fold_scores(evaluated.out_of_fold)
    loss = evaluated.task.loss.name
    means = {f"cv_{name}": mean_score(each) for name, each in scores.items()}
    evaluated.metrics |= {name: value for name, value in means.items() if math.isfinite(value)}
    evaluated.curves[f"fold_{loss}"] = dict(enumerate(scores[loss]))
    return evaluated
