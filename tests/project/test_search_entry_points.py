from pathlib import Path

from tests.support.orders import all_runs, children, orders


def top_run(ended, store):
    assert ended.returncode == 0, ended.stderr
    runs = all_runs(store)
    assert {run.info.status for run in runs} == {"FINISHED"}
    (top,) = (run for run in runs if "mlflow.parentRunId" not in run.data.tags)
    return top


def test_a_search_on_a_relative_path(mlflow_run, store):
    orders().rename(columns={"outcome": "it's $HOME"}).to_csv("my orders.csv", index=False)
    table = {"data": "my orders.csv", "target": "it's $HOME", "drop": "gift,ordered"}
    ended = mlflow_run("search_c", trials=4, folds=2, no_plots="true", **table)

    study = top_run(ended, store)
    assert study.data.params["family"] == "logistic"
    assert study.data.tags["trialbook.target"] == "it's $HOME"
    assert study.data.metrics.keys() >= {"cv_log_loss", "test_accuracy"}
    assert len(children(store, study.info.run_id)) == 4
    assert len(list(Path("optuna-studies").glob("*.journal"))) == 1
    assert "To resume it: mlflow run" in ended.stderr
