import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, f1_score

from tests.support.fitting import trained
from trialbook.tasks.registry import load_table


def noise(rows=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, 5))).assign(label=rng.integers(0, 2, rows))


def test_the_intervals_are_by_group_where_there_are_groups(tables):
    def width(**options):
        metrics = trained(tables / "Vowel.csv", "logistic", **options).metrics
        return metrics["test_accuracy_high"] - metrics["test_accuracy_low"]

    assert width(group="V1") > 1.5 * width()


def test_a_test_table_of_one_class_has_no_ranking_metrics():
    frame = noise()
    metrics = trained(frame[:200], "logistic", test_data=frame[200:].assign(label=1)).metrics
    assert "test_accuracy_low" in metrics
    assert not [name for name in metrics if "roc_auc" in name or "precision" in name]


def test_a_tuned_threshold_beats_a_half_on_mammography(tables):
    table = load_table(tables / "mammography.csv")
    judges = {
        "f1_macro": lambda y, said: f1_score(y, said, average="macro"),
        "balanced_accuracy": balanced_accuracy_score,
    }
    gains = {name: [] for name in judges}
    for seed in range(8):
        plain = trained(table, "logistic", seed=seed).test
        for name, judge in judges.items():
            tuned = trained(table, "logistic", seed=seed, metric=name)
            at_a_half = judge(plain.labels, plain.outputs[:, 1] >= 0.5)
            gains[name].append(tuned.metrics[f"test_{name}"] - at_a_half)
    assert np.mean(gains["f1_macro"]) > 0.01
    assert np.mean(gains["balanced_accuracy"]) > 0.1
