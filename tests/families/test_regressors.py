"""Each family for numbers, against scikit-learn or the library itself."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.svm import SVR

from tests.support.fitting import complete, context_of, numeric_table, refit, trial
from trialbook.errors import InputError
from trialbook.families.registry import default_families, get_family
from trialbook.features.encoder import Encoding


@pytest.fixture(scope="module")
def context():
    return context_of(numeric_table(400))


def theirs(context, kind, fit):
    """`fit` gives a function from rows to answers. It sees the z-scored target, as families do."""
    data = context.prepare((context.split.train, context.split.test), Encoding(kind))
    labels = context.table.labels[context.split.train]
    return (
        fit(data.x, (labels - labels.mean()) / labels.std())(data.held_x) * labels.std()
        + labels.mean()
    )


@pytest.mark.parametrize(
    ("family", "params", "kind", "estimator"),
    [
        ("linear", {"alpha": 30}, "scaled", Ridge(30)),
        ("linear", {"alpha": 14, "l1_ratio": 0.5}, "scaled", ElasticNet(14 / 280, l1_ratio=0.5)),
        ("gd", {"l2": 0.1, "epochs": 3000}, "scaled", Ridge(0.1 * 280)),
        ("svm", {"C": 2}, "scaled", SVR(C=2)),
        ("baseline", {}, "scaled", DummyRegressor()),
        ("baseline", {"strategy": "median"}, "scaled", DummyRegressor(strategy="median")),
    ],
)
def test_it_answers_as_scikit_learn_does(context, family, params, kind, estimator):
    expected = theirs(context, kind, lambda x, y: estimator.fit(x, y).predict)
    np.testing.assert_allclose(refit(context, family, **params).test_outputs[:, 0], expected, 1e-4)


def test_the_forest_is_scikit_learns(context):
    forest = ExtraTreesRegressor(20, min_samples_leaf=3, random_state=42)
    expected = theirs(
        context, "native", lambda x, y: forest.fit(x, np.round(y * 2**14) / 2**14).predict
    )
    fitted = refit(context, "forest", n_estimators=20, min_samples_leaf=3)
    np.testing.assert_allclose(fitted.test_outputs[:, 0], expected)


@pytest.mark.parametrize(
    ("family", "estimator"),
    [
        ("xgboost", xgb.XGBRegressor(n_estimators=20, n_jobs=1)),
        ("lightgbm", lgb.LGBMRegressor(n_estimators=20, n_jobs=1, verbosity=-1)),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_booster_is_its_librarys(family, estimator):
    context = context_of(numeric_table(400).drop(columns="town"))
    expected = theirs(context, "native", lambda x, y: estimator.fit(x, y).predict)
    np.testing.assert_allclose(refit(context, family, rounds=20).test_outputs[:, 0], expected, 1e-5)


def test_a_warm_started_path_ends_where_a_cold_start_does(context):
    def score(cache, alpha):
        return trial(
            cache, "linear", complete("linear", {"alpha": alpha, "l1_ratio": 1}, "regression")
        )[0].score

    warm = [score(context, alpha) for alpha in (100, 10, 1)][-1]
    assert warm == pytest.approx(score(context_of(numeric_table(400)), 1), rel=1e-4)


def test_a_family_of_the_other_task_is_refused():
    with pytest.raises(InputError, match=r"logistic is a family for classification.*linear"):
        get_family("logistic", "regression")


def test_a_family_whose_library_is_absent_is_refused_and_left_out(monkeypatch):
    monkeypatch.setattr("trialbook.families.registry.find_spec", lambda name: None)
    assert not {"catboost", "lightgbm"} & set(default_families("regression"))
    with pytest.raises(InputError, match="pip install catboost"):
        get_family("catboost")
