"""The expected counts were computed with NumPy, scikit-learn and XGBoost alone."""

import json

import mlflow
import pytest

from tests.support.orders import all_runs, artifacts, orders


def only_run(ended, store):
    assert ended.returncode == 0, ended.stderr
    (run,) = all_runs(store)
    assert (run.info.status, run.data.tags["trialbook.kind"]) == ("FINISHED", "train")
    return run


def test_gd_with_no_parameters(mlflow_run, store):
    ended = mlflow_run("train_gd")
    run = only_run(ended, store)

    assert run.data.metrics["train_accuracy"] == pytest.approx(100 / 105)
    assert run.data.metrics["test_accuracy"] == pytest.approx(37 / 45)
    assert (run.info.run_name, run.data.params["target"]) == ("gd on iris", "species")
    assert artifacts(store, run.info.run_id) >= {
        *("confusion_matrix.png", "decision_boundary.png"),
        *("classification_report.json", "report.html"),
    }
    report = mlflow.artifacts.load_dict(f"{run.info.artifact_uri}/classification_report.json")
    assert report["versicolor"]["recall"] == pytest.approx(10 / 15)
    assert run.data.tags["trialbook.model_uri"] in ended.stdout
    assert "See it: mlflow ui\n" in ended.stdout


def test_xgboost_with_an_undeclared_parameter_and_a_relative_tracking_uri(mlflow_run, store):
    split = {"test_size": 0.25, "seed": 1, "no_stratify": "true"}
    booster = {"eta": 1, "max_depth": 3, "rounds": 4, "tree_method": "exact"}
    given = {"no_plots": "true", "json": "true", **split, **booster}
    ended = mlflow_run("train_xgboost", tracking_uri="sqlite:///mlflow.db", **given)

    assert len(store.get_metric_history(only_run(ended, store).info.run_id, "eval_loss")) == 4
    assert json.loads(ended.stdout)["confusion_matrix"] == [[13, 0, 0], [0, 15, 1], [0, 0, 9]]


def test_bad_input_fails_the_run_with_one_line(mlflow_run, store):
    orders().to_csv("orders.csv", index=False)
    ended = mlflow_run("train_gd", data="orders.csv", target="outcom")

    assert ended.returncode != 0
    (line,) = (line for line in ended.stderr.splitlines() if line.startswith("error: "))
    assert "Did you mean 'outcome'?" in line
    assert "Traceback" not in ended.stderr
    assert [run.info.status for run in all_runs(store)] == ["FAILED"]
