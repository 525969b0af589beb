"""Made this folder's files: `python -m tests.compatibility.format_1.make`.

They stand for what users of format 1 have stored. Once a release is out, a failing test of them
is a broken promise, and running this again is no remedy.
"""

import json
import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import mlflow

import trialbook
from tests.support.orders import orders
from trialbook.families.registry import FAMILIES

HERE = Path(__file__).resolve().parent


def search(trials):
    def space(trial):
        return {"C": trial.suggest_float("C", 1e-4, 100, log=True)}

    options = {"trials": trials, "folds": 2, "study": "orders", "plots": False}
    return trialbook.search("logistic", HERE / "orders.csv", space=space, **options)


def make():
    orders(60).to_csv(HERE / "orders.csv", index=False)
    board = trialbook.compare(HERE / "orders.csv", trials=1, plots=False).leaderboard
    uri = next(row["model_uri"] for row in board if row["family"] == "blend")
    model = Path(mlflow.artifacts.download_artifacts(uri, dst_path="model"))
    members = json.loads((model / "data/model/model.json").read_text())["members"]
    assert {member["family"] for member in members} == set(FAMILIES)

    # An installed trialbook never reads the model's own copy of it.
    left_out = shutil.ignore_patterns("trialbook.zip", "*.yaml")
    shutil.rmtree(HERE / "model", ignore_errors=True)
    shutil.copytree(model, HERE / "model", ignore=left_out)
    trialbook.predict(uri, orders(20, seed=1), output=HERE / "answers.csv")
    search(trials=4)
    shutil.copy("optuna-studies/orders.journal", HERE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        make()
