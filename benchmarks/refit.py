"""What learning from all rows is worth on new ones. See docs/performance.md.

A quarter of each table is held out. The default comparison gets the rest, and the model that it
hands over meets the held rows beside the same model as it was tested.
"""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import chdir
from statistics import geometric_mean
from typing import Any

import mlflow
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error

import trialbook
from benchmarks.copies import Copy
from benchmarks.rows import Inputs, Row, print_parts

SEEDS = (21, 22, 23)


def refit(given: Inputs) -> Iterator[Row]:
    ratios = []
    for name, copy in given.copies.items():
        of_table = [_ratio(copy, seed) for seed in given.seeds]
        ratios += of_table
        yield Row(name, "", "", _summary(of_table), "", True)
    yield Row("all tables", "", "", _summary(ratios), "", True)


def _ratio(copy: Copy, seed: int) -> float:
    table = pd.read_csv(copy.path)
    held = table.sample(frac=0.25, random_state=seed)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
        options: dict[str, Any] = {"target": copy.target, "task": copy.task, "seed": seed}
        result = trialbook.compare(table.drop(held.index), **options, plots=False)
        (tested,) = (row for row in result.leaderboard if row["family"] == result.family)
        before = _loss(tested["model_uri"], held, copy)
        return _loss(result.model_uri, held, copy) / before


def _loss(uri: str, rows: pd.DataFrame, copy: Copy) -> float:
    answers = trialbook.predict(uri, rows)
    if copy.task == "regression":
        return root_mean_squared_error(rows[copy.target], answers["prediction"])
    chances = answers.filter(like="probability_")
    truth = chances.columns.get_indexer("probability_" + rows[copy.target].astype(str))
    return log_loss(truth, chances, labels=range(chances.shape[1]))


def _summary(ratios: list[float]) -> str:
    lower = sum(ratio < 1 for ratio in ratios)
    return f"{geometric_mean(ratios):.3f}×; lower in {lower} of {len(ratios)}"


if __name__ == "__main__":
    print_parts(__doc__, (refit,), SEEDS)
