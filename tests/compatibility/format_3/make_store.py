"""Made `store.tar.xz`, run with commit c18a053 on the path: a working folder as a user left it.

It stands for what users of format 3 have stored. A failing test of it is a broken promise, and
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
FOLDER = Path("/tmp/format-3")


def deliveries(rows, seed, noise=1.0):
    random = np.random.default_rng(seed)
    distance = random.uniform(1, 30, rows).round(1)
    rain = random.random(rows) < 0.3
    minutes = 10 + 2 * distance + 8 * rain + noise * random.normal(0, 4, rows)
    return pd.DataFrame({"distance": distance, "rain": rain, "minutes": minutes.round(1)})


def visitors(days, noise_after=None):
    """From the day `noise_after` on, the noise is four times as large."""
    noise = np.random.default_rng(0).normal(0, 5, days)
    if noise_after:
        noise[noise_after:] *= 4
    weekly = np.resize([0, 5, 10, 15, 40, 80, 60], days)
    dates = pd.date_range("2024-01-01", periods=days)
    return pd.DataFrame({"day": dates, "visitors": (200 + weekly + noise).round(1)})


def make():
    table = deliveries(400, 0)
    table.to_csv("deliveries.csv", index=False)
    table.assign(minutes=np.where(table["minutes"] > 50, "late", "on time")).to_csv(
        "late.csv", index=False
    )
    visitors(300).to_csv("visitors.csv", index=False)
    quick = {"plots": False, "folds": 3, "trials": 2}
    results = {
        "deliveries": trialbook.compare(
            "deliveries.csv",
            families=["linear", "lightgbm"],
            coverage=0.9,
            study="deliveries",
            register="deliveries@live",
            **quick,
        ),
        "late": trialbook.train("logistic", "late.csv", plots=False),
        "visitors": trialbook.forecast(
            "visitors.csv", time="day", horizon=7, families=["linear"], study="visitors", **quick
        ),
    }
    for name, result in results.items():
        trialbook.predict(result.model_uri, f"{name}.csv", output=f"{name}_answers.csv")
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
