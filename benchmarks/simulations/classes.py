"""Draws with a known truth, judged by the product's own splits, folds, intervals and tests."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from benchmarks.simulations.fitting import shares, trained
from tests.support.prediction_fixtures import task_for
from trialbook.data.split import Folds, Split, make_folds
from trialbook.evaluation.difference import on_folds, on_rows
from trialbook.selection.blend import blend
from trialbook.selection.leaderboard import Leaderboard, rank
from trialbook.settings import Settings
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.metric import Metric
from trialbook.tasks.out_of_fold import OutOfFold, mean_score
from trialbook.tasks.predictions import Predictions

# Fitted rows, their labels and held rows → each held row's probability of the second class.
Learner = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
Shares = dict[str, float]

PAIRED_METRICS = ("log_loss", "accuracy")
_POPULATION = 40_000
_GROUP_ROWS = 20
_DRAWS_A_MODEL = 100
_NEVER = threading.Event()


def coverage(draws: int, rows: int, grouped: bool = False) -> Shares:
    """How often each metric's interval holds its value on the population that rows come from."""
    rng, covered = np.random.default_rng(rows), defaultdict(list)
    for _ in range(-(-draws // _DRAWS_A_MODEL)):
        population = _answers_on_a_population(rng, grouped)
        truths = {name: metric(population) for name, metric in METRICS.items()}
        size = _GROUP_ROWS if grouped else 1
        groups = np.arange(rows) // size if grouped else None
        for _ in range(_DRAWS_A_MODEL):
            starts = size * rng.integers(0, _POPULATION // size, rows // size)
            drawn = (starts[:, None] + np.arange(size)).ravel()
            test = population.take(drawn)
            for name, metric in METRICS.items():
                if not np.isnan(metric(test)):
                    low, high = metric.interval(test, groups)
                    covered[name].append(low <= truths[name] <= high)
    return shares(covered)


def _answers_on_a_population(rng: np.random.Generator, grouped: bool) -> Predictions:
    """A `logistic` model fitted on 200 rows of a new problem, and its answers on many more."""
    rows = 200 + _POPULATION
    labels = rng.random(rows) < rng.uniform(0.25, 0.5)
    ease = np.full(rows, rng.uniform(0.5, 1.8))
    if grouped:
        ease *= rng.uniform(0, 2, rows // _GROUP_ROWS).repeat(_GROUP_ROWS)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)) + (ease * labels)[:, None]).assign(y=labels)
    return trained(frame[:200], "logistic", test_data=frame[200:]).test


def called_worse(draws: int, rows: int, accuracies: Sequence[float]) -> Shares:
    """How often any, and the last, of some learners is called worse, by log loss and by accuracy.

    Each learner sees a column of its own, from which the best accuracy is the one given.
    """
    rng, worse = np.random.default_rng(rows), defaultdict(list)
    for draw in range(draws):
        labels = rng.integers(0, 2, rows)
        x = rng.normal(size=(rows, len(accuracies))) + np.outer(labels, 2 * ndtri(accuracies))
        folds = _folds(labels, draw)
        held = {
            f"learner {at}": _held(_centroids, x[:, [at]], labels, folds)
            for at in range(x.shape[1])
        }
        baseline = _held(_class_shares, x, labels, folds)
        for name in PAIRED_METRICS:
            board = _ranked(baseline, held, METRICS[name], folds)
            found = {each.family: each.verdict == "worse" for each in board.standings}
            worse[f"any by {name}"].append(any(found[learner] for learner in held))
            worse[f"last by {name}"].append(found[list(held)[-1]])
    return shares(worse)


def beats_baseline(
    draws: int, rows: int, metrics: Sequence[str], signal: float = 0, size: int = 3, seed: int = 0
) -> Shares:
    """How often the winner of `size` searches of `size` trials, and their blend, is said to beat
    the baseline.

    The settings see different columns, so each is a fresh chance of luck, and none is pruned.
    """
    rng, beaten = np.random.default_rng(rows + seed), defaultdict(list)
    widths = np.geomspace(1, 0.4, size - 1)
    learners = {"linear": _centroids} | {f"{w:.2f}": partial(_neighbours, w) for w in widths}
    for draw in range(draws):
        labels = rng.integers(0, 2, rows)
        x = rng.normal(size=(rows, 10)) + signal * labels[:, None]
        folds = _folds(labels, draw)
        searches = {
            name: [
                _held(learner, x[:, rng.permutation(10)[:3]], labels, folds) for _ in range(size)
            ]
            for name, learner in learners.items()
        }
        baseline = _held(_class_shares, x, labels, folds)
        for name in metrics:
            metric = METRICS[name]
            held = {
                family: min(trials, key=partial(_loss, metric))
                for family, trials in searches.items()
            }
            held["blend"] = blend(list(held.values()), task_for(metric, 1))[1]
            beaten[name].append(not _ranked(baseline, held, metric, folds).warnings)
    return shares(beaten)


def called_different(draws: int, rows: int, accuracies: Sequence[float] = (0.8, 0.8)) -> Shares:
    """How often `diff` tells two learners apart, on `rows` training rows and on 3 / 7 as many test
    rows. Each sees a column of its own, as in `called_worse`."""
    rng, found = np.random.default_rng(rows), defaultdict(list)
    for draw in range(draws):
        labels = rng.integers(0, 2, rows * 10 // 7)
        x = rng.normal(size=(len(labels), 2)) + np.outer(labels, 2 * ndtri(accuracies))
        folds, columns = _folds(labels[:rows], draw), np.hsplit(x, 2)
        held = [_held(_centroids, each[:rows], labels[:rows], folds) for each in columns]
        chances = [_centroids(each[:rows], labels[:rows], each[rows:]) for each in columns]
        for name in PAIRED_METRICS:
            task = task_for(metric := METRICS[name], 1)
            tests = (
                task.predictions(labels[rows:], np.c_[1 - each, each], task.plain_decision())
                for each in chances
            )
            by_fold = on_folds(metric, *map(partial(_fold_scores, metric), held), folds.held_share)
            found[f"folds by {name}"].append(by_fold.verdict != "tied")
            found[f"test rows by {name}"].append(on_rows(metric, *tests).verdict != "tied")
    return shares(found)


def _folds(labels: np.ndarray, seed: int) -> Folds:
    rows = np.arange(len(labels))
    return make_folds(labels, Split(rows, rows[:0], ""), Settings.folds, seed)


def _held(learner: Learner, x: np.ndarray, labels: np.ndarray, folds: Folds) -> OutOfFold:
    second = [learner(x[fitted], labels[fitted], x[held]) for fitted, held in folds.rows]
    probabilities = [np.column_stack([1 - each, each]) for each in second]
    return OutOfFold([labels[held] for _, held in folds.rows], probabilities, folds.per_pass)


def _fold_scores(metric: Metric, held: OutOfFold) -> list[float]:
    return task_for(metric, 1).fold_scores(held)[metric.name]


def _loss(metric: Metric, held: OutOfFold) -> float:
    return metric.sign * mean_score(_fold_scores(metric, held))


def _ranked(
    baseline: OutOfFold, held: dict[str, OutOfFold], metric: Metric, folds: Folds
) -> Leaderboard:
    rows = {"baseline": baseline} | held
    scores = {name: _fold_scores(metric, each) for name, each in rows.items()}
    return rank(scores, metric, folds.held_share, task_for(metric, 1).scores_by_chance(baseline))


def _class_shares(x: np.ndarray, labels: np.ndarray, held: np.ndarray) -> np.ndarray:
    return np.full(len(held), labels.mean())


def _centroids(x: np.ndarray, labels: np.ndarray, held: np.ndarray) -> np.ndarray:
    """A linear discriminant for columns that are independent, with a variance of 1."""
    first, second = x[labels == 0].mean(axis=0), x[labels == 1].mean(axis=0)
    return expit((held - (first + second) / 2) @ (second - first))


def _neighbours(width: float, x: np.ndarray, labels: np.ndarray, held: np.ndarray) -> np.ndarray:
    """The labels' mean under a Gaussian kernel."""
    distances = (held**2).sum(axis=1)[:, None] + (x**2).sum(axis=1) - 2 * held @ x.T
    weights = np.exp(-distances / (2 * width**2))
    return (weights @ labels + 0.5) / (weights.sum(axis=1) + 1)
