"""Whether the default split is true to a table, and its interval holds on really new rows."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.simulations.fitting import Shares, line, shares, trained
from benchmarks.simulations.related_tables import Generator, Tables, independent
from trialbook.data.split import Split, make_folds
from trialbook.evaluation.evaluated_model import EvaluatedModel
from trialbook.evaluation.other_questions import scenarios_of
from trialbook.fitting.dataset import prepare_dataset
from trialbook.selection.leaderboard import rank
from trialbook.settings import Settings
from trialbook.tasks.conformal import COVERAGE
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.metrics import REGRESSION_METRICS
from trialbook.verdicts.folds import FoldScores

_MODEL = ("lightgbm", {"rounds": 60, "eta": 0.2})


def changed_without_cause(draws: int, seed: int) -> Shares:
    """Measure how often independent rows are not split at random, or get a second question."""
    found = defaultdict(list)
    for draw in range(draws):
        table, _ = independent(np.random.default_rng([seed, draw]))
        plan = prepare_dataset(table, Settings()).split.plan
        found["changed"].append(plan.kind != "random")
        found["asked"].append(bool(plan.questions))
    return shares(found)


def honest_scores(draws: int, seed: int, make: Callable[[Generator], Tables]) -> Shares:
    """Judge the default's verdict and a random split's by the score on really new rows.

    `noticed` is of the draws in which the random split's interval was too good for that score.
    """
    found = defaultdict(list)
    for draw in range(draws):
        table, new_rows = make(np.random.default_rng([seed, draw]))
        default = trained(table, *_MODEL)
        plan = default.split.plan
        at_random = default if plan.kind == "random" else trained(table, *_MODEL, split="random")
        metric = default.task.plain_metric

        truth = score_on(at_random, new_rows)
        ends = tested_interval(at_random)
        found["held at random"].append(ends[0] <= truth <= ends[1])
        inflated = all(metric.sign * (truth - end) > 0 for end in ends)
        found["inflated"].append(inflated)
        if inflated:
            found["noticed"].append(plan.kind != "random" or bool(plan.questions))

        low, high = tested_interval(default)
        if plan.questions:
            scenario = scenarios_of(default)[0]
            low = scenario.low
            high = scenario.high
        found["held"].append(low <= score_on(default, new_rows) <= high)
    return shares(found)


def later_coverage(draws: int, seed: int, make: Callable[[Generator], Tables]) -> Shares:
    """Measure the share of later rows that `--coverage 0.9` holds, on average."""
    found = defaultdict(list)
    for draw in range(draws):
        table, new_rows = make(np.random.default_rng([seed, draw]))
        for split in ("auto", "random"):
            model = trained(table, *_MODEL, coverage=0.9, split=split)
            found[split].append(COVERAGE(_predictions_on(model, new_rows)))
    return shares(found)


def forward_wins(draws: int, seed: int, rows: int) -> Shares:
    """Measure how often a line beats the baseline on forward folds of sales that grow fourfold.

    The telling column leaves half the baseline's error. With shuffled labels, the luckiest of ten
    columns is judged.
    """
    random = np.random.default_rng([seed, rows])
    found = defaultdict(list)
    order = np.arange(rows)
    folds = make_folds(order * 0, Split(order, order[:0], "", times=order), Settings.folds, 0)
    for _ in range(draws):
        x = random.normal(size=(rows, 10))
        growth = np.geomspace(1, 4, rows)
        x[:, 0] *= growth
        y = np.sqrt(3) * x[:, 0] + growth * random.normal(size=rows)
        for case, labels in (("half the error", y), ("shuffled", random.permutation(y))):
            lines = [[line(column, labels, *fold) for fold in folds.rows] for column in x.T]
            means = [line(np.zeros(rows), labels, *fold) for fold in folds.rows]
            for name in ("rmse", "mae"):
                metric = REGRESSION_METRICS[name]
                baseline = FoldScores.of(metric, means)
                best = min(lines, key=lambda learner: sum(map(metric, learner)))
                scores = {"baseline": baseline, "line": FoldScores.of(metric, best)}
                board = rank(scores, metric, folds.held_share, baseline, len(lines))
                found[f"{case}, {metric.title}"].append(board.beats_baseline)
    return shares(found)


def tested_interval(evaluated: EvaluatedModel) -> tuple[float, float]:
    key = f"test_{evaluated.task.plain_metric.name}"
    return evaluated.metrics[f"{key}_low"], evaluated.metrics[f"{key}_high"]


def score_on(evaluated: EvaluatedModel, rows: pd.DataFrame) -> float:
    return evaluated.task.plain_metric(_predictions_on(evaluated, rows))


def _predictions_on(evaluated: EvaluatedModel, rows: pd.DataFrame) -> Predictions:
    model = evaluated.model
    labels = rows["y"].to_numpy()
    if model.task.classes:
        labels = pd.Index(model.task.classes).get_indexer(labels)
    typed, _ = model.read(rows)
    outputs = model.outputs(typed)
    sizes = model.error_sizes(typed, outputs)
    return model.task.predictions(labels, outputs, model.decision, None, sizes)
