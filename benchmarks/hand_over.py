"""The figures of docs/scorecard.md, protected.md and app.md, and of SQL in export.md.

Run `python -m benchmarks.hand_over scorecard|groups|app|sql`. The first needs `optbinning`.
"""

import argparse
import contextlib
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import requests
import sqlalchemy
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import trialbook
from benchmarks.copies import Copy, plain_copies
from benchmarks.durability import services
from benchmarks.processes import TRIALBOOK
from benchmarks.simulations.fitting import trained
from trialbook.exporting.sql_file.writing import run_in_duckdb, run_in_sqlite
from trialbook.inspection.protected import protected_columns

Rows = Iterator[dict[str, Any]]

SEEDS = (31, 32, 33)  # none was used for tuning
_DRAWS = 1000
_USERS = 10
_MANY_ROWS = 100_000
_WHOLE_LINES = 2**30  # bytes, so that a long line is not pieced together


def scorecard(copies: dict[str, Copy]) -> Rows:
    """Both of our families are searched as in a default comparison."""
    for name, copy in copies.items():
        if copy.task != "classification" or copy.has_text:
            continue
        rows = pd.read_csv(copy.path)
        for seed in SEEDS:
            options: dict[str, Any] = {"task": copy.task, "split": "random", "refit": False}
            result = trialbook.compare(
                copy.path, target=copy.target, seed=seed, plots=False, **options
            )
            test = rows.iloc[result.test_predictions["row"] - 2]
            uris = {row["family"]: row["model_uri"] for row in result.leaderboard}
            chances = {
                family: trialbook.predict(uris[family], test).filter(like="probability_").to_numpy()
                for family in ("scorecard", "lightgbm")
            }
            labels = test[copy.target].astype(str).to_numpy()[:, None] == np.array(result.classes)
            chances["optbinning"] = _by_optbinning(
                rows.drop(test.index), test, copy, result.classes
            )
            is_seen = labels.any(axis=0)
            aucs = {
                family: roc_auc_score(labels[:, is_seen], own[:, is_seen])
                for family, own in chances.items()
            }
            yield {"table": name, "classes": len(result.classes)} | aucs


def _by_optbinning(
    training: pd.DataFrame, test: pd.DataFrame, copy: Copy, classes: list[str]
) -> np.ndarray:
    """Its scorecard is for two classes, so of more, each gets one against the rest."""
    from optbinning import BinningProcess, Scorecard

    x = training.drop(columns=copy.target)
    categories = list(x.select_dtypes(exclude="number"))
    columns = []
    for label in classes:
        binning = BinningProcess(list(x), categorical_variables=categories)
        card = Scorecard(binning, LogisticRegression(max_iter=1000))
        is_label = (training[copy.target].astype(str) == label).astype(int)
        card.fit(x, is_label, metric_missing="empirical")
        columns.append(card.predict_proba(test[list(x)])[:, 1])
    chances = np.column_stack(columns)
    return chances / chances.sum(axis=1, keepdims=True)


def groups(copies: dict[str, Copy]) -> Rows:
    """One column is shifted in one of two groups. Without a shift, the groups are alike."""
    for rows in (300, 3000):
        for shift in (0, 0.5, 1):
            for seed in range(_DRAWS, 2 * _DRAWS):
                evaluated = trained(
                    _applicants(rows, shift, seed), "logistic", protected="sex", split="random"
                )
                (column,) = protected_columns(evaluated)
                population = _applicants(50_000, shift, seed=0).query("sex == 'f'")
                truth = evaluated.model.predict(population).mean()
                rate = column.groups[0].estimates["selection_rate"]
                yield {
                    "table": f"{rows} rows, shift {shift}",
                    "gap told": bool(column.clear_gaps),
                    "stand-in named": bool(column.stand_ins),
                    "interval holds": rate.low <= truth <= rate.high,
                    "half width": (rate.high - rate.low) / 2,
                }


def _applicants(rows: int, shift: float, seed: int) -> pd.DataFrame:
    random = np.random.default_rng([seed, rows])
    table = pd.DataFrame(random.normal(size=(rows, 5)), columns=list("abcde"))
    table["sex"] = random.choice(["f", "m"], rows)
    table["a"] += shift * (table["sex"] == "m")
    return table.assign(refused=random.random(rows) < expit(1.5 * table["a"] + table["b"] - 1))


