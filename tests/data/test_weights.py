"""Weights count everywhere, and a row without any is absent."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import trialbook
from tests.support.fitting import trained
from trialbook.errors import InputError
from trialbook.fitting.dataset import prepare_dataset
from trialbook.settings import Settings


def policies(light=1e-4):
    """Every third row has little weight, and ten times the claim."""
    random = np.random.default_rng(1)
    risk = random.normal(size=600)
    is_light = np.arange(600) % 3 == 0
    claim = np.exp(risk + 0.2 * random.normal(size=600)) * np.where(is_light, 10, 1)
    return pd.DataFrame({"risk": risk, "years": np.where(is_light, light, 1), "claim": claim})


def test_rows_of_weight_0_decide_nothing_whether_read_or_loaded():
    rows = policies(light=0)
    spoiled = rows.astype(object)
    spoiled.loc[rows["years"] == 0, ["risk", "claim"]] = "void"
    settings = Settings.of({"weight": "years"})
    absent = prepare_dataset(rows[rows["years"] > 0], settings).table
    assert prepare_dataset(spoiled, settings).table.digest == absent.digest
    assert prepare_dataset(trialbook.load_table(rows), settings).table.digest == absent.digest


def test_light_rows_do_not_inflate_a_logged_target():
    test = trained(policies(), "linear", {"target_transform": "log"}, weight="years").test
    assert test.mean(test.predicted) == pytest.approx(test.mean(test.labels), rel=0.06)


def scaled_ridge():
    return make_pipeline(StandardScaler(), Ridge())


@pytest.mark.parametrize(
    "estimator",
    [
        VotingRegressor([("a", Ridge()), ("b", Ridge(2))]),
        VotingRegressor([("a", Ridge()), ("b", scaled_ridge())]),
        StackingRegressor([("a", Ridge())]),
        StackingRegressor([("a", scaled_ridge())]),
        GridSearchCV(Ridge(), {"alpha": [1, 2]}),
        GridSearchCV(scaled_ridge(), {"ridge__alpha": [1, 2]}),
        TransformedTargetRegressor(scaled_ridge(), func=np.log1p, inverse_func=np.expm1),
    ],
)
def test_weights_reach_the_models_inside_an_estimator(estimator):
    test = trained(policies(), "custom", {"estimator": estimator}, weight="years").test
    assert test.mean(test.predicted) == pytest.approx(test.mean(test.labels), rel=0.25)


def test_the_member_that_takes_no_weights_is_named():
    vote = VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())])
    with pytest.raises(InputError, match="KNeighborsRegressor takes no sample_weight"):
        trained(policies(), "custom", {"estimator": vote}, weight="years")


def test_a_metric_of_ones_own_gets_the_weights_or_is_refused_before_any_fit():
    def gap(y_true, y_pred, sample_weight):
        return np.average(np.abs(y_true - y_pred), weights=sample_weight)

    metrics = trained(policies(), "linear", weight="years", metric=gap).metrics
    assert metrics["test_gap"] == pytest.approx(metrics["test_mae"])
    settings = Settings.of({"weight": "years", "metric": lambda true, said: max(true - said)})
    with pytest.raises(InputError, match="takes no weights"):
        prepare_dataset(policies(), settings)
