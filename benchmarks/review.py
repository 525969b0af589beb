"""--quantile and --max-columns beside LightGBM's own ways. See docs/review.md."""

import time
from collections.abc import Iterator
from statistics import geometric_mean
from typing import Any

import lightgbm as lgb
import optuna
import pandas as pd
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import train_test_split

from benchmarks.copies import Copy
from benchmarks.processes import TRIALBOOK
from benchmarks.rows import Inputs, Row, loss, noted, print_parts, table_flags

QUANTILE = 0.9
COLUMNS = 8
_FLAGS = ("--split", "random", "--no-plots", "--json")


def split(copy: Copy, seed: int) -> list:
    """Give the same training and test rows as trialbook's random split."""
    table = pd.read_csv(copy.path)
    y = table.pop(copy.target)
    words = table.select_dtypes(exclude="number").columns
    table = table.astype(dict.fromkeys(words, "category"))
    table.columns = table.columns.map(lambda name: f"x{table.columns.get_loc(name)}")
    strata = y if copy.task == "classification" else None
    return train_test_split(table, y, test_size=0.3, random_state=seed, stratify=strata)


def tuned_pinball(copy: Copy, seed: int, seconds: float) -> float:
    """Tune LightGBM's quantile objective by TPE for so long, and score it on the test rows."""
    x, test_x, y, test_y = split(copy, seed)
    fixed = {"objective": "quantile", "alpha": QUANTILE, "verbosity": -1, "bagging_freq": 1}

    def objective(trial: optuna.Trial) -> float:
        params = fixed | {
            "learning_rate": trial.suggest_float("learning_rate", 0.03, 0.3, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 4, 127, log=True),
            "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 5, 100, log=True),
            "feature_fraction": trial.suggest_float("feature_fraction", 0.3, 1),
            "bagging_fraction": trial.suggest_float("bagging_fraction", 0.6, 1),
        }
        stop = lgb.early_stopping(30, verbose=False)
        curves: dict[str, Any] = lgb.cv(
            params, lgb.Dataset(x, y), 2000, stratified=False, callbacks=[stop]
        )
        trial.set_user_attr("rounds", len(curves["valid quantile-mean"]))
        return curves["valid quantile-mean"][-1]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, timeout=seconds)
    rounds = study.best_trial.user_attrs["rounds"]
    booster = lgb.train(fixed | study.best_params, lgb.Dataset(x, y), rounds)
    return mean_pinball_loss(test_y, booster.predict(test_x), alpha=QUANTILE)


def quantile(given: Inputs) -> Iterator[Row]:
    seed = given.seeds[0]
    ratios = []
    for name, copy in given.copies.items():
        if copy.task != "regression":
            continue
        flags = (*table_flags(copy, seed), "--task", copy.task, "--quantile", QUANTILE, *_FLAGS)
        run = noted(*TRIALBOOK, "compare", *flags)
        ours = run.result["metrics"]["test_pinball"]
        below = run.result["metrics"]["test_share_below"]
        started = time.perf_counter()
        theirs = tuned_pinball(copy, seed, run.seconds)
        seconds = time.perf_counter() - started
        ratios.append(ours / theirs)
        yield Row(
            name,
            f"{run.seconds:.0f} s; pinball {ours:.4g}",
            f"{seconds:.0f} s; pinball {theirs:.4g}",
            f"{ratios[-1]:.3f}×; {below:.1%} below",
            "1×; 88% to 92%",
            ratios[-1] <= 1 and abs(below - QUANTILE) <= 0.02,
        )
    mean = geometric_mean(ratios)
    yield Row("all tables", "", "", f"{mean:.3f}×", "1×", mean <= 1)


def top_by_gain(copy: Copy, seed: int) -> list[str]:
    x, _, y, _ = split(copy, seed)
    kind = lgb.LGBMRegressor if copy.task == "regression" else lgb.LGBMClassifier
    gains = kind(importance_type="gain", verbosity=-1).fit(x, y).feature_importances_
    names = pd.read_csv(copy.path, nrows=0).columns.drop(copy.target)
    return list(pd.Series(gains, names).nlargest(COLUMNS).index)


def columns(given: Inputs) -> Iterator[Row]:
    """Both sides run the same search, so that only the choice of columns differs."""
    seed = given.seeds[0]
    ratios = []
    for name, copy in given.copies.items():
        if copy.has_text or len(pd.read_csv(copy.path, nrows=0).columns) <= 1.5 * COLUMNS:
            continue
        search = (*TRIALBOOK, "search", "lightgbm", *table_flags(copy, seed), "--trials", 1)
        flags = ("--task", copy.task, *_FLAGS)
        ours = loss(noted(*search, *flags, "--max-columns", COLUMNS))
        theirs = loss(noted(*search, *flags, "--features", *top_by_gain(copy, seed)))
        ratios.append(ours / theirs)
        yield Row(name, f"test {ours:.4g}", f"test {theirs:.4g}", f"{ratios[-1]:.3f}×", "", True)
    mean = geometric_mean(ratios)
    yield Row("all tables", "", "", f"{mean:.3f}×", "1×", mean <= 1)


if __name__ == "__main__":
    print_parts(__doc__, (quantile, columns), (11,))
