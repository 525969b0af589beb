"""A working folder that commit 34a1190 left, unpacked in another place."""

import json
import pickle
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.datasets import load_iris

import trialbook
from benchmarks.durability.study_audit import Audit
from tests.tracking.cases import assert_same_answers
from trialbook.cli.main import run

HERE = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("name", ["compare", "search", "forest", "own"])
def test_a_model_gives_its_old_answers(results, name):
    found = trialbook.predict(results[name]["model_uri"], "tickets.csv")
    assert_same_answers(found, pd.read_csv(f"{name}.csv"), within=1e-6)


@pytest.mark.parametrize("name", ["compare", "search", "own"])
def test_a_run_reruns(results, name, capsys):
    """Today's rules read the text that this format left out, so it does better."""
    words = ["rerun", results[name]["run_id"], "--no-plots", "--json"]
    if name == "own" and not sklearn.__version__.startswith("1.9."):
        with pytest.raises(ValueError, match="saved by another version"):
            run(words)
        return
    run(words)
    again = json.loads(capsys.readouterr().out)
    by_class = [np.sum(run["confusion_matrix"], axis=1).tolist() for run in (again, results[name])]
    assert by_class[0] == by_class[1]
    assert again["metrics"]["test_log_loss"] < results[name]["metrics"]["test_log_loss"]
    assert {"rules_changed", "not_reproduced"} <= {notice["code"] for notice in again["warnings"]}


def test_the_loader_inside_each_model_works(results):
    folders = [file.parent for file in Path("mlruns").rglob("artifacts/MLmodel")]
    assert len(folders) > 10
    rows = pd.read_csv("tickets.csv")
    for folder in folders:
        assert len(mlflow.pyfunc.load_model(folder).predict(rows)) == len(rows)


def test_a_pickled_estimator_loads(results):
    model, expected = pickle.loads(Path("descent.pickle").read_bytes())
    np.testing.assert_allclose(model.predict_proba(load_iris().data), expected)


def test_new_commands_say_what_can_be_said(results):
    assert {each["run_id"] for each in results.values()} <= {
        r["run_id"] for r in trialbook.runs().runs
    }
    ids = {name: each["run_id"] for name, each in results.items()}
    (svm,) = (row for row in results["compare"]["leaderboard"] if row["family"] == "svm")
    assert trialbook.diff(ids["search"], svm["run_id"]).difference["on"] == "folds"
    assert "trialbook rerun" in trialbook.diff(ids["forest"], ids["own"]).conclusion
    assert "reason_1" in trialbook.predict("models:/tickets@live", "tickets.csv", explain=1)
    later = trialbook.evaluate("models:/tickets@live", "tickets.csv", plots=False)
    assert later.metrics["test_accuracy"] > 0.8


def test_the_comparison_goes_on_with_the_families_that_it_had(results):
    before = Audit.of_folder(Path.cwd(), "tickets").finished()
    result = trialbook.compare("tickets.csv", study="tickets", trials=3, plots=False)
    old = {row["family"] for row in results["compare"]["leaderboard"]}
    assert {row["family"] for row in result.leaderboard} == old
    assert Audit.of_folder(Path.cwd(), "tickets").finished() == before
    assert Audit.of_folder(Path.cwd(), "tickets-rescored").finished() == 15
