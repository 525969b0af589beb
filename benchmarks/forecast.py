"""Forecasts of the last three windows of real series, and how time and memory grow with series.

    python -m benchmarks.forecast accuracy FOLDER [--seconds 30] [--only FILE ...] [--earlier N]
    python -m benchmarks.forecast growth

FOLDER has a manifest.json that gives each table's file, time, target, series, season and horizon.
Each window is forecast by a model that is made from all that came before it. MASE is worked out
here, from the forecast's table alone.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trialbook

WINDOWS = 3
COVERAGE = 0.9


def score_window(
    table: pd.DataFrame, about: dict[str, Any], windows_back: int, seconds: float | None
) -> dict[str, Any]:
    when = about["time"]
    target = about["target"]
    season = about["season"]
    start = np.sort(table[when].unique())[-windows_back * about["horizon"]]
    past = table[table[when] < start]
    options = {name: about[name] for name in ("time", "target", "series", "horizon")}
    result = trialbook.forecast(past, **options, seconds=seconds, coverage=COVERAGE, plots=False)
    assert result.forecast is not None
    rows = result.forecast.merge(table, on=[when, *about["series"]])
    scores = []
    for _, series in rows.groupby(about["series"] or np.zeros(len(rows))):
        is_own = (past[about["series"]] == series[about["series"]].iloc[0]).all(axis=1)
        values = past.loc[is_own, target]
        naive = np.resize(values.to_numpy()[-season:], len(series))
        errors = [(guess - series[target]).abs().mean() for guess in (series["prediction"], naive)]
        scores.append(np.array(errors) / values.diff(season).abs().mean())
    mase, naive_mase = np.mean(scores, axis=0)
    held = rows[target].between(rows["prediction_low"], rows["prediction_high"]).mean()
    return {"mase": mase, "seasonal_naive": naive_mase, "held": held, "family": result.family}


def accuracy(arguments: argparse.Namespace) -> None:
    for about in json.loads((arguments.folder / "manifest.json").read_text()):
        if "horizon" not in about or about["file"] not in (arguments.only or [about["file"]]):
            continue
        table = pd.read_csv(arguments.folder / about["file"], parse_dates=[about["time"]])
        table = table.sort_values(about["time"], kind="stable")
        windows = pd.DataFrame(
            score_window(table, about, back + arguments.earlier, arguments.seconds or None)
            for back in range(WINDOWS, 0, -1)
        )
        means = windows.drop(columns="family").mean().round(3).to_dict()
        print(about["file"], means, windows["family"].tolist(), flush=True)


def shops(count: int, days: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    steps = np.arange(days)
    week = random.normal(0, 0.2, (count, 7))[:, steps % 7]
    drift = random.normal(0, 0.01, (count, days)).cumsum(axis=1)
    units = random.poisson(np.exp(random.normal(2, 1, (count, 1)) + week + drift))
    dates = np.tile(pd.date_range("2021-01-01", periods=days), count)
    return pd.DataFrame(
        {"day": dates, "shop": np.arange(count).repeat(days), "units": units.ravel()}
    )


def growth() -> None:
    """The larger table comes last, since the peak memory is that of the largest child so far."""
    for count in (100, 1000):
        shops(count, 1000).to_csv("shops.csv", index=False)
        command = [sys.executable, "-m", "trialbook", "forecast", "shops.csv", "--time", "day"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        started = time.monotonic()
        subprocess.run(
            [*command, "--series", "shop", "--horizon", "14"], check=True, capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(
            f"{count} series of 1,000 days: {time.monotonic() - started:.0f} s, {processor:.0f} s "
            f"of the processor, {after.ru_maxrss / 2**20:.2f} GiB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("accuracy", "growth"))
    parser.add_argument("folder", nargs="?", type=lambda path: Path(path).resolve())
    parser.add_argument("--seconds", type=float, default=30, help="0 for the default effort")
    parser.add_argument("--only", nargs="*")
    parser.add_argument("--earlier", type=int, default=0, help="move back by so many windows")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if arguments.what == "accuracy":
            accuracy(arguments)
        else:
            growth()


if __name__ == "__main__":
    main()
