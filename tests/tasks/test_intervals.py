import numpy as np
import pytest
from scipy.stats import binomtest

from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.classification.predictions import ClassPredictions
from trialbook.tasks.intervals import interval_of_rows
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.regression.metrics import REGRESSION_METRICS


def interval_of(name, labels, probabilities, groups=None):
    positive = 1 if probabilities.shape[1] == 2 else None
    answers = ClassPredictions(labels, probabilities, probabilities.argmax(axis=1), positive)
    value = METRICS[name](answers)
    low, high = METRICS[name].interval(answers, groups)
    assert low <= value <= high
    return low, value, high


def width(*arguments):
    low, _, high = interval_of(*arguments)
    return high - low


@pytest.mark.parametrize(("right", "rows"), [(41, 45), (45, 45), (0, 10), (870, 1000)])
def test_accuracys_interval_is_wilsons(right, rows):
    labels = np.arange(rows) % 2
    said = np.where(np.arange(rows) < right, labels, 1 - labels)
    low, _, high = interval_of("accuracy", labels, np.eye(2)[said])
    assert (low, high) == pytest.approx(binomtest(right, rows).proportion_ci(method="wilson"))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", METRICS)
def test_an_interval_is_as_wide_as_the_metric_varies(name, classes, guessed):
    draws = [interval_of(name, *guessed(600, classes, seed, shift=-1)) for seed in range(150)]
    low, value, high = np.transpose(draws)
    assert (high - low).mean() == pytest.approx(2 * 1.96 * value.std(), rel=0.2)


@pytest.mark.parametrize("name", METRICS)
def test_copies_within_a_group_add_no_certainty(name, guessed):
    labels, p = guessed(200)
    copies = np.arange(200).repeat(10)
    alone = width(name, labels, p)
    assert width(name, labels[copies], p[copies], copies * 7) == pytest.approx(alone, rel=0.1)
    assert width(name, labels[copies], p[copies]) < alone / 2


@pytest.mark.parametrize("name", METRICS)
def test_a_perfect_score_is_not_certain(name):
    labels = np.arange(30) % 2
    assert width(name, labels, np.eye(2)[labels]) > 0.05
    assert width(name, labels, np.eye(2)[labels], np.arange(30) // 10) > 0.4


def test_a_few_rows_of_a_rare_class_all_right_are_not_certain():
    labels = (np.arange(2000) < 4).astype(int)
    said = np.where(np.arange(2000) % 50 == 9, 1, labels)
    assert interval_of("balanced_accuracy", labels, np.eye(2)[said])[0] < 0.9


def test_one_group_says_nothing_of_others(guessed):
    assert width("accuracy", *guessed(100), np.zeros(100, int)) == 1


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_a_nearly_perfect_ranking_is_about_as_certain_as_a_perfect_one(name):
    labels, scores = np.arange(60) // 30, np.linspace(0.01, 0.99, 60)
    scores[[29, 30]] = scores[[30, 29]]
    assert 0.9 < interval_of(name, labels, np.column_stack([1 - scores, scores]))[0] < 0.97


def test_a_later_stretch_is_as_uncertain_as_the_periods_differ():
    random = np.random.default_rng(0)
    times = np.arange(3000)
    errors = random.normal(size=3000)
    mae = REGRESSION_METRICS["mae"]

    def ends(errors, times):
        answers = Predictions(errors, np.zeros((3000, 1)), np.zeros(3000))
        return interval_of_rows(mae, answers, None, times)

    steady = ends(errors, times)
    assert np.ptp(ends(errors, None)) < np.ptp(steady) < 0.25
    by_period = np.array([1, 1.6, 0.8, 1.3, 0.7, 1.1])
    low, high = ends(errors * by_period.repeat(500), times)
    assert low < 0.8 * by_period.min() < 0.8 * by_period.max() < high
