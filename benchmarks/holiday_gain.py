"""The error of forecasts with --holidays, as a multiple of that without it.

    python -m benchmarks.holiday_gain FOLDER [--only NAME ...] [--families NAME ...] [--seeds N ...]

FOLDER is that of `benchmarks.forecast`. A model is made from the rows before a date. It then
forecasts each later window from all that came before that window. Each family is measured alone,
with its first trial, and with several seeds, since one fit's luck is as large as many differences.
"""

import argparse
import json
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import holidays
import numpy as np
import pandas as pd

import trialbook
from trialbook.problems.series.past import Targets
from trialbook.problems.series.rows import make_rows


class Case(NamedTuple):
    file: str
    calendar: str
    start: str  # of the forecasts
    end: str = "2100"


CASES = {
    "vic": Case("vic_electricity_classification.csv", "AU-VIC", "2014-06-01"),
    "bicimad": Case("bicimad_users.csv", "ES-MD", "2018-01-01", "2020-01-01"),
    "bicimad-late": Case("bicimad_users.csv", "ES-MD", "2021-01-01"),
    "bicimad-foreign": Case("bicimad_users.csv", "TW", "2018-01-01", "2020-01-01"),
    "h2o": Case("h2o.csv", "AU", "2003-07-01"),
    "airline": Case("airline-passengers.csv", "US", "1957-01-01"),
    "tourism": Case("australia_tourism.csv", "AU", "2012-01-01"),
}


def later_errors(
    table: pd.DataFrame, about: dict[str, Any], case: Case, calendar: str | None, **choices: Any
) -> pd.Series:
    """Give the absolute errors, by their time."""
    times = table[about["time"]]
    options = {name: about[name] for name in ("time", "target", "series", "horizon")}
    options |= {"trials": 1, "plots": False} | choices
    result = trialbook.forecast(table[times < case.start], **options, holidays=calendar)
    if result.family == "baseline":
        print(f"{case.file} with {calendar}: the baseline was chosen")
    history, _ = result.model.read(table[times < case.end])
    horizon = about["horizon"]
    origins = np.arange(times[times < case.start].nunique() - 1, history.length - horizon, horizon)
    count = len(history.values)
    targets = Targets.windows(
        np.arange(count).repeat(len(origins)), np.tile(origins, count), horizon
    )
    rows = make_rows(history, result.model.forecasting.design, targets)
    errors = result.model.forecasts(rows).prediction - history.values[targets.series, targets.times]
    return pd.Series(np.abs(errors), history.local_times(targets.times))


def compare(folder: Path, name: str, family: str, seeds: list[int]) -> None:
    case = CASES[name]
    manifest = json.loads((folder / "manifest.json").read_text())
    (about,) = [about for about in manifest if about["file"] == case.file]
    table = pd.read_csv(folder / case.file, parse_dates=[about["time"]])
    table = table[[about["time"], about["target"], *about["series"]]]

    def errors_by_seed(calendar: str | None) -> pd.DataFrame:
        choices = [{"families": [family], "seed": seed} for seed in seeds]
        errors = [later_errors(table, about, case, calendar, **choice) for choice in choices]
        return pd.DataFrame(np.column_stack(errors), errors[0].index)

    without = errors_by_seed(None)
    with_holidays = errors_by_seed(case.calendar)
    steps = {"all steps": np.full(len(without), True)}
    if about["freq"] in ("h", "D"):
        country, _, region = case.calendar.partition("-")
        calendar = holidays.country_holidays(country, region or None)
        is_holiday = np.array([time in calendar for time in without.index])
        steps |= {"holidays": is_holiday, "other steps": ~is_holiday}
    for label, chosen in steps.items():
        before = without[chosen].mean()
        after = with_holidays[chosen].mean()
        errors = f"MAE {before.round(4).tolist()} to {after.round(4).tolist()}"
        ratio = f"{after.mean() / before.mean():.2f} times"
        print(f"{name}, {family}, {label} ({chosen.sum()}): {errors}, {ratio}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--families", nargs="*", default=["ets", "lightgbm"])
    parser.add_argument("--seeds", nargs="*", type=int, default=[1, 2, 3, 42])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.only:
            for family in arguments.families:
                compare(arguments.folder, name, family, arguments.seeds)


if __name__ == "__main__":
    main()
