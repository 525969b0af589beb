"""Two classes with a known truth: intervals, ties, and beating the baseline."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from benchmarks.simulations.fitting import Shares, is_told_apart, shares, trained
from trialbook.data.split import Folds, Split, make_folds
from trialbook.selection.blend import blend
from trialbook.selection.comparison import leaderboard_of
from trialbook.settings import Settings
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.classification.task import Classification
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import OutOfFold, mean_score
from trialbook.tasks.predictions import Predictions
from trialbook.verdicts.folds import FoldScores, difference_on_folds
from trialbook.verdicts.rows import INDEPENDENT, Related, difference_on_rows
from trialbook.verdicts.skill import Skill, lead_on_rows

# Fitted rows, their labels and held rows → each held row's probability of the second class.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

PAIRED_METRICS = ("log_loss", "accuracy")
_POPULATION = 40_000
_GROUP_ROWS = 20
_DRAWS_A_MODEL = 100


def coverage(draws: int, rows: int, grouped: bool = False) -> Shares:
    """Measure how often each metric's interval holds its value on the whole population."""
    random = np.random.default_rng(rows)
    covered = defaultdict(list)
    size = _GROUP_ROWS if grouped else 1
    groups = np.arange(rows) // size if grouped else None
    for _ in range(math.ceil(draws / _DRAWS_A_MODEL)):
        population = _answers_on_a_population(random, grouped)
        truths = {name: metric(population) for name, metric in METRICS.items()}
        for _ in range(_DRAWS_A_MODEL):
            starts = size * random.integers(0, _POPULATION // size, rows // size)
            test = population.take((starts[:, None] + np.arange(size)).ravel())
            for name, metric in METRICS.items():
                if not np.isnan(metric(test)):
                    low, high = metric.interval(test, groups)
                    covered[name].append(low <= truths[name] <= high)
    return shares(covered)


def called_worse(
    draws: int, rows: int, accuracies: Sequence[float], forward: bool = False, seed: int = 0
) -> Shares:
    """Measure how often any, and the last, of some learners is called worse.

    Each learner sees a column of its own, from which the best accuracy is the one given.
    """
    random = np.random.default_rng(rows + seed)
    worse = defaultdict(list)
    for draw in range(draws):
        labels = random.integers(0, 2, rows)
        x = random.normal(size=(rows, len(accuracies))) + np.outer(labels, 2 * ndtri(accuracies))
        folds = _folds(labels, draw, forward)
        held = {
            f"learner {at}": _held(_centroids, x[:, [at]], labels, folds)
            for at in range(x.shape[1])
        }
        baseline = _held(_class_shares, x, labels, folds)
        for name in PAIRED_METRICS:
            board = leaderboard_of({"baseline": baseline} | held, _task(METRICS[name]), folds)
            found = {row.family: row.verdict == "worse" for row in board.standings}
            worse[f"any by {name}"].append(any(found[learner] for learner in held))
            worse[f"last by {name}"].append(found[list(held)[-1]])
    return shares(worse)


def beats_baseline(
    draws: int,
    rows: int,
    metrics: Sequence[str],
    signal: float = 0,
    size: int = 3,
    seed: int = 0,
    forward: bool = False,
) -> Shares:
    """Measure how often `size` searches of `size` trials, or their blend, beat the baseline.

    The settings see different columns, so each is a fresh chance of luck, and none is pruned. A
    linear model stands for the winner on the test rows.
    """
    random = np.random.default_rng(rows + seed)
    beaten = defaultdict(list)
    learners: dict[str, Learner] = {"linear": _centroids}
    for width in np.geomspace(1, 0.4, size - 1):
        learners[f"{width:.2f}"] = partial(_neighbours, width)
    for draw in range(draws):
        all_labels = random.integers(0, 2, rows * 10 // 7)
        all_x = random.normal(size=(len(all_labels), 10)) + signal * all_labels[:, None]
        labels, test_labels = np.split(all_labels, [rows])
        x, test_x = np.split(all_x, [rows])
        folds = _folds(labels, draw, forward)
        searches = {
            family: [
                _held(learner, x[:, random.permutation(10)[:3]], labels, folds) for _ in range(size)
            ]
            for family, learner in learners.items()
        }
        baseline = _held(_class_shares, x, labels, folds)
        related = Related(times=np.arange(len(test_x))) if forward else INDEPENDENT
        for name in metrics:
            task = _task(METRICS[name])
            loss = partial(_loss, task.metric)
            held = {family: min(trials, key=loss) for family, trials in searches.items()}
            _, held["blend"] = blend(list(held.values()), task)
            board = leaderboard_of({"baseline": baseline} | held, task, folds, trials=size**2)
            guessed, tested = [
                _predictions(task, test_labels, learner(x[:, :3], labels, test_x[:, :3]))
                for learner in (_class_shares, _centroids)
            ]
            judged = dict.fromkeys([task.metric, task.plain_metric])
            leads = [lead_on_rows(metric, guessed, tested, related) for metric in judged]
            beaten[name].append(Skill.of(leads, board.beats_baseline).is_shown)
    return shares(beaten)


def called_different(draws: int, rows: int, accuracies: Sequence[float] = (0.8, 0.8)) -> Shares:
    """Measure how often `diff` tells two learners apart, on the folds and on the test rows.

    There are `rows` training rows. Each learner sees a column of its own, as in `called_worse`.
    """
    random = np.random.default_rng(rows)
    found = defaultdict(list)
    for draw in range(draws):
        labels = random.integers(0, 2, rows * 10 // 7)
        x = random.normal(size=(len(labels), 2)) + np.outer(labels, 2 * ndtri(accuracies))
        folds = _folds(labels[:rows], draw)
        columns = np.hsplit(x, 2)
        held = [_held(_centroids, column[:rows], labels[:rows], folds) for column in columns]
        chances = [_centroids(column[:rows], labels[:rows], column[rows:]) for column in columns]
        for name in PAIRED_METRICS:
            metric = METRICS[name]
            task = _task(metric)
            a, b = [FoldScores.of(metric, task.fold_predictions(learner)) for learner in held]
            tests = [_predictions(task, labels[rows:], chance) for chance in chances]
            by_fold = difference_on_folds(metric, a, b, folds.held_share)
            by_row = difference_on_rows(metric, tests[0], tests[1])
            found[f"folds by {name}"].append(is_told_apart(by_fold))
            found[f"test rows by {name}"].append(is_told_apart(by_row))
    return shares(found)


def _answers_on_a_population(random: np.random.Generator, grouped: bool) -> Predictions:
    """Fit `logistic` on 200 rows of a new problem, and give its answers on many more."""
    rows = 200 + _POPULATION
    labels = random.random(rows) < random.uniform(0.25, 0.5)
    ease = np.full(rows, random.uniform(0.5, 1.8))
    if grouped:
        ease *= random.uniform(0, 2, rows // _GROUP_ROWS).repeat(_GROUP_ROWS)
    frame = pd.DataFrame(random.normal(size=(rows, 3)) + (ease * labels)[:, None]).assign(y=labels)
    return trained(frame[:200], "logistic", test_data=frame[200:]).test


def _task(metric: Metric) -> Classification:
    return Classification(classes=("0", "1"), positive=1, chosen=metric)


def _folds(labels: np.ndarray, seed: int, forward: bool = False) -> Folds:
    rows = np.arange(len(labels))
    split = Split(rows, rows[:0], "", times=rows if forward else None)
    return make_folds(labels, split, Settings.folds, seed)


def _held(learner: Learner, x: np.ndarray, labels: np.ndarray, folds: Folds) -> OutOfFold:
    chances = [learner(x[fitted], labels[fitted], x[held]) for fitted, held in folds.rows]
    held_labels = [labels[held] for _, held in folds.rows]
    return OutOfFold(held_labels, list(map(_both_classes, chances)), folds.per_pass)


def _both_classes(chance: np.ndarray) -> np.ndarray:
    return np.column_stack([1 - chance, chance])


def _predictions(task: Classification, labels: np.ndarray, chance: np.ndarray) -> Predictions:
    return task.predictions(labels, _both_classes(chance), task.plain_decision())


def _loss(metric: Metric, held: OutOfFold) -> float:
    return metric.sign * mean_score(_task(metric).fold_scores(held)[metric.name])


def _class_shares(x: np.ndarray, labels: np.ndarray, held: np.ndarray) -> np.ndarray:
    return np.full(len(held), labels.mean())


def _centroids(x: np.ndarray, labels: np.ndarray, held: np.ndarray) -> np.ndarray:
    """This is a linear discriminant for columns that are independent, with a variance of 1."""
    first = x[labels == 0].mean(axis=0)
    second = x[labels == 1].mean(axis=0)
    return expit((held - (first + second) / 2) @ (second - first))


def _neighbours(width: float, x: np.ndarray, labels: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Give the labels' mean under a Gaussian kernel."""
    distances = (held**2).sum(axis=1)[:, None] + (x**2).sum(axis=1) - 2 * held @ x.T
    weights = np.exp(-distances / (2 * width**2))
    return (weights @ labels + 0.5) / (weights.sum(axis=1) + 1)
