import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.simulations.churn import customers, houses
from tests.support.fitting import CLASSIFIERS, REGRESSORS, trained
from trialbook.estimators.chosen import as_estimator


@pytest.fixture(scope="module")
def prices():
    rows = houses(400)
    return as_estimator(trained(rows, "linear", coverage=0.9)), rows.iloc[:, :-1], rows["price"]


@pytest.mark.parametrize(
    ("make", "family"),
    [*((customers, name) for name in CLASSIFIERS), *((houses, name) for name in REGRESSORS)],
)
def test_every_family_pickles_and_prepares_a_plain_frame(make, family):
    rows = make(150)
    evaluated = trained(rows, family)
    model = as_estimator(evaluated)
    expected = model(rows)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model))(rows), expected)
    preparation = model.members[0].preparation
    np.testing.assert_array_equal(
        preparation.transform(rows.astype(str)), preparation.transform(evaluated.table.rows)
    )


def test_it_serves_scikit_learns_inspection(prices):
    model, x, y = prices
    assert list(model.feature_names_in_) == ["area", "age", "town"]
    importance = permutation_importance(model, x, y, n_repeats=2, random_state=0)
    assert importance.importances_mean.argmax() == 0
    (by_area,) = partial_dependence(model, x, ["area"], grid_resolution=5)["average"]
    assert (np.diff(by_area) > 0).all()


def test_an_array_has_the_models_columns_or_all_of_the_tables():
    rows = customers(300)
    model = as_estimator(trained(rows, "logistic"))
    expected = model.predict_proba(rows)
    assert "customer" not in model.feature_names_in_
    for columns in (model.feature_names_in_, rows.columns[:-1]):
        np.testing.assert_allclose(model.predict_proba(rows[columns].to_numpy()), expected)
    with pytest.raises(ValueError, match="expecting 4 features"):
        model.predict(np.ones((2, 3)))


def test_it_ends_a_pipeline_and_a_clone_is_fitted_afresh(prices):
    model, x, y = prices
    pipeline = make_pipeline(FunctionTransformer(), model)
    np.testing.assert_array_equal(pipeline.predict(x), model.predict(x))
    doubled = clone(pipeline).fit(x, 2 * y).predict(x)
    assert doubled.mean() / model.predict(x).mean() == pytest.approx(2, rel=0.03)
    shuffled = y.sample(frac=1, random_state=0).to_numpy()
    assert cross_val_score(model, x.to_numpy(), shuffled, cv=2).max() < 0.1
