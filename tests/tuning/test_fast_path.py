"""Shared folds, warm starts and boosting in step score exactly as plain fits do."""

import numpy as np
import pytest
import xgboost as xgb
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.support.fitting import complete, context_of, mixed_table, trial
from trialbook.families.logistic import penalty
from trialbook.families.parameters import AUTO

NUMBERS = ["size [cm]", "weight", "noise"]


@pytest.mark.parametrize(("classes", "levels"), [(2, 90), (3, 4)])
def test_warm_started_logistic_trials(classes, levels):
    table = mixed_table(1500, classes, levels)
    context = context_of(table, cores=2)
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore"), ["town"]),
    )
    for c in (1, 0.01, 5, 0.02):
        record, _ = trial(context, "logistic", complete("logistic", {"C": c}))
        plain = make_pipeline(prepare, LogisticRegression(**penalty(c), tol=1e-9, max_iter=5000))
        expected = -cross_val_score(
            plain, table, table["label"], cv=context.folds.rows, scoring="neg_log_loss"
        )
        np.testing.assert_allclose(record.fold_scores["log_loss"], expected, atol=1e-5)


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.parametrize("classes", [2, 3])
def test_boosting_stops_all_folds_at_one_round_count(classes, cores):
    table = mixed_table(1500, classes)
    table["town"] = table["town"].astype("category").cat.codes.replace(-1, np.nan)
    context, labels = context_of(table, cores), table["label"].str[-1].astype(int).to_numpy()
    settings = {"eta": 0.2, "max_depth": 3, "subsample": 0.8, "colsample_bylevel": 0.7}
    trial(context, "xgboost", complete("xgboost", {"rounds": 3}))  # leaves its matrices to share
    record, _ = trial(context, "xgboost", complete("xgboost", settings) | {"rounds": AUTO})

    rounds, x = record.params["rounds"], table.drop(columns="label").to_numpy()
    task = {"objective": "multi:softprob", "num_class": 3} if classes == 3 else {}
    settings |= {"objective": "binary:logistic", "seed": 42, "seed_per_iteration": True} | task
    losses = []
    for fitted, held in context.folds.rows:
        rows = xgb.QuantileDMatrix(x[fitted], labels[fitted], nthread=1)
        booster = xgb.train(settings | {"nthread": 1}, rows, 2 * rounds)
        at = [(0, rounds // 2), (0, rounds), (0, 2 * rounds)]
        predicted = [booster.inplace_predict(x[held], iteration_range=each) for each in at]
        losses.append([log_loss(labels[held], each) for each in predicted])
    np.testing.assert_allclose(record.fold_scores["log_loss"], np.array(losses)[:, 1], atol=1e-6)
    assert np.mean(losses, axis=0).argmin() == 1
