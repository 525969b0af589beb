import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score

from trialbook.data.loading import load_table
from trialbook.evaluation.recipe import Finalist
from trialbook.families.registry import get_family
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.models.model import Decision
from trialbook.settings import Settings
from trialbook.tasks.classification.calibration import choose_decision
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tuning.trial import TrialJob

NEVER = threading.Event()


def finished(table, family, **options):
    dataset = prepare_dataset(table, Settings(**options))
    refit = FinalFitJob(family, get_family(family).complete({}))(dataset.fold_cache(False), NEVER)
    return Finalist.of(dataset, refit, Decision(positive=dataset.positive))


def noise(rows=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, 5))).assign(label=rng.integers(0, 2, rows))


def test_memorised_noise_is_called_overfitting():
    assert [w.code for w in finished(noise(), "xgboost").evaluated.warnings] == ["overfitting"]
    assert finished(noise(), "logistic").evaluated.warnings == []


@pytest.mark.parametrize("seed", [42, 1, 2])
def test_a_perfect_fit_of_iris_is_not_overfitting(seed):
    finalist = finished(None, "xgboost", seed=seed)
    assert finalist.evaluated.metrics["train_accuracy"] > 0.99
    assert finalist.evaluated.warnings == []
    assert "chance" not in finalist.in_words()


def test_the_intervals_are_by_group_where_there_are_groups(tables):
    def width(**options):
        metrics = finished(tables / "Vowel.csv", "logistic", **options).evaluated.metrics
        return metrics["test_accuracy_high"] - metrics["test_accuracy_low"]

    assert width(group="V1") > 1.5 * width()


def test_a_test_table_of_one_class_has_no_ranking_metrics():
    frame = noise()
    metrics = finished(
        frame[:200], "logistic", test_data=frame[200:].assign(label=1)
    ).evaluated.metrics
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
        dataset = prepare_dataset(table, Settings(seed=seed))
        fold_cache, labels = dataset.fold_cache(), table.labels[dataset.split.test]
        held = TrialJob("logistic", params, "log_loss", 1)(fold_cache, NEVER)[1]
        refit = FinalFitJob("logistic", params)(fold_cache, NEVER)
        for name, judge in judges.items():
            tuned = Finalist.of(dataset, refit, choose_decision(held, METRICS[name], 1)).evaluated
            at_a_half = judge(labels, refit.scored.test[:, 1] >= 0.5)
            gains[name].append(tuned.metrics[f"test_{name}"] - at_a_half)
    assert np.mean(gains["f1_macro"]) > 0.01
    assert np.mean(gains["balanced_accuracy"]) > 0.1
