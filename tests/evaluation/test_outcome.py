import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score

from trialbook.evaluation.calibration import choose_decision
from trialbook.evaluation.metrics import METRICS
from trialbook.models.model import Decision
from trialbook.models.registry import get_family
from trialbook.tables.loading import load_table
from trialbook.tuning.refit import RefitJob
from trialbook.tuning.trial import TrialJob
from trialbook.workflows.finalist import Finalist
from trialbook.workflows.problem import pose
from trialbook.workflows.settings import Settings

NEVER = threading.Event()


def finished(table, family, **options):
    problem = pose(table, Settings(**options))
    refit = RefitJob(family, get_family(family).complete({}))(problem.bench(False), NEVER)
    return Finalist.of(problem, refit, Decision(positive=problem.positive))


def noise(rows=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, 5))).assign(label=rng.integers(0, 2, rows))


def test_memorised_noise_is_called_overfitting():
    assert [w.code for w in finished(noise(), "xgboost").outcome.warnings] == ["overfitting"]
    assert finished(noise(), "logistic").outcome.warnings == []


@pytest.mark.parametrize("seed", [42, 1, 2])
def test_a_perfect_fit_of_iris_is_not_overfitting(seed):
    finalist = finished(None, "xgboost", seed=seed)
    assert finalist.outcome.metrics["train_accuracy"] > 0.99
    assert finalist.outcome.warnings == []
    assert "chance" not in finalist.in_words()


def test_the_intervals_are_by_group_where_there_are_groups(tables):
    def width(**options):
        metrics = finished(tables / "Vowel.csv", "logistic", **options).outcome.metrics
        return metrics["test_accuracy_high"] - metrics["test_accuracy_low"]

    assert width(group="V1") > 1.5 * width()


def test_a_test_table_of_one_class_has_no_ranking_metrics():
    frame = noise()
    metrics = finished(
        frame[:200], "logistic", test_data=frame[200:].assign(label=1)
    ).outcome.metrics
    assert "test_accuracy_low" in metrics
    assert not [name for name in metrics if "roc_auc" in name or "precision" in name]


def test_a_tuned_threshold_beats_a_half_on_mammography(tables):
    table, params = load_table(tables / "mammography.csv"), get_family("logistic").complete({})
    judges = {
        "f1_macro": lambda y, said: f1_score(y, said, average="macro"),
        "balanced_accuracy": balanced_accuracy_score,
    }
    gains = {name: [] for name in judges}
    for seed in range(8):
        problem = pose(table, Settings(seed=seed))
        bench, labels = problem.bench(), table.labels[problem.split.test]
        held = TrialJob("logistic", params, "log_loss", 1)(bench, NEVER)[1]
        refit = RefitJob("logistic", params)(bench, NEVER)
        for name, judge in judges.items():
            tuned = Finalist.of(problem, refit, choose_decision(held, METRICS[name], 1)).outcome
            at_a_half = judge(labels, refit.scored.test[:, 1] >= 0.5)
            gains[name].append(tuned.metrics[f"test_{name}"] - at_a_half)
    assert np.mean(gains["f1_macro"]) > 0.01
    assert np.mean(gains["balanced_accuracy"]) > 0.1
