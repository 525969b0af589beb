"""The verdicts on errors that are drawn from a model's real ones, on the public tables.

A table's pool is LightGBM's out-of-fold predictions. Rows that are drawn from one pool are equals,
and a pool's errors can be made larger by a known factor.
"""

import tempfile
import threading
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.copies import plain_copies
from benchmarks.simulations.fitting import Shares, is_told_apart, shares
from trialbook.data.split import Split, make_folds
from trialbook.families.registry import get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.selection.comparison import leaderboard_of
from trialbook.settings import Settings
from trialbook.tasks.out_of_fold import OutOfFold
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.task import Task
from trialbook.tuning.trial import TrialJob, checked
from trialbook.verdicts.change import judge_change, samples_of
from trialbook.verdicts.rows import INDEPENDENT, difference_on_rows

type Generator = np.random.Generator
_FEWEST_ROWS = 600  # of a pool


@dataclass(frozen=True, eq=False)
class Pool:
    task: Task
    labels: np.ndarray
    outputs: np.ndarray

    def predictions(self, rows: np.ndarray, outputs: np.ndarray | None = None) -> Predictions:
        outputs = self.outputs[rows] if outputs is None else outputs
        return self.task.predictions(self.labels[rows], outputs, self.task.plain_decision())

    def draw(self, count: int, random: Generator) -> np.ndarray:
        return random.integers(len(self.labels), size=count)

    def equal_outputs(self, rows: np.ndarray, random: Generator) -> np.ndarray:
        """Give the outputs of one of many equal models, which share half of their errors."""
        others = self.draw(len(rows), random)
        if self.task.classes:
            order = np.argsort(self.labels, kind="stable")
            counts = np.bincount(self.labels)
            starts = (counts.cumsum() - counts)[self.labels[rows]]
            others = order[starts + random.integers(counts[self.labels[rows]])]
        chosen = np.where(random.random(len(rows)) < np.sqrt(0.5), rows, others)
        if self.task.classes:
            return self.outputs[chosen]
        return self.outputs[chosen] + (self.labels[rows] - self.labels[chosen])[:, None]

    def worsened(
        self, rows: np.ndarray, outputs: np.ndarray, factor: float, name: str, random: Generator
    ) -> np.ndarray:
        """A number's errors grow by the factor. A classifier answers as for another row, on as
        many rows as make its loss by the named metric grow so."""
        if not self.task.classes:
            labels = self.labels[rows, None]
            return labels + factor * (outputs - labels)
        is_blind = random.random(len(rows)) < _blind_share(self, factor, name)
        return np.where(is_blind[:, None], self.outputs[self.draw(len(rows), random)], outputs)

    def dulled(self, outputs: np.ndarray, factor: float) -> np.ndarray:
        """Move outputs towards the baseline's, so far that the loss grows by the factor."""
        share = _dulling(self, factor)
        return (1 - share) * outputs + share * self.outputs.mean(axis=0)

    def can_worsen(self, factor: float, name: str) -> bool:
        return not self.task.classes or _blind_share(self, factor, name) <= 1


@cache
def _blind_share(pool: Pool, factor: float, name: str) -> float:
    """Above 1, no classifier of this kind is so bad."""
    metric = pool.task.metrics[name]
    rows = np.arange(len(pool.labels)).repeat(10)
    loss = metric.as_loss(metric(pool.predictions(rows)))
    others = pool.outputs[np.random.default_rng(0).permutation(rows)]
    blind_loss = metric.as_loss(metric(pool.predictions(rows, others)))
    return (factor - 1) * loss / (blind_loss - loss)


@cache
def _dulling(pool: Pool, factor: float) -> float:
    """Where the baseline itself is not so bad, this is 1."""
    shares = np.linspace(0, 1, 401)
    mean = pool.outputs.mean(axis=0)
    losses = [pool.task.loss_of(pool.labels, (1 - s) * pool.outputs + s * mean) for s in shares]
    return float(shares[np.array(losses) <= factor * losses[0]].max())


@cache
def real_pools() -> dict[str, Pool]:
    pools = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, copy in plain_copies(Path(folder), wider=True).items():
            if copy.rows >= _FEWEST_ROWS:
                pools[name] = pool_of(copy.path, copy.target, copy.task)
    return pools


