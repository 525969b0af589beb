import warnings

import numpy as np
import pytest
from mapie.classification import SplitConformalClassifier
from mapie.regression import SplitConformalRegressor
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge

from benchmarks.simulations.churn import houses
from tests.support.fitting import trained
from trialbook.errors import InputError
from trialbook.families.logistic import penalty
from trialbook.tasks.classification.decision import ClassDecision
from trialbook.tasks.classification.task import Classification
from trialbook.tasks.conformal import class_cuts, conformal_cut
from trialbook.tasks.regression.task import Regression


@pytest.mark.parametrize("coverage", [0.8, 0.9])
def test_each_class_has_the_set_that_mapie_gives_for_its_rows_alone(coverage, folded):
    x, labels = make_classification(2500, n_informative=6, n_classes=4, random_state=0)
    model = LogisticRegression(**penalty(0.05)).fit(x[:500], labels[:500])
    held = folded(labels[500:2000], model.predict_proba(x[500:2000]))
    task = Classification(classes=(*"abcd",), coverage=coverage)
    doubts = 1 - task.mixing_terms(*held.pooled()[:2])
    decision = ClassDecision(cut=1, class_cuts=class_cuts(doubts, held, coverage, 1))
    ours = decision.sets(model.predict_proba(x[2000:]))
    for label in range(4):
        own = 500 + np.flatnonzero(labels[500:2000] == label)
        mapie = SplitConformalClassifier(model, coverage, "lac")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of the classes that these rows lack
            theirs = mapie.conformalize(x[own], labels[own]).predict_set(x[2000:])[1]
        assert (ours == theirs[..., 0])[:, label].mean() > 0.99  # its quantile is one row higher


def test_a_rare_class_is_covered_as_often_as_a_common_one(guessed, folded):
    labels, probabilities = guessed(8000, spread=0.4, shift=-3.3)
    assert labels.mean() == pytest.approx(0.04, abs=0.01)
    task = Classification(classes=("a", "b"), positive=1, coverage=0.9)
    decision = task.choose_decision(folded(labels, probabilities))
    labels, probabilities = guessed(40_000, seed=1, spread=0.4, shift=-3.3)
    covered = task.predictions(labels, decision.calibrate(probabilities), decision).covered
    for label in (0, 1):
        assert covered[labels == label].mean() == pytest.approx(0.9, abs=0.04)


def test_the_cut_rises_only_where_periods_differ():
    scores = np.abs(np.random.default_rng(0).normal(size=5000))
    periods = np.arange(5000) // 1000
    plain = conformal_cut(scores, None, 5000, 0.9)
    assert conformal_cut(scores, None, 5000, 0.9, periods) == pytest.approx(plain, rel=0.04)
    growing = scores * (1 + periods / 4)
    last_covered = growing[-1000:] <= conformal_cut(growing, None, 5000, 0.9, periods)
    assert np.mean(growing[-1000:] <= conformal_cut(growing, None, 5000, 0.9)) < 0.82
    assert last_covered.mean() > 0.86


def test_intervals_of_one_width_are_mapies(folded):
    x, y = make_regression(1500, 5, noise=20, random_state=0)
    model = Ridge().fit(x[:500], y[:500])
    mapie = SplitConformalRegressor(model, 0.9).conformalize(x[500:1000], y[500:1000])
    task, same = Regression(coverage=0.9), np.ones(500)
    decision = task.choose_decision(folded(y[500:1000], model.predict(x[500:1000])[:, None]), same)
    ours = task.output_columns(model.predict(x[1000:])[:, None], decision, same)
    ends = np.column_stack([ours["prediction_low"], ours["prediction_high"]])
    np.testing.assert_allclose(ends, mapie.predict_interval(x[1000:])[1][..., 0], atol=0.3)


def test_an_interval_is_wider_where_the_model_is_less_sure():
    evaluated = trained(houses(3000), "xgboost", {"rounds": 30}, coverage=0.9)
    test = evaluated.test
    dear = test.predicted > np.median(test.predicted)
    assert test.sizes[dear].mean() > 1.7 * test.sizes[~dear].mean()
    for rows in (dear, ~dear):
        assert test.covered[rows].mean() == pytest.approx(0.9, abs=0.05)


def test_a_coverage_that_the_rows_cannot_support_is_refused():
    with pytest.raises(InputError, match="needs 999 training rows"):
        trained(None, "logistic", coverage=0.999)
