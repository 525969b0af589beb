"""How far a forecast's parts are from effects that were planted in made-up sales.

    python -m benchmarks.planted_parts [FAMILY[,FAMILY ...] ...]

The figures are root mean square errors, in percent of each shop's size.
"""

import os
import sys
import tempfile
import warnings

import holidays
import numpy as np
import pandas as pd

import trialbook

SHOPS = 12
HORIZON = 28
DAYS = pd.date_range("2022-01-03", "2024-05-26")
WEEK = np.array([-10, -8, -5, 0, 8, 25, -10])
KNOWN = ["promotion", "price", "noise"]
PARTS = ["level", "season", "holidays", *KNOWN]


def shop(number: int) -> pd.DataFrame:
    random = np.random.default_rng(number)
    calendar = holidays.country_holidays("DE")
    table = pd.DataFrame({"day": DAYS, "shop": f"shop {number}", "size": np.exp(random.normal())})
    table["promotion"] = (random.random(len(DAYS)) < 0.12) * 1
    table["price"] = random.choice([8, 9, 10, 10, 10, 11, 12], len(DAYS))
    table["noise"] = random.normal(size=len(DAYS))
    table["true level"] = np.linspace(95, 105, len(DAYS))
    table["true season"] = WEEK[DAYS.day_of_week]
    table["true holidays"] = [-40 * (day in calendar) for day in DAYS]
    table["true promotion"] = 30 * table["promotion"]
    table["true price"] = -6 * (table["price"] - 10)
    table["true noise"] = 0
    percent = table.filter(like="true").sum(axis=1) + random.normal(0, 4, len(DAYS))
    is_past = np.arange(len(DAYS)) < len(DAYS) - HORIZON
    return table.assign(units=table["size"] * percent.where(is_past))


def errors_of_parts(truth: pd.DataFrame, families: list[str]) -> pd.Series:
    table = truth[["day", "shop", *KNOWN, "units"]]
    result = trialbook.forecast(
        table,
        time="day",
        target="units",
        series=["shop"],
        known=KNOWN,
        horizon=HORIZON,
        holidays="DE",
        families=families,
        trials=2,
        folds=2,
        plots=False,
    )
    rows = trialbook.predict(result.model_uri, table, explain=len(PARTS)).merge(truth)
    reasons = rows.filter(like="reason_").map(lambda reason: reason.split()[0]).to_numpy()
    effects = rows.filter(like="effect_").to_numpy()
    errors = {}
    for part in PARTS:
        error = effects[reasons == part] / rows["size"] - rows[f"true {part}"]
        errors[part] = np.sqrt((error**2).mean())
    return pd.Series(errors, name=result.family)


def main() -> None:
    warnings.simplefilter("ignore")
    truth = pd.concat(map(shop, range(SHOPS)), ignore_index=True)
    choices = sys.argv[1:] or ["ets", "linear", "lightgbm", "ets,linear,lightgbm"]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        errors = [errors_of_parts(truth, choice.split(",")) for choice in choices]
    print(pd.DataFrame(errors).round(1))


if __name__ == "__main__":
    main()
