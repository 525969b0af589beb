"""The range in which a score will lie at a later cut-off, which is the one that a user meets.

Two things move it from the test's. That cut-off's entities are a sample, as the test's were. And
the log changes with time, by more than a few overlapping test windows can show. The baseline's
scores at all cut-offs show it: how far they moved over as long a time as lies ahead.

The tested model may also miss the level of an amount, in a season that it has not met. The model
that is saved has learned from the test's rows too, so the range also has the right level's score.
"""

import math

import numpy as np

from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.models.model import mixed_outputs
from trialbook.problems.events.dataset import EventDataset
from trialbook.problems.events.log import AS_OF
from trialbook.tasks.intervals import student
from trialbook.tasks.metric import Metric
from trialbook.tasks.predictions import Predictions
from trialbook.verdicts.rows import numbered

_MOST_CUTOFFS = 60  # the latest, at which the baseline is scored
_FEWEST_ROWS = 10  # at one of those


def later_intervals(evaluated: EvaluatedModel) -> dict[str, float]:
    """Give new `test_…_low` and `test_…_high`."""
    dataset = evaluated.dataset
    assert isinstance(dataset, EventDataset)
    test = evaluated.test
    entities = numbered(evaluated.related.groups)
    cutoffs = len(np.unique(dataset.table.rows[AS_OF][dataset.split.test]))
    levelled = _at_right_level(evaluated)
    ends: dict[str, float] = {}
    for name, metric in evaluated.task.metrics.items():
        if f"test_{name}_low" not in evaluated.metrics:
            continue
        value = evaluated.metrics[f"test_{name}"]
        of_test = np.array(metric.interval(test, entities)) - value
        # One cut-off has a share of the rows, and no entity twice.
        of_one = (np.array(metric.interval(test, None)) - value) * math.sqrt(cutoffs)
        of_time = _likely_move(dataset, metric) * metric.as_loss(value)
        reach = np.fmax(np.hypot(of_test, of_one), of_time)
        least, most = sorted([metric.perfect, metric.worst])
        scores = [value, metric(levelled)] if levelled and name != "coverage" else [value]
        low = max(min(scores) - reach[0], least)
        high = min(max(scores) + reach[1], most)
        if math.isfinite(low + high):
            ends |= {f"test_{name}_low": float(low), f"test_{name}_high": float(high)}
    return ends


def _at_right_level(evaluated: EvaluatedModel) -> Predictions | None:
    """Scale the test's predicted amounts, so that their sum is right at each cut-off."""
    dataset = evaluated.dataset
    assert isinstance(dataset, EventDataset)
    task = dataset.task
    if not dataset.predicts_amount or task.fitted_quantile:
        return None
    test = evaluated.test
    cutoffs = np.unique_inverse(dataset.table.rows[AS_OF][dataset.split.test]).inverse_indices
    true, predicted = (np.bincount(cutoffs, amounts) for amounts in (test.labels, test.predicted))
    if min(true.min(), predicted.min()) <= 0:
        return None
    outputs = test.outputs * (true / predicted)[cutoffs, None]
    return task.predictions(test.labels, outputs, task.plain_decision())


def _likely_move(dataset: EventDataset, metric: Metric) -> float:
    """Give Student's 95% bound on a move of the baseline's loss, as a share of that loss."""
    if "by_cutoff" not in dataset.cache:
        dataset.cache["by_cutoff"] = _baseline_by_cutoff(dataset)
    if metric.name not in dataset.cache:
        by_cutoff = dataset.cache["by_cutoff"]
        is_defined = metric.name != "coverage"
        losses = {at: metric.as_loss(metric(one)) for at, one in by_cutoff.items() if is_defined}
        losses = {at: loss for at, loss in losses.items() if 0 < loss < math.inf}
        dataset.cache[metric.name] = _bound(dataset, np.array(list(losses)), [*losses.values()])
    return dataset.cache[metric.name]


def _bound(dataset: EventDataset, cutoffs: np.ndarray, losses: list[float]) -> float:
    memory = dataset.memory
    tested = memory.design.clock.steps(dataset.table.rows[AS_OF][dataset.split.test])
    ahead = min(memory.now - tested.mean(), np.ptp(cutoffs) / 2) if len(cutoffs) else 0
    if not ahead:
        return 0.0
    logarithms = np.log(losses)
    later = cutoffs.searchsorted(cutoffs + ahead)
    has_later = later < len(cutoffs)
    moves = logarithms[later[has_later]] - logarithms[has_later]
    moves = moves[len(moves) // 2 :]  # the early ones come of histories that were still short
    windows = np.ptp(cutoffs) / memory.horizon.steps + 1  # that do not overlap
    return student(max(windows, 3) + 1) * math.sqrt(np.mean(moves**2))


def _baseline_by_cutoff(dataset: EventDataset) -> dict[float, Predictions]:
    table = dataset.table
    task = dataset.task
    steps = dataset.memory.design.clock.steps(table.rows[AS_OF])
    outputs = mixed_outputs(dataset.baseline_fit.members, table.rows)
    by_cutoff = {}
    for cutoff in np.unique(steps)[-_MOST_CUTOFFS:]:
        rows = np.flatnonzero(steps == cutoff)
        if len(rows) >= _FEWEST_ROWS:
            by_cutoff[cutoff] = task.predictions(
                table.labels[rows], outputs[rows], task.plain_decision()
            )
    return by_cutoff
