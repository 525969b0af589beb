"""Weights and groups reach our estimators by each of scikit-learn's ways."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

import trialbook
from tests.support.fitting import trained
from trialbook.estimators.chosen import as_estimator
from trialbook.pipeline import steps

QUICK = {"trials": 1, "folds": 2}
# Most rows say that a high x means 1. The few that say the opposite have nearly all the weight.
X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=120)})
IS_HEAVY = np.arange(len(X)) % 4 == 0
Y = ((X["x"] > 0) != IS_HEAVY).astype(int).rename("y")
WEIGHTS = np.where(IS_HEAVY, 100.0, 1.0)
HIGH = pd.DataFrame({"x": [2.0]})
ESTIMATORS = {
    "auto classifier": lambda: trialbook.AutoClassifier(families=["logistic"], **QUICK),
    "auto regressor": lambda: trialbook.AutoRegressor(families=["linear"], **QUICK),
    "a run's": lambda: as_estimator(trained(X.assign(y=Y), "logistic")),
    "descent": trialbook.GradientDescentClassifier,
}


def follows_the_weights(fitted):
    return fitted.predict(HIGH)[0] < 0.5


@pytest.mark.parametrize("name", ESTIMATORS)
def test_routed_weights_reach_the_fit(name):
    estimator = ESTIMATORS[name]()
    assert has_fit_parameter(estimator, "sample_weight")
    assert not follows_the_weights(clone(estimator).fit(X, Y))
    with config_context(enable_metadata_routing=True):
        estimator.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        pipeline = make_pipeline(FunctionTransformer(), estimator)
        search = GridSearchCV(pipeline, {}, cv=2).fit(X, Y, sample_weight=WEIGHTS)
        folds = cross_validate(
            estimator, X, Y, cv=2, params={"sample_weight": WEIGHTS}, return_estimator=True
        )
    assert all(map(follows_the_weights, [search, *folds["estimator"]]))


@pytest.mark.parametrize("wrapper", [trialbook.OneVsRest, trialbook.OneVsOne])
def test_a_wrapper_hands_weights_to_its_copies(wrapper):
    assert not follows_the_weights(wrapper(LogisticRegression()).fit(X, Y))
    assert follows_the_weights(wrapper(LogisticRegression()).fit(X, Y, sample_weight=WEIGHTS))
    with config_context(enable_metadata_routing=True):
        inner = LogisticRegression().set_fit_request(sample_weight=True)
        pipeline = make_pipeline(FunctionTransformer(), wrapper(inner))
        assert follows_the_weights(pipeline.fit(X, Y, sample_weight=WEIGHTS))


def test_weights_that_only_the_scorer_asks_for_are_not_dropped_in_silence():
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(accuracy_score).set_score_request(sample_weight=True)
        auto = ESTIMATORS["auto classifier"]()
        with pytest.raises(UnsetMetadataPassedError, match="set_fit_request"):
            cross_validate(auto, X, Y, scoring=scorer, params={"sample_weight": WEIGHTS})


def test_routed_groups_keep_the_inner_folds_apart_too(monkeypatch):
    plans = []
    carry_out = steps.carry_out
    monkeypatch.setattr(
        steps, "carry_out", lambda plan, tracking: plans.append(plan) or carry_out(plan, tracking)
    )
    groups = {"groups": np.arange(len(X)) // 5}
    with config_context(enable_metadata_routing=True):
        cross_validate(ESTIMATORS["auto regressor"](), X, Y, cv=GroupKFold(2), params=groups)
    assert [plan.settings.group for plan in plans] == ["groups", "groups"]
