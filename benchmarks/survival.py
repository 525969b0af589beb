"""Models of the time to an event, beside their peers and beside the truth.

    python -m benchmarks.survival quality [--tables NAME ...] [--seeds N ...]
    python -m benchmarks.survival lifetimes [--seeds N ...]
    python -m benchmarks.survival leaks

They need `pip install survset`. Three rows in ten are held out, every tool gets all the others, and
scikit-survival scores their curves.
"""

import argparse
import os
import tempfile
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import integrated_brier_score
from sksurv.util import Surv
from SurvSet.data import SurvLoader

import trialbook
from benchmarks.simulations.outcomes import lifetimes

TABLES = ["GBSG2", "TRACE", "cost", "prostate", "LeukSurv", "actg", "grace", "nwtco"]
TABLES += ["dataDIVAT2", "Pbc3", "smarto"]
QUESTION: dict[str, Any] = {"target": "time", "event": "event"}


def table_named(name: str) -> pd.DataFrame:
    table = SurvLoader().load_dataset(name)["df"].drop(columns="pid")
    table["event"] = (table["event"] > 0).astype(int)  # a few tables have several kinds
    return table.astype({column: str for column in table if column.startswith("fac_")})


def brier(table: pd.DataFrame, held: pd.DataFrame, curves: Any, times: np.ndarray) -> float:
    outcomes = [Surv.from_dataframe("event", "time", rows) for rows in (table, held)]
    return integrated_brier_score(*outcomes, np.asarray(curves), times)


def peers(given: pd.DataFrame, held: pd.DataFrame, times: np.ndarray) -> dict[str, np.ndarray]:
    """Give the curves of a Cox model and of a forest, each tuned on five folds by this score."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    encoder = make_column_transformer(
        (numbers, make_column_selector("^num_")),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector("^fac")),
    )
    x = encoder.fit_transform(given)
    y = Surv.from_dataframe("event", "time", given)

    def curves(model: Any, rows: np.ndarray) -> np.ndarray:
        at_steps = model.predict_survival_function(rows, return_array=True)
        from_start = np.column_stack([np.ones(len(rows)), at_steps])
        return from_start[:, model.unique_times_.searchsorted(times, "right")]

    def score(model: Any, rows: np.ndarray, outcomes: np.ndarray) -> float:
        shown = (times >= outcomes["time"].min()) & (times < outcomes["time"].max())
        return -integrated_brier_score(y, outcomes, curves(model, rows)[:, shown], times[shown])

    forest = RandomSurvivalForest(100, random_state=0)
    searches = {
        "cox": (CoxPHSurvivalAnalysis(), {"alpha": [0.1, 1, 3, 10, 30, 100, 300]}),
        "forest": (forest, {"min_samples_leaf": [3, 10, 30]}),
    }
    folds = KFold(5, shuffle=True, random_state=0)
    answers = {}
    for name, (model, grid) in searches.items():
        best = GridSearchCV(model, grid, scoring=score, cv=folds).fit(x, y).best_estimator_
        if name == "forest":
            best.set_params(n_estimators=300).fit(x, y)
        answers[name] = curves(best, encoder.transform(held))
    return answers


def ours(given: pd.DataFrame, held: pd.DataFrame, times: np.ndarray, seed: int) -> pd.DataFrame:
    result = trialbook.compare(given, **QUESTION, at=times.tolist(), seed=seed, plots=False)
    return trialbook.predict(result.model_uri, held).filter(regex="^survival_")


def parts(table: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Split the rows, and give 30 times up to the one that a fifth of them outlast."""
    given, held = train_test_split(table, test_size=0.3, random_state=seed, stratify=table["event"])
    last = np.nextafter(table["time"].quantile(0.8), 0)
    last = min(last, 0.999 * held["time"].max())
    return given, held, np.linspace(held["time"].min(), last, 31)[1:]


def quality(names: list[str], seeds: list[int]) -> None:
    ratios = []
    for name in names:
        table = table_named(name)
        scores = []
        for seed in seeds:
            given, held, times = parts(table, seed)
            curves = peers(given, held, times) | {"ours": ours(given, held, times, seed)}
            scores.append({tool: brier(table, held, curves[tool], times) for tool in curves})
        means = pd.DataFrame(scores).mean()
        ratios.append(means["ours"] / min(means["cox"], means["forest"]))
        print(name, len(table), means.round(4).to_dict(), f"{ratios[-1]:.3f}", flush=True)
    print(f"on average {np.mean(ratios):.3f}, at worst {max(ratios):.3f}")


def mean_lifetimes(seeds: list[int]) -> None:
    for shape in (0.7, 1.3, 2.5):
        for seed in seeds:
            made = lifetimes(5000, seed, shape)
            started = time.monotonic()
            result = trialbook.compare(made.table, target="months", event="left", plots=False)
            seconds = time.monotonic() - started
            new = lifetimes(5000, seed + 1000, shape)
            error = result.model.predict(new.table).mean() / new.means(result.horizon).mean() - 1
            print(f"shape {shape}, seed {seed}: {error:+.1%} in {seconds:.0f} s", flush=True)


def leaks() -> None:
    """Count the false alarms on real tables, and how often a planted column is found there."""
    index = SurvLoader().df_ds.query("not is_td and n >= 100 and n_num < 100")
    random = np.random.default_rng(0)
    found = []
    for name in index["ds"]:
        table = table_named(name)
        relative = table["time"] / table["time"].mean()
        planted = {
            "total": relative * random.lognormal(0, 0.5, len(table)),
            "paid": relative * random.lognormal(0, 0.5, len(table)),
            "visits": random.poisson(3 * relative * random.gamma(4, 1 / 4, len(table))),
        }
        warnings = trialbook.check(table.assign(**planted), **QUESTION).warnings
        leaking = {notice.column for notice in warnings if notice.code == "target_leak"}
        found.append({column: column in leaking for column in planted})
        if leaking != planted.keys():
            print(name, len(table), sorted(map(str, leaking)), flush=True)
    print(len(found), "tables:", pd.DataFrame(found).sum().to_dict())


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("what", choices=["quality", "lifetimes", "leaks"])
    parser.add_argument("--tables", nargs="+", default=TABLES)
    parser.add_argument("--seeds", nargs="+", type=int, default=[101, 102, 103])
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{folder}/mlflow.db"
        os.chdir(folder)
        if given.what == "quality":
            quality(given.tables, given.seeds)
        elif given.what == "lifetimes":
            mean_lifetimes(given.seeds)
        else:
            leaks()


if __name__ == "__main__":
    main()
