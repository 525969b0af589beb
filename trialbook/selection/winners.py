"""From a study's trials to finished models: each family's best, their blend, and the baseline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import EvaluatedModel, evaluate_fits
from trialbook.families.registry import BASELINE, BLEND
from trialbook.fitting.after_fit import choose_decision
from trialbook.fitting.final_fit import FinalFit, FinalFitJob
from trialbook.fitting.fold_means import for_mean_of_folds
from trialbook.selection.blend import blend
from trialbook.tasks.out_of_fold import OutOfFold, Pooled, mean_score
from trialbook.tuning.edges import range_edges
from trialbook.tuning.records import TrialRecord
from trialbook.tuning.search import Search
from trialbook.tuning.sentences import failed_trials, limits_met, too_little_time
from trialbook.tuning.session import StudySession
from trialbook.tuning.trial import TrialJob, TrialResult


class BlendMember(NamedTuple):
    search: Search
    number: int  # of its trial
    weight: float

    @property
    def record(self) -> TrialRecord:
        return self.search.record(self.number)


@dataclass(frozen=True, eq=False)
class Blend:
    members: list[BlendMember]  # the heaviest first
    held: OutOfFold


def held_predictions(session: StudySession, search: Search, number: int) -> OutOfFold:
    held = _trial_result(session, search, number).held
    assert held
    return held


def baseline_predictions(session: StudySession) -> OutOfFold:
    result = session.run(TrialJob(*session.dataset.baseline))
    if not result.held:
        raise InputError(f"The baseline cannot be scored on the folds. {result.record.reason}")
    return result.held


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
        places = [at for at, (search, number) in enumerate(pool) if number in leaders[search]]
        return places or list(range(len(pool)))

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
    """Fit the family's best setting, or with none, the first that was tried."""
    dataset = session.dataset
    best = search.best
    held = None
    errors = None
    decision = dataset.task.plain_decision()
    if best:
        held = held_predictions(session, search, best.number)
        decision, errors = choose_decision(held, session.context)

    job = session.final_fits.of_winner(search, is_leader)
    fit = _fitted(session, search, best, job) if best else session.run(job)
    decision = for_mean_of_folds(decision, [(fit, 1.0)], session.context)
    evaluated = evaluate_fits(dataset, search.name, [(fit, 1.0)], decision, errors, held)
    if best:
        evaluated.metrics |= _finite(best.cv_metrics)
        evaluated.warnings += range_edges(search.summary(), search.space.ranges)
    evaluated.warnings += failed_trials(search)

    limits = limits_met(search, job, fit.job)
    if limits and session.deadlines.limited:
        evaluated.warnings.append(too_little_time(session.name, search, limits))
    elif limits:
        evaluated.findings.append(f"{search.name} did not earn more work: {limits}.")
    return evaluated


def evaluate_blend(
    session: StudySession, chosen: Blend, winners: Mapping[str, EvaluatedModel]
) -> EvaluatedModel:
    members = chosen.members
    trials = [(member.search, member.record) for member in members]
    effort = session.final_fits.effort_for(trials)

    def fit(member: BlendMember) -> FinalFit:
        return _member_fit(session, member, winners[member.search.name], effort)

    seconds = {member: member.record.seconds for member in members}
    fitted = dict(session.final_fits.longest_first(fit, seconds))
    fits = [(fitted[member], member.weight) for member in members]
    decision, errors = choose_decision(chosen.held, session.context)
    decision = for_mean_of_folds(decision, fits, session.context)
    return _with_fold_scores(
        evaluate_fits(session.dataset, BLEND, fits, decision, errors, chosen.held)
    )


def evaluate_baseline(session: StudySession, held: OutOfFold) -> EvaluatedModel:
    task = session.dataset.task
    fit = session.run(FinalFitJob(*session.dataset.baseline))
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


def _member_fit(
    session: StudySession, member: BlendMember, winner: EvaluatedModel, effort: float
) -> FinalFit:
    """Give the model that stands for a trial in the blend: one fit on all training rows, if it can.

    `winner` is its family's own model, which may serve again if it is of the same trial.
    """
    search, number, _ = member
    record = member.record
    assert search.best
    at_hand = winner.fits[0][0] if number == search.best.number else None

    job = session.final_fits.of_member(search, record, effort)
    if job and (job.tuned or not at_hand or at_hand.job.on_folds):
        fit = session.run(job)
        if fit.job.params == job.params:  # one that time cut short is of no use
            return fit
    if at_hand:
        return at_hand
    return _fitted(session, search, record, session.final_fits.in_place_of_member(search, record))


def _fitted(
    session: StudySession, search: Search, record: TrialRecord, job: FinalFitJob
) -> FinalFit:
    """Run a trial's final fit. The mean of its folds' models needs none, if those were kept."""
    models = _trial_result(session, search, record.number).models if job.on_folds else ()
    if models:
        return job.of_models(models, session.context, record.seconds)
    return session.run(job)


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
