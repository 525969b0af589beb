"""How `diff`, `promote` and an alias's guard compare two models that were made apart."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from trialbook.errors import InputError
from trialbook.evaluation.known_model import KnownModel
from trialbook.families.registry import get_family
from trialbook.io.cells import listed
from trialbook.models.model import Model
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.scorers import metric_of
from trialbook.tasks.task import Task
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.refits import with_other_seeds, with_other_training_rows
from trialbook.verdicts.rows import Related, difference_on_rows


def check_same_question(first: Model, second: Model, metric: Any = None) -> None:
    """Refuse two models that no measure would be fair to, unless the user has named one."""
    questions = [
        (model.problem.question, model.task.name, "".join(model.target.casefold().split()))
        for model in (first, second)
    ]
    if questions[0] != questions[1]:
        raise InputError(
            f"The models predict different things: {first.target!r} ({first.task.name}) and "
            f"{second.target!r} ({second.task.name}). Give two models of one target."
        )
    if first.task.question != second.task.question:
        raise InputError(
            f"The models ask different things about {first.target!r}: one of "
            f"{listed(first.task.question, 9)}, and one of {listed(second.task.question, 9)}. "
            "Give two models of one question."
        )
    fewer, more = sorted([set(first.task.classes), set(second.task.classes)], key=len)
    if not fewer <= more:
        raise InputError(
            f"The models know different classes: {listed(first.task.classes)} and "
            f"{listed(second.task.classes)}. Give two models that spell them alike."
        )
    if first.task.quantile != second.task.quantile and metric is None:
        raise InputError(
            f"{different_quantiles(first.task.quantile, second.task.quantile)} With `diff --on` "
            "or `promote`, --metric names one measure for both."
        )


def different_quantiles(first: float | None, second: float | None) -> str:
    names = [f"the {share:g} quantile" if share else "the mean" for share in (first, second)]
    return (
        f"One model predicts {names[0]} and the other {names[1]}, so each would win by its own "
        "measure."
    )


def task_of_pair(models: Sequence[KnownModel], metric: Any, weighted: bool) -> Task:
    """Give the task of the first model, or of the one that knows more classes, with the metric."""
    ends = sorted([models[0], models[-1]], key=lambda known: -len(known.model.task.classes))
    tasks = [known.model.task for known in ends]
    if metric is None:
        return shared_task(tasks, [known.scored_by.get("metric") for known in ends])
    tasks.sort(key=lambda task: not task.quantile)  # only a quantile's task has the pinball loss
    task = shared_task(tasks, [])
    return replace(task, chosen=metric_of(metric, task, weighted))


def shared_task(tasks: Sequence[Task], metrics: Sequence[str | None]) -> Task:
    """Give the first of two models' tasks, with the metric by which the two are compared.

    That is the metric that they were made for. Where they decide by different rules, it must be
    one that sees decisions, which a loss does not. So too where one lacks a class: its log loss
    would be made of those few rows alone, and any model at all would beat it.
    """
    first, second = tasks
    costs = [task.costs for task in tasks]
    thresholds = [getattr(task, "threshold", None) for task in tasks]
    task = second if costs[1] and not costs[0] and first.classes == second.classes else first
    named = set(metrics) - {None, task.loss.name, COVERAGE.name}
    metric = task.loss
    if len(named) == 1 and (named != {"cost"} or "cost" in task.metrics):
        metric = metric_of(named.pop(), task)
    if costs[0] != costs[1] or thresholds[0] != thresholds[1]:
        if all(costs) and costs[0] != costs[1]:  # each would win by its own
            metric = task.loss
        elif "cost" in task.metrics:
            metric = task.metrics["cost"]
        elif not metric.of_confusion:
            metric = task.everyday_metric
    if first.classes != second.classes and not metric.of_confusion:
        metric = task.plain_metric if task.costs else task.everyday_metric
    return replace(task, chosen=metric)


def difference_of_fits(
    task: Task,
    a: Predictions,
    b: Predictions,
    related: Related,
    families: Sequence[str],
    training_rows: int | None,
) -> Difference | None:
    """Compare them on the same rows, allowing for those rows and for what a refit would change.

    `families` are those of both models' members. `training_rows` is the size of the larger one's
    training set, unless they had the same one.
    """
    difference = difference_on_rows(task.metric, a, b, related)
    if not difference or np.array_equal(a.outputs, b.outputs):
        return difference
    if training_rows:
        difference = with_other_training_rows(difference, training_rows)
    members = [get_family(name, task.name) for name in families]
    if any(family.varies_by_seed for family in members):
        are_nets = all(family.has_local_minima for family in members)
        difference = with_other_seeds(difference, task, a, b, are_nets)
    return difference
