"""What a comparison leaves in MLflow."""

import re
from pathlib import Path

import mlflow
import pandas as pd
import pytest

import trialbook
from tests.conftest import ROOT
from tests.support.fitting import CLASSIFIERS
from tests.support.orders import CLASSES, all_runs, children, orders
from trialbook.cli.main import run
from trialbook.tasks.classification.metrics import METRICS
from trialbook.tasks.regression.metrics import REGRESSION_METRICS


def test_runs_nest_from_the_comparison_to_its_trials(compared, client):
    parent = client.get_run(compared.run_id)
    assert (parent.info.run_name, parent.data.tags["trialbook.kind"]) == (
        "compare on orders.csv",
        "compare",
    )
    assert compared.conclusion in parent.data.tags["mlflow.note.content"]
    below = {each.data.params["family"]: each for each in children(client, compared.run_id)}
    assert {family: each.info.run_id for family, each in below.items()} == {
        row["family"]: row["run_id"] for row in compared.leaderboard
    }
    assert below.keys() == {*CLASSIFIERS, "blend", "baseline"}
    for family, each in below.items():
        searched = family in CLASSIFIERS
        assert each.data.tags["trialbook.kind"] == ("study" if searched else "train")
        assert len(children(client, each.info.run_id)) == searched
        assert each.data.metrics.keys() >= {"cv_log_loss", "test_log_loss", "train_loss"}
        assert each.data.tags["mlflow.note.content"]
    assert {each.info.status for each in all_runs(client)} == {"FINISHED"}


def test_the_parent_holds_the_winner_as_fitted_on_all_rows(compared, client, uris):
    assert compared.family == compared.leaderboard[0]["family"]
    logged = client.get_run(compared.run_id).data
    assert logged.params["family"] == compared.family
    assert logged.metrics["test_log_loss"] == compared.leaderboard[0]["metrics"]["test_log_loss"]
    assert logged.tags["trialbook.refit"] == "true"
    refitted = trialbook.predict(compared.model_uri, orders())
    tested = trialbook.predict(uris[compared.family], orders())
    assert list(refitted) == list(tested)
    assert not refitted.equals(tested)


def test_every_form_of_uri_names_the_same_model(compared):
    expected = trialbook.predict(compared.model_uri, orders())
    folder = mlflow.artifacts.download_artifacts(compared.model_uri, dst_path="copy")
    for uri in (
        "models:/orders@best",
        "models:/orders/1",
        f"runs:/{compared.run_id}/model",
        folder,
    ):
        pd.testing.assert_frame_equal(trialbook.predict(uri, orders()), expected)
        served = mlflow.pyfunc.load_model(uri).predict(orders())
        pd.testing.assert_frame_equal(served, expected[served.columns])


def test_registering_again_adds_a_version_and_moves_the_alias(store):
    for family in ("logistic", "svm"):
        result = trialbook.train(family, register="flowers@live", plots=False)
    version = store.get_model_version_by_alias("flowers", "live")
    assert (int(version.version), version.run_id) == (2, result.run_id)
    assert "Registered as models:/flowers/2" in str(result)


def test_built_in_models_hold_no_pickle(uris):
    for family, uri in uris.items():
        folder = Path(mlflow.artifacts.download_artifacts(uri, dst_path=family))
        files = list((folder / "data" / "model").iterdir())
        assert {file.suffix for file in files} <= {".json", ".npy", ".npz", ".bin"}
        assert not [file for file in folder.rglob("*") if file.suffix in (".pkl", ".skops")]
        assert not [file for file in files if file.read_bytes().startswith(b"\x80")]
        metadata = mlflow.models.Model.load(folder).metadata
        assert (metadata["classes"], metadata["columns"]["ordered"]) == (CLASSES, "date")


def test_a_damaged_model_is_named_as_such(compared):
    folder = Path(mlflow.artifacts.download_artifacts(compared.model_uri, dst_path="copy"))
    document = folder / "data" / "model" / "model.json"
    document.write_bytes(document.read_bytes()[:100])
    with pytest.raises(ValueError, match="is damaged"):
        trialbook.predict(folder, orders())


def test_every_row_of_the_leaderboard_reruns(compared, capsys):
    for row in [*compared.leaderboard, {"run_id": compared.run_id}]:
        run(["rerun", row["run_id"], "--no-plots", "--experiment", "again"])
        assert f"This reproduces the metrics of run {row['run_id']}" in capsys.readouterr().out


def test_a_trial_points_to_its_study(compared, client):
    study = next(row["run_id"] for row in compared.leaderboard if row["family"] == "gd")
    (trial,) = children(client, study)
    with pytest.raises(ValueError, match=f"Rerun its study, {study}"):
        run(["rerun", trial.info.run_id])


def test_the_manual_names_every_logged_key(client):
    manual = (ROOT / "docs" / "runs.md").read_text(encoding="utf-8")
    metrics = "|".join([*METRICS, *REGRESSION_METRICS])

    def is_documented(key):
        spellings = key, re.sub(metrics, "<metric>", key), re.sub(r"^best\..+", "best.<name>", key)
        return any(f"`{each}`" in manual for each in spellings)

    keys = {key for each in all_runs(client) for key in [*each.data.metrics, *each.data.tags]}
    assert not {key for key in keys if not (is_documented(key) or key.startswith("mlflow."))}
    assert not any(map(is_documented, ("test_speed", "best_log_loss", "trialbook.colour")))
