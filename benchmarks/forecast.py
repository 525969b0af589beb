"""Forecasts of the last windows of real series, and how time and memory grow with series.

    python -m benchmarks.forecast accuracy FOLDER [--metric mase] [--seconds S] [--only FILE ...]
    python -m benchmarks.forecast growth [--series N ...]

FOLDER has a manifest.json that gives each table's file, time, target, series, season and horizon,
and its number of windows where that is not three. Each window is forecast by a model that is made
from all that came before it. The scores are worked out here, from the forecast's tables alone.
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
QUANTILE = 0.9


def score_window(
    table: pd.DataFrame, about: dict[str, Any], windows_back: int, options: dict[str, Any]
) -> dict[str, Any]:
    when = about["time"]
    series = about["series"]
    start = np.sort(table[when].unique())[-windows_back * about["horizon"]]
    past = table[table[when] < start]
    roles = {name: about[name] for name in ("time", "target", "series", "horizon")}
    started = time.monotonic()
    result = trialbook.forecast(
        past, **roles, **options, coverage=COVERAGE, quantile=QUANTILE, plots=False
    )
    seconds = time.monotonic() - started

    true = table.rename(columns={about["target"]: "true"})
    rows = result.forecast.merge(true, on=[when, *series])
    changes = _by_series(past, series)[about["target"]].diff(about["season"]).abs()
    scales = _by_series(past.assign(scale=changes), series)["scale"].mean()
    rows = rows.assign(scale=scales.reindex(_keys(rows, series)).to_numpy())
    rows = rows[rows["scale"] > 0]
    outside = (
        rows["true"] - rows["true"].clip(rows["prediction_low"], rows["prediction_high"])
    ).abs()
    width = rows["prediction_high"] - rows["prediction_low"]
    totals = _with_true_totals(result.totals, result.forecast.merge(true, on=[when, *series]))
    return {
        "mase": ((rows["prediction"] - rows["true"]).abs() / rows["scale"]).mean(),
        "sum": rows["prediction"].sum() / rows["true"].sum(),
        "interval_score": ((width + 2 / (1 - COVERAGE) * outside) / rows["scale"]).mean(),
        "steps_held": _held(rows),
        "steps_below": (rows["true"] <= rows["prediction_quantile"]).mean(),
        "totals_held": _held(totals),
        "totals_below": (totals["true"] <= totals["prediction_quantile"]).mean(),
        "seconds": seconds,
        "family": result.family,
    }


def _keys(rows: pd.DataFrame, series: list[str]) -> np.ndarray:
    return rows[series].assign(all="").astype(str).agg("/".join, axis=1).to_numpy()


def _by_series(rows: pd.DataFrame, series: list[str]) -> Any:
    return rows.groupby(_keys(rows, series))


def _held(rows: pd.DataFrame) -> float:
    return rows["true"].between(rows["prediction_low"], rows["prediction_high"]).mean()


def _with_true_totals(totals: pd.DataFrame, steps: pd.DataFrame) -> pd.DataFrame:
    """A blank in a total's name stands for all values."""
    names = [name for name in totals if not name.startswith("prediction")]
    if not names:
        return totals.assign(true=steps["true"].sum())
    levels = []
    for is_named, level in totals.groupby([totals[name].notna() for name in names]):
        keys = [name for name, named in zip(names, is_named, strict=True) if named]
        sums = _by_series(steps, keys)["true"].sum()
        levels.append(level.assign(true=sums.reindex(_keys(level, keys)).to_numpy()))
    return pd.concat(levels)


def accuracy(arguments: argparse.Namespace) -> None:
    options = {name: getattr(arguments, name) for name in ("seconds", "metric", "holidays")}
    for about in json.loads((arguments.folder / "manifest.json").read_text()):
        if "horizon" not in about or about["file"] not in (arguments.only or [about["file"]]):
            continue
        table = pd.read_csv(arguments.folder / about["file"], parse_dates=[about["time"]])
        table = table.sort_values(about["time"], kind="stable")
        windows = pd.DataFrame(
            score_window(table, about, back + arguments.earlier, options)
            for back in range(about.get("windows", WINDOWS), 0, -1)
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


def growth(counts: list[int]) -> None:
    """Larger tables come later, since the peak memory is that of the largest child so far."""
    for count in sorted(counts):
        shops(count, 1000).to_csv("shops.csv", index=False)
        command = [sys.executable, "-m", "trialbook", "forecast", "shops.csv", "--time", "day"]
        command += ["--series", "shop", "--horizon", "14", "--coverage", str(COVERAGE)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        started = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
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
    parser.add_argument("--metric")
    parser.add_argument("--holidays")
    parser.add_argument("--seconds", type=float)
    parser.add_argument("--only", nargs="*")
    parser.add_argument("--earlier", type=int, default=0, help="move back by so many windows")
    parser.add_argument("--series", type=int, nargs="*", default=[100, 1000, 10_000])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if arguments.what == "accuracy":
            accuracy(arguments)
        else:
            growth(arguments.series)


if __name__ == "__main__":
    main()
