"""Away from the checkout: a model with only its requirements, then the package itself."""

import json
import logging
import subprocess
import sys
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import trialbook
from tests.support.environments import call, install, new_environment
from tests.support.orders import orders
from tests.support.serving import served_model
from tests.tracking.cases import ROWS, assert_same_answers

PREDICT = """
import importlib.util, json, sys, mlflow
assert not importlib.util.find_spec("trialbook")
rows = json.load(open("rows.json"))
for folder in sys.argv[1:]:
    mlflow.pyfunc.load_model(folder).predict(rows).to_csv(f"{folder}.csv")
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """An empty environment's. The tests share it, in order."""
    return new_environment(tmp_path_factory.mktemp("environment"))


@pytest.fixture(scope="module")
def uris(module_store):
    """A model of every family, their blend, and a user's own estimator."""
    board = trialbook.compare(orders(), trials=1, folds=2, plots=False).leaderboard
    uris = {row["family"]: row["model_uri"] for row in board}
    uris["own"] = trialbook.train(
        trialbook.OneVsRest(GaussianNB()), orders(), plots=False
    ).model_uri
    return uris


def test_where_it_was_trained_no_model_is_said_to_lack_a_requirement(uris, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("mlflow"), "propagate", True)
    assert "xgboost" in uris
    with caplog.at_level(logging.WARNING, "mlflow"):
        for uri in uris.values():
            mlflow.pyfunc.load_model(uri)
    assert not caplog.messages


def test_a_script_that_keeps_an_xgboost_model_ends_quietly(module_store):
    script = "import trialbook; model = trialbook.train('xgboost', plots=False).model"
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 0
    assert "Traceback" not in ended.stderr


def test_models_need_only_their_own_requirements(uris, python, tmp_path):
    ROWS.to_json("rows.json", orient="records")
    by_needs = {}
    for name, uri in uris.items():
        folder = mlflow.artifacts.download_artifacts(uri, dst_path=name)
        by_needs.setdefault(Path(folder, "requirements.txt").read_text(), []).append(name)

    for _, names in sorted(by_needs.items(), key=lambda each: len(each[0])):
        install(python, "-r", f"{names[0]}/requirements.txt")
        call(python, "-c", PREDICT, *names)

    for name, uri in uris.items():
        answers = pd.read_csv(f"{name}.csv", na_filter=False, dtype={"prediction": str})
        assert_same_answers(answers, trialbook.predict(uri, ROWS))

    files = [file for file in python.parents[1].rglob("*") if not file.is_symlink()]
    files = [file for file in files if file.suffix != ".pyc"]
    without_xgboost = [file for file in files if not {"xgboost", "nvidia"} & set(file.parts)]
    assert sum(file.stat().st_size for file in without_xgboost) < 400e6
    assert sum(file.stat().st_size for file in files) < 700e6
    with served_model(python.parent, "blend", tmp_path) as post:
        reply = post(ROWS.to_csv(index=False), "text/csv")
    assert reply.ok, reply.text
    assert_same_answers(
        pd.DataFrame(reply.json()["predictions"]), pd.read_csv("blend.csv", na_filter=False)
    )


def test_the_installed_command_compares(module_store, python, repository):
    install(python, "--reinstall-package", "trialbook", f"git+{repository.as_uri()}")
    orders()[["price", "city", "outcome"]].to_csv("orders.csv", index=False)

    words = ["compare", "orders.csv", "--families", "svm", "--trials", "1", "--json"]
    found = json.loads(call(python.with_name("trialbook"), *words))

    assert len(mlflow.pyfunc.load_model(found["model_uri"]).predict(ROWS)) == len(ROWS)
    logged = {each.path for each in module_store.list_artifacts(found["run_id"])}
    assert "report.html" in logged
