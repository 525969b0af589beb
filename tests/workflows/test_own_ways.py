"""A user's own tables, estimators and habits."""

import mlflow
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import trialbook
from benchmarks.simulations.churn import customers
from tests.support.fitting import complete, context_of, trial
from tests.support.orders import all_runs, children
from trialbook.families.logistic import penalty

pytestmark = pytest.mark.usefixtures("module_store")
QUICK = {"trials": 2, "folds": 2, "plots": False}


def test_a_result_gives_its_model_its_folds_and_its_figures():
    rows = customers(300)
    result = trialbook.train("xgboost", pl.from_pandas(rows), rounds=3, plots=False)
    assert result.model.predict(pa.table(rows)).tolist() == list(
        trialbook.predict(result.model_uri, rows)["prediction"]
    )
    assert result.model.members[0].native.num_boosted_rounds() == 3
    assert result.oof_predictions["row"].nunique() == 210
    assert result.figures["confusion_matrix"].axes
    assert "<table" in result._repr_html_()


def test_own_estimators_and_functions_are_compared_beside_ours():
    rows = customers(400)
    rows["remark"] = [
        f"note {n} of the {'angry' if each == 'yes' else 'calm'} caller"
        for n, each in enumerate(rows["churn"])
    ]
    reader = make_pipeline(
        make_column_transformer((TfidfVectorizer(), "remark")),
        LogisticRegression(**penalty(100), class_weight={"yes": 2, "no": 1}),
    )

    def neighbours(trial):
        return KNeighborsClassifier(trial.suggest_int("k", 5, 30))

    result = trialbook.compare(rows, target="churn", families=["svm", reader, neighbours], **QUICK)
    board = {row["family"]: row["metrics"] for row in result.leaderboard}
    assert board.keys() == {"svm", "Pipeline", "neighbours", "blend", "baseline"}
    assert board["Pipeline"]["test_accuracy"] == 1
    assert (trialbook.predict(result.model_uri, rows)["prediction"] == rows["churn"]).all()


def test_prefer_simplest_registers_what_the_verdict_recommends(module_store):
    families = ["logistic", "svm", "gd"]
    options = QUICK | {"folds": 5, "prefer": "simplest", "register": "simple@live"}
    result = trialbook.compare(customers(), families=families, **options)
    assert result.family == result.recommended == "logistic" != result.leaderboard[0]["family"]
    assert module_store.get_model_version_by_alias("simple", "live").run_id == result.run_id


def test_without_pruning_every_trial_has_its_score_as_its_objective(module_store):
    result = trialbook.search("logistic", C="1e-6:10", trials=8, pruning=False, plots=False)
    assert result.trials["complete"] == 8
    for each in children(module_store, result.run_id):
        assert each.data.metrics["objective"] == each.data.metrics["cv_log_loss"]
        assert 1e-6 <= float(each.data.params["C"]) <= 10


def test_odd_choices_and_names_are_logged_under_autolog(module_store):
    def build(trial):
        priors = trial.suggest_categorical("priors", [(0.2, 0.3, 0.5), (0.5, 0.3, 0.2)])
        power = trial.suggest_categorical("深さ", np.arange(3, 6)) + trial.suggest_int("葉数", 0, 2)
        return GaussianNB(priors=priors, var_smoothing=10.0**-power)

    before = len(all_runs(module_store))
    mlflow.sklearn.autolog(silent=True)
    try:
        result = trialbook.search(build, **QUICK)
    finally:
        mlflow.sklearn.autolog(disable=True)
    assert (result.trials["failed"], len(all_runs(module_store))) == (0, before + 3)
    for each in children(module_store, result.run_id):
        assert int(each.data.params["深さ"]) >= 3 > int(each.data.params["葉数"])


def test_a_tuned_threshold_goes_with_the_sharpness_that_is_saved():
    result = trialbook.train("svm", customers(400), metric="f1_macro", plots=False)
    on_folds = trial(context_of(customers(400)), "svm", complete("svm", {}))[0].params["sharpness"]
    assert result.model.members[0].predictor.sharpness == on_folds
