"""Numeric targets with a known truth, with light and with heavy tails."""

from collections import defaultdict

import numpy as np

from benchmarks.simulations.classes import shares
from trialbook.data.split import Split, make_folds
from trialbook.evaluation.difference import on_folds, on_rows
from trialbook.selection.leaderboard import rank
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.metrics import REGRESSION_METRICS
from trialbook.tasks.regression.task import Regression

NOISE = {
    "normal": lambda rng, size: rng.normal(size=size),
    "Student's t, 5": lambda rng, size: rng.standard_t(5, size),
    "Student's t, 3": lambda rng, size: rng.standard_t(3, size),
    "log-normal": lambda rng, size: rng.lognormal(size=size) - np.exp(0.5),
}
_TASK = Regression()


def _predictions(labels, predicted):
    return Predictions(labels, predicted[:, None], predicted)


def regression_coverage(draws, rows, noise):
    """How often each metric's interval holds its value on two million rows."""
    rng, covered = np.random.default_rng(rows), defaultdict(list)
    predicted = 40 + 2 * rng.normal(size=2_000_000)
    population = _predictions((predicted + NOISE[noise](rng, len(predicted))).clip(0), predicted)
    for name, metric in REGRESSION_METRICS.items():
        truth = metric(population)
        for _ in range(draws):
            low, high = metric.interval(population.take(rng.integers(len(predicted), size=rows)))
            covered[name].append(low <= truth <= high)
    return shares(covered)


def regression_verdicts(draws, rows, noise):
    """How often equal learners are told apart, and noise is said to beat the baseline.

    Each learner is a line through a column of its own. Ten more see only noise.
    """
    rng, found = np.random.default_rng(rows), defaultdict(list)
    for draw in range(draws):
        x = rng.normal(size=(rows * 10 // 7, 12))
        y = x[:, 0] + x[:, 1] + NOISE[noise](rng, len(x))
        train, test = np.arange(rows), np.arange(rows, len(x))
        folds = make_folds(np.zeros(rows, int), Split(train, test, ""), 5, draw, stratify=False)

        def line(column, fitted, held, x=x, y=y):
            if column is None:
                return _predictions(y[held], np.full(len(held), y[fitted].mean()))
            slope, intercept = np.polyfit(x[fitted, column], y[fitted], 1)
            return _predictions(y[held], slope * x[held, column] + intercept)

        held = {at: [line(at, *fold) for fold in folds.rows] for at in (None, *range(12))}
        for name in ("rmse", "mae"):
            metric = REGRESSION_METRICS[name]
            baseline, a, b, *noisy = ([*map(metric, each)] for each in held.values())
            board = rank({"baseline": baseline, "a": a, "b": b}, metric, folds.held_share, baseline)
            worse = [row.family for row in board.standings if row.verdict == "worse"]
            found[f"called worse by {name}"].append(bool({*worse} & {"a", "b"}))
            by_fold = on_folds(metric, a, b, folds.held_share)
            by_row = on_rows(metric, line(0, train, test), line(1, train, test))
            found[f"diff on folds by {name}"].append(by_fold.verdict != "tied")
            found[f"diff on test rows by {name}"].append(by_row.verdict != "tied")
            luckiest = {"baseline": baseline, "noise": min(noisy, key=np.mean)}
            board = rank(luckiest, metric, folds.held_share, baseline)
            found[f"noise beats the baseline by {name}"].append(not board.warnings)
    return shares(found)
