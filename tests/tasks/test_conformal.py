import numpy as np
import pytest
from mapie.classification import SplitConformalClassifier
from mapie.regression import SplitConformalRegressor
from sklearn.datasets import make_classification, make_regression
from sklearn.linear_model import LogisticRegression, Ridge

from tests.support.churn import houses
from tests.support.fitting import trained
from trialbook.errors import InputError
from trialbook.families.logistic import penalty
from trialbook.tasks.classification.task import Classification
from trialbook.tasks.regression.task import Regression


@pytest.mark.parametrize("coverage", [0.8, 0.9])
def test_the_sets_are_mapies(coverage, folded):
    x, labels = make_classification(1500, n_informative=6, n_classes=4, random_state=0)
    model = LogisticRegression(**penalty(0.05)).fit(x[:500], labels[:500])
    mapie = SplitConformalClassifier(model, coverage, "lac").conformalize(
        x[500:1000], labels[500:1000]
    )
    held = folded(labels[500:1000], model.predict_proba(x[500:1000]))
    decision = Classification(classes=(*"abcd",), coverage=coverage).choose_decision(held)
    assert decision.calibration is None
    ours, theirs = decision.sets(model.predict_proba(x[1000:])), mapie.predict_set(x[1000:])[1]
    assert (ours == theirs[..., 0]).mean() > 0.998  # MAPIE's quantile is one row higher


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
