"""Findings made straight from the numerical code, with no store and no search."""

import numpy as np
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from trialbook.data.split import split_table
from trialbook.evaluation.evaluated_model import Scored, evaluate
from trialbook.families.fold_data import FoldData
from trialbook.families.registry import get_family
from trialbook.families.resources import Resources
from trialbook.models.model import Decision, Member, Model
from trialbook.reporting.run_report import RunReport
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tuning.records import StudySummary, TrialRecord


def fitted(table, name, split=None, threshold=None, **given):
    split = split or split_table(table, 0.3, 42)
    family, k = get_family(name), len(table.classes)
    params = family.complete(family.parse(given))
    rows = (split.train, split.test)
    data = FoldData.of(table.frame, table.features, table.labels, k, rows, family.encoding(params))
    fit = family.fit(data, params, Resources(), watch=True)
    member = Member(name, data.preparation, fit.predictor, data.seen)
    decision = Decision(positive=1 if k == 2 else None, threshold=threshold)
    described = (table.classes, table.label_type, table.target, table.header)
    model = Model((member,), table.features, *described, decision)
    scored = Scored(split.train, *(member.probabilities(table.frame.take(each)) for each in rows))
    return evaluate(name, params, model, table, split, scored, fit)


def report_of(evaluated, **more):
    return RunReport(f"{evaluated.family} on a table", evaluated, "A verdict.", [], **more)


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
    return StudySummary("xgboost", METRICS[metric], trials, distributions, best)
