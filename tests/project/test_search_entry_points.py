from pathlib import Path

import pytest

from tests.support.orders import all_runs, children, orders


def top_run(ended, store):
    assert ended.returncode == 0, ended.stderr
    runs = all_runs(store)
    assert {run.info.status for run in runs} == {"FINISHED"}
    (top,) = (run for run in runs if "mlflow.parentRunId" not in run.data.tags)
    return top


@pytest.mark.parametrize(
    ("entry_point", "family", "searched"),
    [
        ("search_c", "logistic", {"C"}),
        ("search_lr", "gd", {"lr"}),
        ("search_xgboost", "xgboost", {"eta", "max_depth"}),
    ],
)
def test_a_search_on_a_relative_path(mlflow_run, store, entry_point, family, searched):
    orders().rename(columns={"outcome": "it's $HOME"}).to_csv("my orders.csv", index=False)
    table = {"data": "my orders.csv", "target": "it's $HOME", "drop": "gift,ordered"}
    ended = mlflow_run(entry_point, trials=4, folds=2, no_plots="true", **table)

    study = top_run(ended, store)
    assert study.data.params["family"] == family
    assert study.data.tags["trialbook.target"] == "it's $HOME"
    assert study.data.metrics.keys() >= {"cv_log_loss", "test_accuracy"}
    trials = [run.data.params for run in children(store, study.info.run_id)]
    assert len(trials) == 4
    assert {name for name in trials[0] if len({t[name] for t in trials}) > 1} - {
        "rounds"
    } == searched
    assert len(list(Path("optuna-studies").glob("*.journal"))) == 1
    assert "To resume it: mlflow run" in ended.stderr
