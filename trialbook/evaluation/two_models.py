"""How `diff`, `promote` and an alias's guard compare two models that were made apart."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trialbook.families.registry import get_family
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.scorers import metric_of
from trialbook.tasks.task import Task
from trialbook.verdicts.difference import Difference
from trialbook.verdicts.refits import with_other_seeds, with_other_training_rows
from trialbook.verdicts.rows import Related, difference_on_rows


def shared_task(tasks: Sequence[Task], metrics: Sequence[str | None]) -> Task:
    """Give the first of two models' tasks, with the metric by which the two are compared.

    That is the metric that they were made for. Where they decide by different rules, it must be
    one that sees decisions, which a loss does not.
    """
    first, second = tasks
    costs = [getattr(task, "costs", None) for task in tasks]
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
