"""The error of forecasts with --holidays, as a multiple of that without it.

    python -m benchmarks.holiday_gain FOLDER [--only NAME ...] [--families NAME ...]

FOLDER is that of `benchmarks.forecast`. A model is made from the rows before a date. It then
forecasts each later window from all that came before that window. Each family is measured alone,
with its first trial, since the luck of a search is larger than most of these differences.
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
    table: pd.DataFrame, about: dict[str, Any], case: Case, family: str, calendar: str | None
) -> pd.Series:
    """Give the absolute errors, by their time."""
    times = table[about["time"]]
    options = {name: about[name] for name in ("time", "target", "series", "horizon")}
    options |= {"families": [family], "trials": 1, "plots": False}
    result = trialbook.forecast(table[times < case.start], **options, holidays=calendar)
    if result.family != family:
        print(f"{case.file} with {calendar}: {result.family} was chosen over {family}")
    model = result.model
    starts = np.unique(times[(times >= case.start) & (times < case.end)])[:: about["horizon"]]
    forecasts = pd.concat(model.predict(table[times < start]) for start in starts)
    rows = forecasts.merge(table, on=[about["time"], *about["series"]]).set_index(about["time"])
    return (rows["prediction"] - rows[about["target"]]).abs()


def compare(folder: Path, name: str, family: str) -> None:
    case = CASES[name]
    manifest = json.loads((folder / "manifest.json").read_text())
    (about,) = [about for about in manifest if about["file"] == case.file]
    table = pd.read_csv(folder / case.file, parse_dates=[about["time"]])
    table = table[[about["time"], about["target"], *about["series"]]]
    without = later_errors(table, about, case, family, None)
    with_holidays = later_errors(table, about, case, family, case.calendar)
    steps = {"all steps": np.full(len(without), True)}
    if about["freq"] in ("h", "D"):
        country, _, region = case.calendar.partition("-")
        calendar = holidays.country_holidays(country, region or None)
        is_holiday = np.array([time in calendar for time in without.index])
        steps |= {"holidays": is_holiday, "other steps": ~is_holiday}
    for label, chosen in steps.items():
        before = without[chosen].mean()
        after = with_holidays[chosen].mean()
        errors = f"MAE {before:.4g} to {after:.4g}, {after / before:.2f} times"
        print(f"{name}, {family}, {label} ({chosen.sum()}): {errors}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument("--families", nargs="*", default=["ets", "lightgbm"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.only:
            for family in arguments.families:
                compare(arguments.folder, name, family)


if __name__ == "__main__":
    main()
