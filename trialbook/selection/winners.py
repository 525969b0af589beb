"""From a study's trials to finished models: each family's best, their blend, and the baseline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trialbook.errors import InputError, Notice
from trialbook.evaluation.evaluated_model import EvaluatedModel, evaluate_fits
from trialbook.families.registry import BASELINE, BLEND
from trialbook.fitting.after_fit import choose_decision
from trialbook.fitting.final_fit import FinalFit, FinalFitJob
from trialbook.fitting.fold_means import for_mean_of_folds
from trialbook.selection.blend import blend
from trialbook.tasks.out_of_fold import OutOfFold, Pooled, mean_score
from trialbook.tuning.edges import range_edges
from trialbook.tuning.search import Search
from trialbook.tuning.sentences import shortfall_of, too_little_time
from trialbook.tuning.session import StudySession
from trialbook.tuning.trial import TrialJob, TrialResult

_DOMINANT_WEIGHT = 0.5  # above this, the other members cannot average a member's noise away


class BlendMember(NamedTuple):
    search: Search
    number: int  # of its trial
    weight: float


@dataclass(frozen=True, eq=False)
class Blend:
    members: list[BlendMember]  # the heaviest first
    held: OutOfFold


def held_predictions(session: StudySession, search: Search, number: int) -> OutOfFold:
    held = _trial_result(session, search, number).held
    assert held
    return held


def baseline_predictions(session: StudySession) -> OutOfFold:
    return session.run(TrialJob(BASELINE, session.dataset.task.baseline_params)).held


def choose_blend(session: StudySession, searches: Sequence[Search]) -> Blend:
    """Under a time limit, the trials of earlier calls are not run again for its sake."""
    pool = [
        (search, number)
        for search in searches
        for number in search.candidates()
        if number in search.results or not session.deadlines.limited
    ]

    def eligible(folds: Sequence[int]) -> list[int]:
        leaders = {search: search.leaders(folds) for search in searches}
        found = [at for at, (search, number) in enumerate(pool) if number in leaders[search]]
        return found or list(range(len(pool)))

    predictions = [held_predictions(session, search, number) for search, number in pool]
    weights, held = blend(predictions, session.dataset.task, eligible)
    members = [
        BlendMember(search, number, float(weight))
        for (search, number), weight in zip(pool, weights, strict=True)
        if weight
    ]
    return Blend(sorted(members, key=lambda member: -member.weight), held)


def evaluate_winner(
    session: StudySession, search: Search, is_leader: bool = True
) -> EvaluatedModel:
    """Refit the family's best setting, or with none, the first that was tried."""
    dataset = session.dataset
    best = search.best
    held = None
    errors = None
    if best:
        params = search.params_of(best)
        held = held_predictions(session, search, best.number)
        decision, errors = choose_decision(held, session.context)
    else:
        params = search.untuned_params()

        decision = dataset.task.plain_decision()
    limits = session.scheduler.final_fit(search, is_leader)
    if limits:
        fit = session.run(FinalFitJob(search.space.family.name, params, *limits))
    else:
        assert best
        fit = _mean_of_folds(session, search, best.number)
    decision = for_mean_of_folds(decision, [(fit, 1.0)], session.context)
    evaluated = evaluate_fits(dataset, search.name, [(fit, 1.0)], decision, errors, held)
    if best:
        evaluated.metrics |= _finite(best.cv_metrics)
        evaluated.warnings += range_edges(search.summary(), search.space.ranges)
    failed = [record for record in search.records if record.state == "failed"]
    if failed:
        message = f"{len(failed)} of the {search.name} trials failed. The first: {failed[0].reason}"
        evaluated.warnings.append(Notice("trials_failed", None, message))
    shortfall = shortfall_of(search, fit.job.rows, fit.job.params, params)
    if shortfall and session.deadlines.limited:
        evaluated.warnings.append(too_little_time(session.name, search, shortfall))
    elif shortfall:
        evaluated.findings.append(f"{search.name} did not earn more work: {shortfall}.")
    return evaluated


