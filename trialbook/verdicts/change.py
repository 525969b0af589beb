"""Whether a model scores worse on later rows than on its test rows: two-sample t-tests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.intervals import Z
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.metrics import BIAS
from trialbook.tasks.task import Task
from trialbook.verdicts.estimate import LEVEL, Estimate
from trialbook.verdicts.rows import Related, score_on_rows

_MANY = 1e6  # degrees of freedom, which make Student's t normal
RISE = 1.5  # a model holds if its loss is shown not to have grown by this factor
NOTABLE_BIAS = 0.25  # of the mean size of an error
# The losses take most of the false alarms. This level is for a bias, a coverage, and `better`.
_MINOR_LEVEL = 0.01
_GROWTHS = (2, 3, 5, 10, 20, 50, 100, 1000)  # of the later rows, tried for an unclear verdict


class Sample(NamedTuple):
    """All that must be kept of some rows, to compare a score on them with a later one."""

    value: float
    variance: float
    freedom: float
    rows: int  # 0 if unknown
    allowance: float = 0.0  # of a loss: by how much it may rise before that counts

    @classmethod
    def of(cls, metric: Metric, predictions: Predictions, related: Related) -> Sample | None:
        estimate = score_on_rows(metric, predictions, related)
        if not estimate or not math.isfinite(estimate.variance):
            return None
        value, variance, freedom = map(float, estimate)
        return cls(value, variance, freedom, len(predictions))

    @classmethod
    def of_interval(cls, value: float, low: float, high: float) -> Sample:
        return cls(value, ((high - low) / (2 * Z)) ** 2, _MANY, 0)

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.variance, self.freedom)

    def times(self, factor: float) -> Sample:
        return self._replace(value=factor * self.value, variance=factor**2 * self.variance)


@dataclass(frozen=True)
class Shift:
    """One score, then and now."""

    metric: Metric
    then: Sample
    now: Sample

    def is_worse(self, level: float = LEVEL) -> bool:
        then = self.then._replace(value=self.then.value + self.then.allowance)
        return self._rise(then, self.now).is_above_zero(level)

    def is_better(self, level: float = LEVEL) -> bool:
        return self._rise(self.now, self.then).is_above_zero(level)

    def _rise(self, first: Sample, second: Sample) -> Estimate:
        """Give the rise in loss, with the larger of Welch's variance and Student's pooled one.

        Few rows often lack the rare large errors, and then understate both score and variance.
        Welch's test alone would take that for a change.
        """
        metric = self.metric
        a = first.estimate.times(metric.sign)
        b = second.estimate.times(metric.sign)
        losses = [metric.as_loss(first.value), metric.as_loss(second.value)]
        if metric.relative and min(losses) > 0:  # its spread grows with it, unlike its logarithm's
            a = a._replace(value=math.log(losses[0]), variance=a.variance / losses[0] ** 2)
            b = b._replace(value=math.log(losses[1]), variance=b.variance / losses[1] ** 2)
        welch = b.minus(a)
        if not (first.rows and second.rows):
            return welch
        ratio = second.rows / first.rows
        pooled = b.variance * ratio + a.variance / ratio
        return welch._replace(variance=max(welch.variance, pooled))

    @property
    def room(self) -> Estimate:
        """How far the loss is below `RISE` times what it was, or a gain above as great a fall."""
        rise = (RISE - 1) * self.metric.sign * self.metric.size(self.then.value)
        factor = 2 - RISE if self.metric.is_gain else RISE
        limit = self.then._replace(
            value=self.then.value + rise, variance=factor**2 * self.then.variance
        )
        return self._rise(self.now, limit)

    def with_more_rows(self, growth: int) -> Shift:
        """Suppose `growth` times the later rows, with the same score."""
        now = self.now
        grown = now._replace(
            variance=now.variance / growth, freedom=now.freedom * growth, rows=now.rows * growth
        )
        return replace(self, now=grown)


@dataclass(frozen=True)
class Change:
    verdict: str  # worse, better, holds or unclear
    shifts: Sequence[Shift]  # of the scores that decided it

    @property
    def shift(self) -> Shift:
        return self.shifts[0]

    @property
    def rows_needed(self) -> int | None:
        """How many later rows would settle an unclear verdict, if the score stays as it is.

        None will, where the model's own test is too uncertain.
        """
        for growth in _GROWTHS:
            shift = self.shift.with_more_rows(growth)
            if shift.is_worse() or shift.room.is_above_zero():
                return shift.now.rows
        return None


def samples_of(task: Task, predictions: Predictions, related: Related) -> dict[str, Sample]:
    """Measure all that `judge_change` can use, by the metrics' names."""
    metrics = task.watched_metrics
    if predictions.covered is not None:
        metrics.append(COVERAGE)
    samples = {each.name: Sample.of(each, predictions, related) for each in dict.fromkeys(metrics)}
    return {name: sample for name, sample in samples.items() if sample}


def judge_change(
    task: Task, then: Mapping[str, Sample], now: Mapping[str, Sample]
) -> Change | None:
    """Judge by the chosen metric and the plain one, each of which errs in 2.5% of cases.

    Where neither is known for both sets of rows, the loss serves.
    """

    def shifts(*metrics: Metric) -> list[Shift]:
        known = [each for each in dict.fromkeys(metrics) if each.name in then and each.name in now]
        return [Shift(each, then[each.name], now[each.name]) for each in known]

    losses = shifts(task.plain_metric, task.metric) or shifts(task.loss)
    if not losses:
        return None
    worse = [shift for shift in losses if shift.is_worse()]
    worse += [shift for shift in shifts(BIAS) if _is_new_bias(shift, now["mae"].value)]
    worse += [shift for shift in shifts(COVERAGE) if _has_stopped_holding(shift)]
    if worse:
        return Change("worse", worse)
    if all(shift.is_better(_MINOR_LEVEL) for shift in losses):
        return Change("better", losses)
    risen = [shift for shift in losses if shift.room.value < 0]
    if risen:
        return Change("unclear", risen)
    held = [shift for shift in losses if shift.room.is_above_zero() or not shift.room.variance]
    if held:
        return Change("holds", held)
    return Change("unclear", sorted(losses, key=lambda shift: shift.room.p_value))


def _is_new_bias(bias: Shift, mean_error: float) -> bool:
    growth = abs(bias.now.value) - abs(bias.then.value)
    has_moved = bias.is_worse(_MINOR_LEVEL) or bias.is_better(_MINOR_LEVEL)
    return has_moved and growth > NOTABLE_BIAS * mean_error


def _has_stopped_holding(coverage: Shift) -> bool:
    return coverage.room.value < 0 and coverage.is_worse(_MINOR_LEVEL)
