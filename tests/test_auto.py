import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import trialbook
from benchmarks.simulations.churn import customers, houses
from trialbook.settings import options_for

QUICK = {"trials": 1, "folds": 2}


@pytest.mark.parametrize(
    "estimator",
    [
        trialbook.AutoClassifier(families=["logistic"], **QUICK),
        trialbook.AutoRegressor(families=["linear"], **QUICK),
    ],
    ids=["classifier", "regressor"],
)
def test_scikit_learns_checks_pass(estimator):
    unequal = {"check_sample_weight_equivalence_on_dense_data": "repeated rows get other folds"}
    check_estimator(estimator, expected_failed_checks=unequal, on_skip=None)
    assert estimator.get_params().keys() <= options_for("compare").keys()


def test_every_row_is_fitted_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame({"town": [f"town {number}" for number in range(20)] * 5})
    rows["x"] = np.random.default_rng(0).normal(size=100)
    y = np.random.default_rng(1).normal(size=100)
    auto = trialbook.AutoRegressor(families=["linear"], split="random", **QUICK).fit(rows, y)
    assert auto.predict(rows).mean() == pytest.approx(y.mean(), abs=1e-6)
    assert (auto.run_id_, list(tmp_path.iterdir())) == (None, [])


def test_it_blends_families_on_a_raw_table_inside_cross_validation():
    rows = customers(500)
    auto = trialbook.AutoClassifier(families=["logistic", "lightgbm"], **QUICK)
    assert (
        cross_val_score(auto, rows.iloc[:, :-1], rows["churn"], cv=2, scoring="roc_auc").min()
        > 0.75
    )
    auto.fit(rows.iloc[:, :-1], rows["churn"])
    assert set(auto.leaderboard_["family"]) == {"baseline", "logistic", "lightgbm", "blend"}
    assert auto.family_ == auto.leaderboard_["family"][0]


def test_rows_without_weight_teach_nothing():
    rows = houses(300)
    spoiled = rows["price"].where(rows.index < 200, 0)
    auto = trialbook.AutoRegressor(families=["linear"], **QUICK)
    weighted = auto.fit(rows.iloc[:, :-1], spoiled, sample_weight=(rows.index < 200) * 1).predict(
        rows
    )
    alone = auto.fit(rows.iloc[:200, :-1], rows["price"][:200]).predict(rows)
    np.testing.assert_allclose(weighted, alone, rtol=1e-6)


def test_it_logs_with_an_experiment_or_inside_a_run(store):
    rows = customers(300)
    x = rows.iloc[:, :-1]
    auto = trialbook.AutoClassifier(families=["logistic"], experiment="churn", **QUICK)
    run = store.get_run(auto.fit(x, rows["churn"]).run_id_)
    assert store.get_experiment(run.info.experiment_id).name == "churn"
    assert "cv_log_loss" in run.data.metrics
    assert not [name for name in run.data.metrics if name.startswith("test_")]
    logged = trialbook.predict(auto.model_uri_, x)["probability_yes"]
    np.testing.assert_allclose(logged, auto.predict_proba(x)[:, 1])
    with mlflow.start_run() as own:
        auto.set_params(experiment=None).fit(x, rows["churn"])
    assert store.get_run(auto.run_id_).data.tags["mlflow.parentRunId"] == own.info.run_id