def evaluate_blend(
    session: StudySession, chosen: Blend, winners: Mapping[str, EvaluatedModel]
) -> EvaluatedModel:
    fits = []
    for member in chosen.members:
        parts = _member_fits(session, member, winners[member.search.name])
        fits += [(fit, member.weight / len(parts)) for fit in parts]
    decision, errors = choose_decision(chosen.held, session.context)
    decision = for_mean_of_folds(decision, fits, session.context)
    return _with_fold_scores(
        evaluate_fits(session.dataset, BLEND, fits, decision, errors, chosen.held)
    )


def evaluate_baseline(session: StudySession, held: OutOfFold) -> EvaluatedModel:
    task = session.dataset.task
    fit = session.run(FinalFitJob(BASELINE, task.baseline_params))
    table = session.dataset.table
    rows = fit.training_rows
    training = Pooled(table.labels[rows], fit.training_outputs, table.weights_of(rows))
    decision = task.baseline_decision(training)
    return _with_fold_scores(
        evaluate_fits(session.dataset, BASELINE, [(fit, 1.0)], decision, None, held)
    )


def _trial_result(session: StudySession, search: Search, number: int) -> TrialResult:
    """Give a complete trial's predictions, made again if another process ran it."""
    if number not in search.results:
        record = search.record(number)
        job = TrialJob(search.space.family.name, search.params_of(record), rows=record.rows)
        again = session.run(job)
        if not again.held:
            raise InputError(
                f"Trial {number} of {search.name} cannot be repeated. {again.record.reason}"
            )
        search.results[number] = again._replace(record=record)
    return search.results[number]


def _member_fits(
    session: StudySession, member: BlendMember, winner: EvaluatedModel
) -> list[FinalFit]:
    """Give the models that stand for a trial in the blend. `winner` is its family's own model.

    A refit has seen more rows than a fold's model, and the other members average its noise away.
    One that outweighs them is averaged with its folds' models, which alone serve if time is short.
    """
    search, number, weight = member
    assert search.best
    own = winner.fits[0][0] if number == search.best.number else None
    has_mean = search.space.family.averages_folds and search.averages_folds
    refit = own if own and not own.job.on_folds else _refit(session, search, number)
    if refit and search.record(number).rows:
        return [refit]
    if refit and (weight <= _DOMINANT_WEIGHT or not has_mean):
        return [refit]
    if not has_mean:  # no time is left, and nothing else can stand for it
        record = search.record(number)
        job = FinalFitJob(
            search.space.family.name, search.params_of(record), record.rows, curves=False
        )
        return [session.run(job)]
    mean = own if own and own.job.on_folds else _mean_of_folds(session, search, number)
    return [mean, refit] if refit else [mean]


def _refit(session: StudySession, search: Search, number: int) -> FinalFit | None:
    """Fit a trial on all training rows, if there is time for the whole of it."""
    record = search.record(number)
    limits = session.scheduler.member_refit(search, record)
    if record.rows or not limits:
        return None
    params = search.params_of(record)
    fit = session.run(FinalFitJob(search.space.family.name, params, *limits, curves=False))
    return fit if fit.job.params == params else None


def _mean_of_folds(session: StudySession, search: Search, number: int) -> FinalFit:
    record = search.record(number)
    models = _trial_result(session, search, number).models
    job = FinalFitJob(
        search.space.family.name, search.params_of(record), record.rows, on_folds=True
    )
    if not models:
        return session.run(job)
    return job.of_models(models, session.context, record.seconds)


def _with_fold_scores(evaluated: EvaluatedModel) -> EvaluatedModel:
    """Add the cross-validated scores of a model that has no trial to take them from."""
    assert evaluated.out_of_fold
    scores = evaluated.task.fold_scores(evaluated.out_of_fold)
    loss = evaluated.task.loss.name
    evaluated.metrics |= _finite({f"cv_{name}": mean_score(scores[name]) for name in scores})
    # As in a trial's run, the mean follows the folds, since MLflow's tables show the last step.
    evaluated.curves[f"fold_{loss}"] = dict(enumerate([*scores[loss], mean_score(scores[loss])]))
    return evaluated


def _finite(metrics: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in metrics.items() if math.isfinite(value)}
