"""The chosen model's score under another question: new groups, later rows, or fewer columns.

Its heaviest members are fitted again with the settings that they have. Nothing is chosen here, so
any row may serve.
"""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from trialbook.data.split import AT_RANDOM, Split, make_folds, split_table
from trialbook.data.split_plan import SplitPlan
from trialbook.data.table import LeftOut
from trialbook.errors import InputError
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.scenario import Scenario
from trialbook.families.resources import OutOfTime
from trialbook.fitting.dataset import Dataset
from trialbook.fitting.final_fit import FinalFit
from trialbook.fitting.job_context import JobContext
from trialbook.fitting.threads import side_by_side
from trialbook.io.cells import listed
from trialbook.rounding import shown
from trialbook.tasks.intervals import interval_of_rows
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import Pooled
from trialbook.tasks.regression.quantile import quantile_shift

_MOST_MEMBERS = 3
_ENOUGH_WEIGHT = 0.7
_MOST_ROWS = 100_000
_FEWEST_ROWS = 500  # a fit on fewer would say little about the model
_FEW_GROUPS = 100  # up to here each group is held out once, since a third of them shows little
_GROUP_FOLDS = 4
_MOST_ROWS_FOLDED = 20_000
_KINDS = {"group": "new_groups", "time": "later_rows", "random": "random_rows"}


class Score(NamedTuple):
    """The task's plain metric, with its 95% interval."""

    value: float
    low: float
    high: float
    sampled_rows: int | None = None  # if there was time to fit only so many


class _Question(NamedTuple):
    kind: str
    columns: Sequence[str]
    datasets: list[Dataset]
    plan: SplitPlan = AT_RANDOM


def scenarios_of(evaluated: EvaluatedModel, seconds: float = math.inf) -> list[Scenario]:
    """Answer the questions that the table leaves open, as far as the time allows."""
    deadline = time.monotonic() + seconds
    metric = evaluated.task.plain_metric
    questions = list(_questions(evaluated.dataset))
    scenarios = []
    for place, question in enumerate(questions):
        its_seconds = (deadline - time.monotonic()) / (len(questions) - place)
        if question.kind == "random_rows" and _seconds_of(evaluated.fits) > its_seconds:
            continue  # it is only for comparison, so no time is kept for it
        score = refitted_score(evaluated, question.datasets, its_seconds)
        if score:
            if question.kind == "new_groups":
                score = _for_another_fit(score, metric, question.datasets)
            words = _in_words(evaluated, question, score)
            columns = list(question.columns)
            value, low, high, _ = score
            scenarios.append(Scenario(question.kind, columns, metric.name, value, low, high, words))
    return scenarios


def refitted_score(
    evaluated: EvaluatedModel, datasets: Sequence[Dataset], seconds: float = math.inf
) -> Score | None:
    """Fit the model's heaviest members on each dataset's training rows, and score its test rows.

    The datasets are variants of the model's own, with other rows, columns or settings; several are
    pooled, as folds are. There is no score if time runs out or a member cannot be fitted.
    """
    members = _heaviest(evaluated.fits)
    training_rows = len(datasets[0].split.train)
    needed = len(datasets) * _seconds_of(members)
    if needed > seconds:
        members = members[:1]
        needed = len(datasets) * _seconds_of(members)
    most_rows = _MOST_ROWS
    if needed > seconds:
        affordable = int(training_rows * max(seconds, 0) / max(needed, 1e-9))
        most_rows = min(max(affordable, _FEWEST_ROWS), _MOST_ROWS)
    decision = evaluated.model.decision
    try:
        raw = _outputs(members, datasets, most_rows)
        if evaluated.task.quantile:
            decision = _with_own_shift(decision, members, datasets[0], most_rows)
    except InputError, OutOfTime:
        return None

    task = evaluated.task
    table = evaluated.table
    rows = np.concatenate([dataset.split.test for dataset in datasets])
    predictions = task.predictions(
        table.labels[rows], decision.calibrate(raw), decision, table.weights_of(rows)
    )
    metric = task.refit_metric
    value = metric(predictions)
    if not math.isfinite(value):
        return None
    low, high = interval_of_rows(metric, predictions, *datasets[0].split.related(rows))
    return Score(value, low, high, most_rows if most_rows < training_rows else None)


def score_in_words(metric: Metric, value: float) -> str:
    return f"{value:.0%}" if metric.name.endswith("accuracy") else shown(value, 3)


def _questions(dataset: Dataset) -> Iterator[_Question]:
    leaking = dataset.suspected_leaks
    if 0 < len(leaking) < len(dataset.table.features):
        yield _Question("without_columns", leaking, [_without(dataset, leaking)])
    plan = dataset.split.plan
    others = list(plan.questions)
    if plan.found and plan.kind != "random" and not dataset.split.given:
        others.append(AT_RANDOM)
    for other in others:
        try:
            datasets = _split_by(dataset, other)
        except InputError:
            continue
        yield _Question(_KINDS[other.kind], other.columns, datasets, other)


def _without(dataset: Dataset, names: Sequence[str]) -> Dataset:
    why = dict.fromkeys(names, "it may be a leak")
    return replace(dataset, table=dataset.table.without_columns(why, LeftOut.DROPPED))


