import json
import sys
import threading
from pathlib import Path

import mlflow
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

import trialbook
from tests.support.orders import all_runs, children, orders


def by_name():
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["city", "depot"]), (StandardScaler(), ["items"])
    )
    return make_pipeline(prepare, LinearSVC())


ESTIMATORS = {
    "forest": (lambda: RandomForestClassifier(5), "skops"),
    "no probabilities": (lambda: trialbook.OneVsOne(SVC()), "skops"),
    "columns by name": (by_name, "skops"),
    "another library": (lambda: XGBClassifier(n_estimators=3, n_jobs=1), "skops"),
    "a lambda": (
        lambda: make_pipeline(FunctionTransformer(lambda x: x**2), GaussianNB()),
        "cloudpickle",
    ),
}


def trust(result):
    (message,) = (notice.message for notice in result.warnings if notice.code == "model_trust")
    return message


@pytest.mark.parametrize(("make", "form"), ESTIMATORS.values(), ids=ESTIMATORS)
def test_it_is_logged_and_says_what_it_trusts(store, make, form):
    rows = orders()
    result = trialbook.train(make(), rows, plots=False)
    _, test = train_test_split(rows, test_size=0.3, random_state=42, stratify=rows["outcome"])
    answers = mlflow.pyfunc.load_model(result.model_uri).predict(test)

    right = answers["prediction"] == test["outcome"]
    assert right.mean() == pytest.approx(result.metrics["test_accuracy"])
    assert np.allclose(answers.drop(columns="prediction").sum(axis=1), 1)
    assert f"saved with {form}" in trust(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["family"] == "custom"


def test_it_answers_as_the_same_pipeline_in_scikit_learn(store):
    x, y = load_iris(return_X_y=True, as_frame=True)
    train_x, _, train_y, _ = train_test_split(x, y, test_size=0.3, random_state=42, stratify=y)
    plain = make_pipeline(StandardScaler(), KNeighborsClassifier(9)).fit(train_x, train_y)
    given = KNeighborsClassifier()

    result = trialbook.train(given, n_neighbors=9, plots=False)

    answers = trialbook.predict(result.model_uri, x).filter(like="probability_")
    assert np.allclose(answers, plain.predict_proba(x))
    assert given.n_neighbors == 5
    assert not hasattr(given, "classes_")


def test_the_model_requires_the_estimators_library(store):
    result = trialbook.train(ESTIMATORS["another library"][0](), plots=False)
    needs = Path(mlflow.pyfunc.get_model_dependencies(result.model_uri)).read_text()
    assert "xgboost" in needs
    assert "xgboost.sklearn.XGBClassifier" in trust(result)


def test_a_class_from_the_users_own_file_travels_with_the_model(store, tmp_path, monkeypatch):
    source = tmp_path / "my_models.py"
    source.write_text("from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    result = trialbook.train(__import__("my_models").Mine(), orders(), plots=False)
    source.unlink()
    del sys.modules["my_models"]

    assert len(trialbook.predict(result.model_uri, orders())) == 120
    assert "cloudpickle" in trust(result)


def test_a_search_logs_what_the_function_sampled(store):
    def build(trial):
        return KNeighborsClassifier(trial.suggest_int("k", 1, 30))

    result = trialbook.search(build, trials=3, plots=False)
    for run in [store.get_run(result.run_id), *children(store, result.run_id)]:
        assert run.data.params["k"] == run.data.params["n_neighbors"]
        assert run.data.params["estimator"] == "KNeighborsClassifier"


class Locked(GaussianNB):
    def fit(self, x, y):
        self.lock_ = threading.Lock()
        return super().fit(x, y)


@pytest.mark.parametrize(
    ("estimator", "params", "remedy"),
    [
        (GaussianNB, {}, "an instance"),
        (object(), {}, "not a classifier"),
        (LinearRegression(), {}, "is a regressor"),
        (KMeans(), {}, "is a clusterer"),
        (SVC(), {"kernal": "rbf"}, "Did you mean 'kernel'"),
        (SVC(C=-1), {}, "SVC cannot be fitted"),
        (Locked(), {}, "Locked cannot be saved"),
    ],
)
def test_one_that_cannot_work_is_refused(store, estimator, params, remedy):
    with pytest.raises(ValueError, match=remedy):
        trialbook.train(estimator, params=params, plots=False)
    assert {run.info.status for run in all_runs(store)} <= {"FAILED"}