def app(copies: dict[str, Copy]) -> Rows:
    """Each model is a default comparison's, behind an alias."""
    for name in ("titanic_train", "adult", "ames"):
        copy = copies[name]
        alias = f"{name}@live"
        trialbook.compare(copy.path, target=copy.target, register=alias, force=True, plots=False)
        words = (*TRIALBOOK, "app", f"models:/{alias}", "--port", "{port}")
        with services.Server("http", Path.cwd(), *words) as server:
            server.wait_until_up()
            yield {"table": name} | _visited(server.url, pd.read_csv(copy.path))


def _visited(url: str, rows: pd.DataFrame) -> dict[str, float]:
    case = {one["name"]: one["value"] for one in requests.get(f"{url}/model").json()["fields"]}

    def one_case(_: int) -> float:
        return _seconds(lambda: requests.post(f"{url}/case", case).raise_for_status())

    def waits(count: int, explain: int) -> np.ndarray:
        """Give the seconds before each line of the reply."""
        content = rows.sample(count, replace=True, random_state=0).to_csv(index=False)
        moments = [time.monotonic()]
        files = {"main": ("rows.csv", content)}
        reply = requests.post(f"{url}/files", {"explain": explain}, files=files, stream=True)
        for line in reply.iter_lines(_WHOLE_LINES):
            assert "error" not in json.loads(line)
            moments.append(time.monotonic())
        return np.diff(moments)

    alone = [one_case(at) for at in range(30)]
    with ThreadPoolExecutor(_USERS) as pool:
        together = list(pool.map(one_case, range(_USERS)))
    with_reasons = waits(_MANY_ROWS, 3)
    return {
        "case, median": statistics.median(alone),
        "case, slowest": max(alone),
        "ten at once, slowest": max(together),
        "file of one row": waits(1, 3).sum(),
        "many rows": waits(_MANY_ROWS, 0).sum(),
        "with reasons": with_reasons.sum(),
        "longest silence": with_reasons.max(),
    }


def sql(copies: dict[str, Copy]) -> Rows:
    """Time each query on 10,000 rows, with its planning."""
    with services.postgres("scores") as (url,):
        engine = sqlalchemy.create_engine(services.with_driver(url), poolclass=sqlalchemy.NullPool)
        for name, linear in (("adult", "logistic"), ("ames", "linear"), ("satellite", "logistic")):
            copy = copies[name]
            families = ["scorecard", linear, "xgboost", "lightgbm"]
            result = trialbook.compare(
                copy.path, target=copy.target, families=families, plots=False
            )
            rows = trialbook.load_table(copy.path, target=copy.target).frame
            rows = rows.sample(10_000, replace=True, random_state=0)
            rows = rows.astype(dict.fromkeys(rows.select_dtypes("category"), object))
            rows.to_sql("input_rows", engine, index=False, if_exists="replace")
            for row in result.leaderboard:
                if row["family"] in ("scorecard", "blend"):
                    yield {"table": f"{name}, {row['family']}"} | _queried(
                        row["model_uri"], rows, engine
                    )


def _queried(uri: str, rows: pd.DataFrame, engine: sqlalchemy.Engine) -> dict[str, float]:
    exporting = _seconds(lambda: trialbook.export(uri, "model.sql"))
    query = Path("model.sql").read_text("utf-8")
    with contextlib.closing(engine.raw_connection()) as connection:
        cursor = connection.cursor()
        cursor.execute("SET jit = off")
        in_postgres = _seconds(lambda: cursor.execute(query))
    return {
        "MB": len(query) / 1e6,
        "export": exporting,
        "SQLite": _seconds(lambda: run_in_sqlite(query, rows)),
        "DuckDB": _seconds(lambda: run_in_duckdb(query, rows)),
        "PostgreSQL": in_postgres,
    }


def _seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started


def main() -> None:
    parts = {part.__name__: part for part in (scorecard, groups, app, sql)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    part = parts[parser.parse_args().part]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        found = pd.DataFrame(part(plain_copies(Path(folder), wider=True)))
    means = found.groupby("table", sort=False).mean()
    means.loc["mean"] = means.mean()
    print(means.round(3).to_string())


if __name__ == "__main__":
    main()
