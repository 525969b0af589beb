"""Numeric targets with a known truth, with light and with heavy tails."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from benchmarks.simulations.fitting import Shares, is_told_apart, line, shares
from trialbook.data.split import Split, make_folds
from trialbook.selection.leaderboard import rank
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.metrics import REGRESSION_METRICS
from trialbook.verdicts.folds import FoldScores, difference_on_folds
from trialbook.verdicts.rows import difference_on_rows

NOISE: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "normal": lambda random, size: random.normal(size=size),
    "Student's t, 5": lambda random, size: random.standard_t(5, size),
    "Student's t, 3": lambda random, size: random.standard_t(3, size),
    "log-normal": lambda random, size: random.lognormal(size=size) - np.exp(0.5),
}
_POPULATION = 2_000_000


def regression_coverage(draws: int, rows: int, noise: str) -> Shares:
    """Measure how often each metric's interval holds its value on two million rows."""
    random = np.random.default_rng(rows)
    covered = defaultdict(list)
    predicted = 40 + 2 * random.normal(size=_POPULATION)
    labels = (predicted + NOISE[noise](random, _POPULATION)).clip(0)
    population = Predictions(labels, predicted[:, None], predicted)
    for name, metric in REGRESSION_METRICS.items():
        truth = metric(population)
        for _ in range(draws):
            low, high = metric.interval(population.take(random.integers(_POPULATION, size=rows)))
            covered[name].append(low <= truth <= high)
    return shares(covered)


def regression_verdicts(draws: int, rows: int, noise: str) -> Shares:
    """Measure how often equal learners are told apart, and noise is said to beat the baseline.

    Each of two learners is a line through a column of its own. Ten more see only noise.
    """
    random = np.random.default_rng(rows)
    found = defaultdict(list)
    for draw in range(draws):
        x = random.normal(size=(rows * 10 // 7, 12))
        y = x[:, 0] + x[:, 1] + NOISE[noise](random, len(x))
        train, test = np.split(np.arange(len(x)), [rows])
        folds = make_folds(np.zeros(rows, int), Split(train, test, ""), 5, draw, stratify=False)
        columns = [np.zeros(len(x)), *x.T]
        held = [[line(column, y, *fold) for fold in folds.rows] for column in columns]
        tested = [line(column, y, train, test) for column in x.T[:2]]
        for name in ("rmse", "mae"):
            metric = REGRESSION_METRICS[name]
            baseline, a, b, *noisy = [FoldScores.of(metric, learner) for learner in held]
            board = rank({"baseline": baseline, "a": a, "b": b}, metric, folds.held_share, baseline)
            worse = {row.family for row in board.standings if row.verdict == "worse"}
            found[f"called worse by {name}"].append(bool(worse & {"a", "b"}))
            by_fold = difference_on_folds(metric, a, b, folds.held_share)
            by_row = difference_on_rows(metric, tested[0], tested[1])
            found[f"diff on folds by {name}"].append(is_told_apart(by_fold))
            found[f"diff on test rows by {name}"].append(is_told_apart(by_row))
            luckiest = {
                "baseline": baseline,
                "noise": min(noisy, key=lambda each: sum(each.scores)),
            }
            board = rank(luckiest, metric, folds.held_share, baseline, len(noisy))
            found[f"noise beats the baseline by {name}"].append(board.beats_baseline)
    return shares(found)