def _split_by(dataset: Dataset, plan: SplitPlan) -> list[Dataset]:
    """The columns stay as they are, so the score is that of this model on such rows.

    A random split is the one that `--split random` would make, with the columns that it would use.
    """
    table = dataset.table
    settings = dataset.settings
    stratify = settings.stratify and dataset.task.stratifies
    strata = dataset.task.strata(table.labels)
    ids = dataset.ids if plan is AT_RANDOM else None
    split = split_table(
        table, settings.test_size, settings.seed, stratify, plan, strata=strata, ids=ids
    )
    if plan is AT_RANDOM:
        return [dataset.with_split(split)]
    few_groups = split.groups is not None and split.groups.max() < _FEW_GROUPS
    if not few_groups or len(table) > _MOST_ROWS_FOLDED:
        return [replace(dataset, split=split)]
    every_row = Split(np.arange(len(table)), split.test[:0], "", split.groups)
    folds = make_folds(strata, every_row, _GROUP_FOLDS, settings.seed, stratify)
    return [
        replace(dataset, split=replace(split, train=fitted, test=held))
        for fitted, held in folds.rows[: folds.per_pass]
    ]


def _for_another_fit(score: Score, metric: Metric, datasets: Sequence[Dataset]) -> Score:
    """The score is of refits, and stands for the delivered model, which learned from other groups.

    By Nadeau and Bengio, a fitted row adds about as much variance as a scored one.
    """
    scored = sum(len(dataset.split.test) for dataset in datasets)
    widening = math.sqrt(1 + scored / len(datasets[0].split.train))
    ends = score.value + widening * (np.array([score.low, score.high]) - score.value)
    low, high = ends.clip(*sorted([metric.perfect, metric.worst])).tolist()
    return score._replace(low=low, high=high)


def _heaviest(fits: Sequence[tuple[FinalFit, float]]) -> list[tuple[FinalFit, float]]:
    members: list[tuple[FinalFit, float]] = []
    for fit, weight in sorted(fits, key=lambda member: -member[1])[:_MOST_MEMBERS]:
        if sum(taken for _, taken in members) < _ENOUGH_WEIGHT:
            members.append((fit, weight))
    return members


def _seconds_of(members: Sequence[tuple[FinalFit, float]]) -> float:
    return sum(fit.seconds for fit, _ in members)


def _outputs(
    members: list[tuple[FinalFit, float]], datasets: Sequence[Dataset], most_rows: int
) -> np.ndarray:
    """Give the members' blended outputs for the test rows of one dataset after another."""
    contexts = [_job_context(dataset) for dataset in datasets]

    def test_outputs(pair: tuple[FinalFit, JobContext]) -> np.ndarray:
        fit, context = pair
        rows = min(fit.job.rows or most_rows, most_rows)
        job = replace(fit.job, rows=rows, seconds=math.inf, on_folds=False, curves=False)
        return job(context, threading.Event()).test_outputs

    pairs = [(fit, context) for fit, _ in members for context in contexts]
    outputs = np.vstack(list(side_by_side(test_outputs, pairs, contexts[0].fits_at_once)))
    by_member = np.split(outputs, len(members))
    return np.average(by_member, axis=0, weights=[weight for _, weight in members])


def _job_context(dataset: Dataset) -> JobContext:
    if dataset.settings.scheduler:  # the GPU may be only the workers'
        dataset = replace(dataset, settings=replace(dataset.settings, device="cpu"))
    return dataset.job_context(with_folds=False)


def _with_own_shift(
    decision: Any, members: list[tuple[FinalFit, float]], dataset: Dataset, most_rows: int
) -> Any:
    """A quantile's shift suits only the errors that it was measured on, so measure it anew."""
    fitted, held = dataset.folds.rows[0]
    on_a_fold = replace(dataset, split=replace(dataset.split, train=fitted, test=held))
    table = dataset.table
    outputs = _outputs(members, [on_a_fold], most_rows)
    predicted = Pooled(table.labels[held], outputs, table.weights_of(held))
    assert dataset.settings.quantile
    return replace(decision, shift=quantile_shift(predicted, dataset.settings.quantile))


def _in_words(evaluated: EvaluatedModel, question: _Question, score: Score) -> str:
    metric = evaluated.task.plain_metric
    tested = score_in_words(metric, metric(evaluated.test))
    value, low, high = [score_in_words(metric, number) for number in score[:3]]
    other = f"{value} (likely {low} to {high})"
    if score.sampled_rows:
        other += f", by a fit on {score.sampled_rows:,} rows"
    measure = "typical error" if metric.name == "mae" else metric.title
    if question.kind == "new_groups":
        groups = question.plan.groups_in_words
        return f"For {groups} that it has seen, its {measure} is {tested}; for new ones, {other}."
    if question.kind == "later_rows":
        return (
            f"For rows of the period that it has seen, its {measure} is {tested}; for later ones "
            f"by {question.plan.time_in_words}, {other}."
        )
    if question.kind == "without_columns":
        return (
            f"{listed(question.columns)} may give the answer away. With that, its {measure} is "
            f"{tested}; without, {other}."
        )
    return (
        f"For {evaluated.split.question}, its {measure} is {tested}. On a split at random, the "
        f"same settings give {other}, and a search on that split may claim more still."
    )
