import json
from pathlib import Path

import mlflow
import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.model_selection import train_test_split

import trialbook
from tests.support.fitting import CLASSIFIERS
from tests.support.orders import CLASSES, all_runs, artifacts, orders, scores
from trialbook.families.registry import get_family

METRICS = {
    *("train_accuracy", "test_accuracy", "test_accuracy_low", "test_accuracy_high"),
    *("test_balanced_accuracy", "test_f1_macro", "test_log_loss", "test_roc_auc"),
    *("fit_seconds", "train_loss", "eval_loss"),
}


@pytest.mark.parametrize("family", CLASSIFIERS)
def test_every_family_logs_the_same_keys(store, family):
    orders().to_csv("orders.csv", index=False)
    result = trialbook.train(family, "orders.csv", plots=False)

    (run,) = all_runs(store)
    assert (run.info.run_id, run.info.status) == (result.run_id, "FINISHED")
    assert run.info.run_name == f"{family} on orders.csv"
    common = {"family": family, "target": "outcome", "test_size": "0.3", "seed": "42"}
    assert run.data.params == common | {name: str(v) for name, v in result.params.items()}
    assert result.params.keys() == get_family(family).parameters.keys()
    assert run.data.metrics.keys() >= METRICS
    assert {name: run.data.metrics[name] for name in result.metrics} == result.metrics
    assert (run.data.tags["trialbook.kind"], run.data.tags["trialbook.format"]) == ("train", "4")
    assert "On 36 rows that it never saw" in run.data.tags["mlflow.note.content"]
    (logged,) = run.inputs.dataset_inputs
    assert logged.dataset.digest == trialbook.load_table("orders.csv").digest
    assert json.loads(logged.dataset.source)["uri"] == str(Path("orders.csv").absolute())
    assert artifacts(store, result.run_id) - {"model", "scorecard.csv"} == {
        *("classification_report.json", "run.json", "warnings.json"),
        *("test_predictions.parquet", "schema.json", "example_request.json"),
    }


@pytest.mark.parametrize("family", ["forest", "svm", "xgboost"])
def test_the_seed_decides_the_result(store, family):
    first, again, other = (
        trialbook.train(family, orders(), seed=seed, plots=False) for seed in (1, np.int64(1), 2)
    )
    assert scores(first) == scores(again) != scores(other)


def test_the_metrics_are_the_logged_models_on_scikit_learns_split(store):
    rows = orders()
    result = trialbook.train("forest", rows, test_size=0.25, seed=7, plots=False)
    _, test = train_test_split(rows, test_size=0.25, random_state=7, stratify=rows["outcome"])
    answers = mlflow.pyfunc.load_model(result.model_uri).predict(test)

    truth, probabilities = test["outcome"], answers.drop(columns="prediction")
    assert result.classes == CLASSES
    assert result.confusion_matrix == confusion_matrix(truth, answers["prediction"]).tolist()
    assert result.metrics["test_log_loss"] == pytest.approx(log_loss(truth, probabilities))


def test_loss_curves_are_logged_by_step(store):
    result = trialbook.train("gd", epochs=30, plots=False)
    for name in ("train_loss", "eval_loss"):
        curve = sorted((m.step, m.value) for m in store.get_metric_history(result.run_id, name))
        assert len(curve) >= 30
        assert curve[-1][1] < curve[0][1]


def test_a_run_nests_under_the_users_own(store):
    with mlflow.start_run(experiment_id=store.create_experiment("mine")) as outer:
        run = store.get_run(trialbook.train("logistic", plots=False).run_id)
        assert mlflow.active_run() is outer
    assert run.data.tags["mlflow.parentRunId"] == outer.info.run_id
    assert run.info.experiment_id == outer.info.experiment_id


def test_an_experiment_is_made_by_name(store):
    run = store.get_run(trialbook.train("logistic", experiment="flowers", plots=False).run_id)
    assert store.get_experiment(run.info.experiment_id).name == "flowers"


def test_a_users_text_stays_text_in_the_description(store):
    rows = orders().assign(**{"![x](y) <b>": 1})
    run = store.get_run(trialbook.train("logistic", rows, target="outcome", plots=False).run_id)
    description = run.data.tags["mlflow.note.content"]
    assert "&#33;&#91;x&#93;(y) &#60;b&#62;" in description


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda: trialbook.train("gd", trials=3), "no option of train"),
        (lambda: trialbook.check(tagret="x"), "Did you mean 'target'"),
        (lambda: trialbook.check(test_size="half"), "between 0 and 1"),
        (lambda: trialbook.check(trialbook.load_table(), drop="x"), "already loaded"),
        (lambda: trialbook.search("gd", vary="lr", space=dict), "Give one"),
        (lambda: trialbook.predict("models:/m-0", None), "needs rows"),
    ],
)
def test_bad_arguments_raise_a_value_error(store, call, remedy):
    with pytest.raises(ValueError, match=remedy):
        call()