def pool_of(table: object, target: str, task: str) -> Pool:
    options = {"target": target, "task": task, "split": "random"}
    dataset = prepare_dataset(table, replace(Settings.of(options), test_size=0))
    params = get_family("lightgbm", task).complete({}) | {"rounds": "auto"}
    trial = TrialJob("lightgbm", params)(dataset.job_context(), threading.Event())
    held = checked(trial, "lightgbm")
    labels, outputs, _ = held.pooled(range(held.per_pass))
    return Pool(dataset.task, labels, outputs)


def later_verdicts(
    pool: Pool, draws: int, factor: float, sizes: tuple[int, int] = (300, 300), seed: int = 0
) -> Shares:
    """Measure `evaluate`'s verdicts, where the later rows' error is `factor` times the test's."""
    random = np.random.default_rng(seed)
    task = pool.task
    verdicts = []
    for _ in range(draws):
        then = pool.predictions(pool.draw(sizes[0], random))
        rows = pool.draw(sizes[1], random)
        outputs = pool.worsened(rows, pool.outputs[rows], factor, task.plain_metric.name, random)
        now = pool.predictions(rows, outputs)
        samples = [samples_of(task, predictions, INDEPENDENT) for predictions in (then, now)]
        change = judge_change(task, *samples)
        assert change
        verdicts.append(change.verdict)
    return {name: verdicts.count(name) / draws for name in ("worse", "better", "holds", "unclear")}


def leaderboard_verdicts(
    pool: Pool, draws: int, families: int, factor: float, forward: bool, seed: int = 0
) -> Shares:
    """Measure how often any of some equals is called worse on 500 rows, and how often one more
    family is, whose loss is `factor` times theirs."""
    random = np.random.default_rng(seed)
    task = pool.task
    places = np.arange(500)
    split = Split(places, places[:0], "", times=places if forward else None)
    outcomes = defaultdict(list)
    for draw in range(draws):
        rows = pool.draw(len(places), random)
        folds = make_folds(task.strata(pool.labels[rows]), split, 5, draw, task.stratifies)
        outputs = {"baseline": np.tile(pool.outputs.mean(axis=0), (len(rows), 1))}
        equals = [f"family {number}" for number in range(families)]
        outputs |= {name: pool.equal_outputs(rows, random) for name in [*equals, "noisy", "dull"]}
        outputs["noisy"] = pool.worsened(rows, outputs["noisy"], factor, task.loss.name, random)
        outputs["dull"] = pool.dulled(outputs["dull"], factor)
        labels = [pool.labels[rows[held]] for _, held in folds.rows]
        held = {
            name: OutOfFold(labels, [values[held] for _, held in folds.rows], folds.per_pass)
            for name, values in outputs.items()
        }
        verdicts = leaderboard_of(held, task, folds).verdicts
        outcomes["an equal"].append(any(verdicts[name] == "worse" for name in equals))
        for name in ("noisy", "dull"):
            outcomes[name].append(verdicts[name] == "worse")
    return shares(outcomes)


def equals_told_apart(pool: Pool, draws: int, seed: int = 0) -> float:
    """Measure how often the test behind `diff` and `promote` tells equals apart on 300 rows."""
    random = np.random.default_rng(seed)
    outcomes = []
    for _ in range(draws):
        rows = pool.draw(300, random)
        a, b = [pool.predictions(rows, pool.equal_outputs(rows, random)) for _ in range(2)]
        outcomes.append(is_told_apart(difference_on_rows(pool.task.loss, a, b)))
    return float(np.mean(outcomes))


def rmse_intervals(pool: Pool, draws: int, seed: int = 0) -> tuple[float, float]:
    """Give the share of 300 rows' intervals that hold the pool's RMSE, and the median of their
    upper ends, as multiples of their own RMSE."""
    random = np.random.default_rng(seed)
    metric = pool.task.loss
    truth = metric(pool.predictions(np.arange(len(pool.labels))))
    held = []
    upper_ends = []
    for _ in range(draws):
        test = pool.predictions(pool.draw(300, random))
        low, high = metric.interval(test)
        held.append(low <= truth <= high)
        upper_ends.append(high / metric(test))
    return float(np.mean(held)), float(np.median(upper_ends))
