"""How many spoiled labels `suspect_rows` finds, beside cleanlab. See docs/pictures.md.

    pip install cleanlab
    python -m benchmarks.suspects [FIRST_SEED]

In each table 2% of the labels are spoiled, LightGBM is trained at its defaults, and as many rows
are taken from the top of the ranking. The figure is the share of those that were spoiled.
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trialbook
from benchmarks.copies import Copy, plain_copies
from trialbook.reporting.results import TrainResult

SPOILED = 0.02
SEEDS = 3
MOST_ROWS = 3000
FEWEST_ROWS = 300  # a smaller table has too few spoiled rows to count


def spoiled_run(copy: Copy, seed: int) -> tuple[TrainResult, set[int]]:
    """Train on a table with some wrong labels, and give those rows' numbers."""
    random = np.random.default_rng(seed)
    frame = pd.read_csv(copy.path)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=seed, ignore_index=True)
    rows = random.choice(len(frame), round(SPOILED * len(frame)), replace=False)
    labels = frame[copy.target].to_numpy(copy=True)
    if copy.task == "regression":
        labels[rows] *= 10
    else:
        classes = np.unique(labels)
        labels[rows] = [random.choice(classes[classes != label]) for label in labels[rows]]
    frame.assign(**{copy.target: labels}).to_csv("spoiled.csv", index=False)
    options: dict[str, Any] = {"target": copy.target, "task": copy.task, "split": "random"}
    result = trialbook.train("lightgbm", "spoiled.csv", plots=False, **options)
    return result, set(rows + 2)  # the header is row 1


def by_cleanlab(result: TrainResult) -> dict[str, np.ndarray]:
    """Rank the rows in cleanlab's three ways, from the same probabilities."""
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    held = pd.concat([result.oof_predictions, result.test_predictions]).groupby("row")
    means = held[[f"probability_{label}" for label in result.classes]].mean()
    labels = pd.Index(result.classes).get_indexer(held["true"].first().astype(str))
    probabilities = means.to_numpy()
    orders = {
        method: get_label_quality_scores(labels, probabilities, method=method).argsort(
            kind="stable"
        )
        for method in ("self_confidence", "normalized_margin")
    }
    orders["find_label_issues"] = find_label_issues(
        labels, probabilities, return_indices_ranked_by="self_confidence", n_jobs=1
    )
    return {name: means.index.to_numpy()[order] for name, order in orders.items()}


def precisions(copy: Copy, seed: int) -> dict[str, float]:
    result, spoiled = spoiled_run(copy, seed)
    rankings = {"suspect_rows": result.suspect_rows["row"].to_numpy()}
    if copy.task == "classification":
        rankings |= by_cleanlab(result)
    return {
        name: len(spoiled.intersection(rows[: len(spoiled)])) / len(spoiled)
        for name, rows in rankings.items()
    }


def main(first_seed: int) -> None:
    seeds = range(first_seed, first_seed + SEEDS)
    found = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        for name, copy in plain_copies(Path(folder), wider=True).items():
            if copy.rows >= FEWEST_ROWS:
                runs = pd.DataFrame([precisions(copy, seed) for seed in seeds])
                found[copy.task, name] = runs.mean()
                print(name, runs.mean().round(3).to_dict(), flush=True)
    print(pd.DataFrame(found).T.groupby(level=0).mean().round(3).to_string())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
