"""Whether two models' scores differ by more than chance.

On folds, that is the corrected t-test of `paired`. On rows, three kinds of chance are allowed for:
which rows came to be scored, which came to be fitted on, and the luck of a fit itself.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trialbook.data.units import periods_of
from trialbook.evaluation.paired import fold_interval
from trialbook.families.registry import get_family
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.intervals import PERIODS, Z, student, unit_sums
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.scorers import metric_of
from trialbook.tasks.task import Task

_ROUNDING = 1e-9  # of a score
_DRAWS = 200  # of the bootstrap
_MOST_DRAWN = 3000
_FEWEST_PERIODS = 5
# Two fits of a net or of trees that differed only by seed had losses with a standard deviation of
# up to this share of the loss, times the share of the baseline's loss that they had removed.
_MOST_LUCK = 0.07


class Difference(NamedTuple):
    """`value` is B's score less A's, with its 95% interval."""

    metric: Metric
    on: str  # folds or test_rows
    value: float
    low: float
    high: float
    size: int  # the number of folds or rows

    @property
    def verdict(self) -> str:
        losses = self.metric.sign * np.array([self.low, self.high])
        if (losses < 0).all():
            return "b_better"
        return "a_better" if (losses > 0).all() else "tied"

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2

    def widened(self, margin: float) -> "Difference":
        """Allow for a further chance, which is independent of those allowed for so far."""
        both = math.hypot(self.margin, margin)
        return self._replace(low=self.value - both, high=self.value + both)

    def to_dict(self) -> dict[str, object]:
        return {
            "metric": self.metric.name,
            "on": self.on,
            "value": self.value,
            "low": self.low,
            "high": self.high,
        }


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


def on_folds(
    metric: Metric, a: Sequence[float], b: Sequence[float], held_share: float
) -> Difference | None:
    gaps = np.subtract(b, a)
    gaps = gaps[~np.isnan(gaps)]
    if len(gaps) < 2:
        return None
    gaps[np.abs(gaps) <= _ROUNDING * np.nanmax(np.abs(a))] = 0
    low, high = fold_interval(gaps.tolist(), held_share)
    return Difference(metric, "folds", float(gaps.mean()), low, high, len(gaps))


def on_rows(
    metric: Metric,
    a: Predictions,
    b: Predictions,
    groups: np.ndarray | None = None,
    times: np.ndarray | None = None,
) -> Difference | None:
    """Pair two fitted models on the same rows, allowing for which rows those happen to be."""
    value = metric(b) - metric(a)
    units = np.arange(len(a)) if groups is None else np.unique_inverse(groups).inverse_indices
    if not math.isfinite(value) or not units.any():
        return None
    margin_of = _margin_by_influence if metric.influence else _margin_by_bootstrap
    margin = margin_of(metric, a, b, units)
    if times is not None:
        periods = periods_of(times, PERIODS)
        if periods.max() + 1 >= _FEWEST_PERIODS:
            margin = max(margin, margin_of(metric, a, b, periods))
    margin += _ROUNDING * abs(metric(a))
    return Difference(metric, "test_rows", value, value - margin, value + margin, len(a))


def with_luck_of_fits(
    found: Difference, task: Task, a: Predictions, b: Predictions, families: Sequence[Sequence[str]]
) -> Difference:
    """Allow for how a score moves when the same model is merely fitted again.

    `families` are those of each model's members. Two fits' losses differ by luck about as much as
    their outputs disagree, up to `_MOST_LUCK`. Other metrics get luck in proportion.
    """
    lucky = [any(get_family(name, task.name).fits_by_luck for name in own) for own in families]
    of_loss = on_rows(task.loss, a, b)
    if not any(lucky) or not of_loss or not of_loss.margin:
        return found
    loss = (task.loss(a) + task.loss(b)) / 2
    # For a squared error, this is the mean square of the difference between the outputs.
    disagreement = 4 * (loss - task.loss_of(a.labels, (a.outputs + b.outputs) / 2, a.weights))
    constant = np.average((a.outputs + b.outputs) / 2, axis=0, weights=a.weights)
    baseline = task.loss_of(a.labels, np.tile(constant, (len(a), 1)), a.weights)
    skill = max(1 - loss / baseline, 0) if baseline else 0
    luck = max(min(disagreement, _MOST_LUCK * skill * loss), 0) * math.sqrt(sum(lucky) / 2)
    scale = found.margin / of_loss.margin
    if of_loss.value:
        scale = min(scale, abs(found.value / of_loss.value))
    return found.widened(Z * luck * scale)


def with_luck_of_training_rows(found: Difference, training_rows: int) -> Difference:
    """Allow for two models having been fitted on different samples of about this size.

    By Nadeau and Bengio, a fitted row adds about as much variance as a scored one.
    """
    return found.widened(found.margin * math.sqrt(found.size / training_rows))


def _margin_by_influence(
    metric: Metric, a: Predictions, b: Predictions, units: np.ndarray
) -> float:
    """This is a paired t interval of the rows' influences. One more row as telling as the most
    telling is allowed for, since a few rows often make up the whole difference."""
    assert metric.influence
    sums = unit_sums(metric.influence(b) - metric.influence(a), units)
    return student(len(sums)) * math.sqrt(sums @ sums + (sums**2).max())


def _margin_by_bootstrap(
    metric: Metric, a: Predictions, b: Predictions, units: np.ndarray
) -> float:
    """Of many units, fewer are drawn, and the spread is narrowed by the root of their share."""
    random = np.random.default_rng(0)
    members = np.split(units.argsort(), np.bincount(units).cumsum()[:-1])
    size = min(len(members), max(len(members) * _MOST_DRAWN // len(units), PERIODS))
    gaps = []
    for _ in range(_DRAWS):
        rows = np.concatenate([members[unit] for unit in random.integers(len(members), size=size)])
        gaps.append(metric(b.take(rows)) - metric(a.take(rows)))
    spread = float(np.nanstd(gaps, ddof=1)) * math.sqrt(size / (len(members) - 1))
    return student(len(members)) * spread
