"""A made-up table with a column of every kind, and ways to read a store back."""

import numpy as np
import pandas as pd

CLASSES = ["007", "NA", "später"]


def orders(rows=120, seed=0):
    random = np.random.default_rng(seed)
    price, items = random.gamma(4, 10, rows).round(2), random.integers(1, 6, rows)
    city = random.choice(["München", "Zürich", "東京", "Oslo"], rows)
    depot = random.choice(["01", "02", "A3"], rows)
    score = price / 20 + 1.5 * (city == "München") - (depot == "01") + random.normal(0, 0.7, rows)
    days = pd.to_timedelta(random.integers(0, 300, rows), "D")
    frame = pd.DataFrame(
        {
            "price": price,
            "items": items,
            "city": city,
            "depot": depot,
            "gift": random.random(rows) < 0.3,
            "ordered": (pd.Timestamp("2024-01-01") + days).strftime("%Y-%m-%d"),
            "outcome": np.array(CLASSES)[pd.qcut(score, 3, labels=False)],
        }
    )
    frame.loc[3::17, "price"] = np.nan
    frame.loc[5::19, "city"] = None
    return frame


def all_runs(client):
    experiments = [each.experiment_id for each in client.search_experiments()]
    return client.search_runs(experiments, order_by=["attributes.start_time"])


def children(client, run_id):
    found = [run for run in all_runs(client) if run.data.tags.get("mlflow.parentRunId") == run_id]
    return sorted(found, key=lambda run: int(run.data.tags.get("trial.number", 0)))


def artifacts(client, run_id):
    return {each.path for each in client.list_artifacts(run_id)}


def codes(result):
    return [notice.code for notice in result.warnings]


def scores(result):
    """The metrics that a seed decides."""
    return {name: value for name, value in result.metrics.items() if name != "fit_seconds"}
