"""What MLflow's tables and charts are drawn from: a comparison's tags, metrics and models."""

import mlflow
import pytest

import trialbook
from tests.support.orders import children


@pytest.fixture(scope="module")
def result(module_store):
    return trialbook.compare(families=["logistic", "svm"], trials=2, plots=False)


def test_each_family_has_its_verdict_and_an_objective(result, module_store):
    for row in result.leaderboard:
        data = module_store.get_run(row["run_id"]).data
        assert data.tags["trialbook.verdict"] == row["verdict"]
        assert data.params["family"] == row["family"]
        assert "best.family" not in data.tags
        assert data.metrics["objective"] == row["metrics"]["cv_log_loss"]
    assert module_store.get_run(result.run_id).data.tags["best.family"] == result.family


def test_each_model_is_logged_once_and_every_run_loads_by_its_id(result, module_store, iris):
    names = [model.name for model in module_store.search_logged_models(["0"])]
    tested = [row["family"] for row in result.leaderboard]
    assert sorted(names) == sorted([f"{result.family} (winner)", *tested])
    top = {"run_id": result.run_id, "model_uri": result.model_uri}
    for row in [top, *result.leaderboard]:
        by_run = mlflow.pyfunc.load_model(f"runs:/{row['run_id']}/model").predict(iris.frame)
        assert by_run.equals(mlflow.pyfunc.load_model(row["model_uri"]).predict(iris.frame))


def test_a_winner_that_is_not_refitted_is_logged_once(store):
    result = trialbook.compare(families=["logistic", "svm"], trials=2, plots=False, refit=False)
    names = [model.name for model in store.search_logged_models(["0"])]
    others = [row["family"] for row in result.leaderboard[1:]]
    assert sorted(names) == sorted([f"{result.family} (winner)", *others])
    assert result.model_uri == result.leaderboard[0]["model_uri"]


def test_no_trial_seems_to_beat_the_winner_by_one_lucky_fold(store):
    study = trialbook.search("svm", trials=12, plots=False)
    assert study.trials["pruned"]
    shown = [run.data.metrics["fold_log_loss"] for run in children(store, study.run_id)]
    assert min(shown) == pytest.approx(study.metrics["cv_log_loss"])


def test_the_tag_has_a_warning_that_came_of_drawing(store, monkeypatch):
    monkeypatch.setattr(
        "trialbook.problems.table.pictures.pictures_of", lambda _: [("a.png", lambda: 1 / 0)]
    )
    run = store.get_run(trialbook.train("logistic").run_id)
    assert "picture_failed" in run.data.tags["trialbook.warnings"].split()
