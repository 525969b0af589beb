"""Reports made straight from the numerical code, with no store and no search."""

import numpy as np
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from tests.support.fitting import trained
from trialbook.reporting.artifact_plan import artifact_plan
from trialbook.reporting.artifacts import draw
from trialbook.reporting.run_report import RunReport
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tuning.records import StudySummary, TrialRecord


def fitted(table, name, **params):
    return trained(table, name, params)


def report_of(evaluated, **more):
    return RunReport(evaluated, [], **more)


def drawn_into(folder, report, **more):
    return draw(artifact_plan(report), report.evaluated.table, folder, **more)


def made_up_study(count=30, metric="log_loss"):
    """Its loss depends on eta alone. Every fourth trial is pruned, and trial 5 fails."""
    random, trials = np.random.default_rng(0), []
    distributions = {
        "lambda": FloatDistribution(0.01, 10, log=True),
        "max_depth": IntDistribution(1, 10),
        "eta": FloatDistribution(0.01, 1, log=True),
        "kind": CategoricalDistribution(["one", "other"]),
    }
    for number in range(count):
        sampled = {
            "lambda": 10 ** random.uniform(-2, 1),
            "max_depth": int(random.integers(1, 11)),
            "eta": 10 ** random.uniform(-2, 0),
            "kind": ["one", "other"][random.integers(2)],
        }
        loss = 0.1 + 0.3 * (np.log10(sampled["eta"]) + 1) ** 2
        state = "failed" if number == 5 else "pruned" if number % 4 == 3 else "complete"
        trial = TrialRecord(state, number, sampled, sampled)
        if state != "failed":
            trial.score = loss if metric == "log_loss" else 1 - loss
            trial.fold_scores, trial.training_loss = {"log_loss": [loss]}, loss / 2
        trials.append(trial)
    complete = [trial for trial in trials if trial.state == "complete"]
    best = min(complete, key=lambda trial: trial.training_loss, default=None)
    return StudySummary(
        "xgboost", METRICS[metric], trials, distributions, best, METRICS["log_loss"]
    )
