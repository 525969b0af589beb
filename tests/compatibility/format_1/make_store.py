"""Made `store.tar.xz`, run with commit 34a1190 on the path: a working folder as a user left it.

It stands for what users of format 1 have stored. A failing test of it is a broken promise, and
running this again is no remedy.
"""

import json
import os
import pickle
import shutil
import tarfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import trialbook

HERE = Path(__file__).resolve().parent
FOLDER = Path("/tmp/format-1")


def tickets(rows=160):
    """Numbers, a category with the value `None`, two dates and free text."""
    random = np.random.default_rng(0)
    late = random.random(rows) < 0.4
    opened = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, rows), "D")
    words = ["printer", "screen", "cable", "mouse", "again", "today", "office", "new", "slow"]
    return pd.DataFrame(
        {
            "size": random.normal(late * 1.5).round(2),
            "plan": np.where(late, random.choice(["None", "basic"], rows), "basic"),
            "team": random.choice(["north", "south", "west"], rows),
            "opened": opened,
            "due": opened + pd.to_timedelta(random.integers(1, 9, rows) + 5 * late, "D"),
            "remark": [" ".join([*random.choice(words, 5), *["urgent"] * int(x)]) for x in late],
            "late": np.where(late, "yes", "no"),
        }
    )


def make():
    tickets().to_csv("tickets.csv", index=False)
    quick = {"table": "tickets.csv", "plots": False}
    results = {
        "compare": trialbook.compare(**quick, trials=2, study="tickets", register="tickets@live"),
        "search": trialbook.search("logistic", **quick, trials=2),
        "forest": trialbook.train("forest", **quick, n_estimators=10),
        "own": trialbook.train(trialbook.OneVsRest(LogisticRegression()), **quick),
    }
    for name, result in results.items():
        trialbook.predict(result.model_uri, "tickets.csv", output=f"{name}.csv")
    fields = {name: result.to_dict() for name, result in results.items()}
    Path("results.json").write_text(json.dumps(fields))
    x, y = load_iris(return_X_y=True)
    descent = trialbook.GradientDescentClassifier(lr=0.01).fit(x, y)
    Path("descent.pickle").write_bytes(pickle.dumps((descent, descent.predict_proba(x))))
    # An installed trialbook never reads a model's own copy of it.
    for copy in list(Path("mlruns").rglob("trialbook.zip")):
        copy.unlink()
    with tarfile.open(HERE / "store.tar.xz", "w:xz") as archive:
        archive.add(".")


if __name__ == "__main__":
    FOLDER.mkdir()
    with chdir(FOLDER):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{FOLDER}/mlflow.db"
        make()
    shutil.rmtree(FOLDER)
