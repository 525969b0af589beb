"""Made `store.tar.xz`, run with commit 0f6d470 on the path: a working folder as a user left it.

It stands for what users of format 2 have stored. A failing test of it is a broken promise, and
running this again is no remedy.
"""

import json
import os
import shutil
import tarfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import trialbook

HERE = Path(__file__).resolve().parent
FOLDER = Path("/tmp/format-2")


def claims(rows=140):
    """Cells and rows that later releases read or split in another way."""
    random = np.random.default_rng(0)
    fraud = random.random(rows) < 0.3
    days = np.sort(random.integers(0, 300, rows))
    words = ["roof", "window", "storm", "leak", "car", "door", "night", "again"]
    once = pd.DataFrame(
        {
            "filed": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "clock": [f"{hour}:30" for hour in random.integers(8, 12, rows)],
            "share": [f"{share:.1f}%" for share in random.uniform(1, 40, rows) + 15 * fraud],
            "agent": [f"agent {number}" for number in random.integers(0, 55, rows)],
            "remark": [" ".join([*random.choice(words, 5), *["cash"] * int(x)]) for x in fraud],
            "exposure": random.choice([0, 1, 2], rows, p=[0.1, 0.6, 0.3]),
            "amount": np.exp(days / 150 + fraud + random.normal(0, 0.4, rows)).round(2),
            "verdict": np.where(fraud ^ (random.random(rows) < 0.1), "fraud", "ok"),
        }
    )
    return pd.concat([once, once[::2]], ignore_index=True)


def make():
    claims().to_csv("claims.csv", index=False)
    quick = {"table": "claims.csv", "plots": False, "folds": 2}
    amounts = quick | {"target": "amount", "coverage": 0.8}
    results = {
        "compare": trialbook.compare(
            **quick, trials=2, study="claims", weight="exposure", register="claims@live"
        ),
        "costs": trialbook.train("logistic", **quick, cost="fn=5,fp=1", coverage=0.8),
        "amounts": trialbook.compare(**amounts, trials=2, study="amounts"),
        "forward": trialbook.search("lightgbm", **amounts, time="filed", trials=2, study="forward"),
    }
    for name, result in results.items():
        trialbook.predict(result.model_uri, "claims.csv", output=f"{name}.csv")
    fields = {name: result.to_dict() for name, result in results.items()}
    Path("results.json").write_text(json.dumps(fields))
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
