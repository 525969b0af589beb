"""Expected values and medians, their metrics, the simple methods, and --monotone."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.forecasting.theta import ThetaModel

import trialbook
from tests.support.series import history_of, sales
from trialbook.errors import InputError
from trialbook.problems.series.classical import classical_forecasts
from trialbook.problems.series.past import Targets

pytestmark = pytest.mark.usefixtures("module_store")

QUICK = {"time": "day", "target": "units", "horizon": 7, "folds": 2, "trials": 1, "plots": False}


def sparse_sales():
    days = pd.date_range("2023-01-02", periods=150)
    units = np.random.default_rng(0).poisson(0.3, 30 * len(days))
    return pd.DataFrame(
        {"day": np.tile(days, 30), "item": np.arange(30).repeat(150), "units": units}
    )


@pytest.mark.parametrize(("metric", "least", "most"), [(None, 55, 71), ("MASE", 0, 20)])
def test_expected_values_add_up_and_medians_do_not(metric, least, most):
    """Thirty items sell 63 in a week, and on most days each sells nothing."""
    options = QUICK | {"series": ["item"], "families": ["lightgbm"], "coverage": 0.8}
    result = trialbook.forecast(sparse_sales(), **options, metric=metric)
    assert least <= result.forecast["prediction"].sum() <= most
    assert (result.metrics["test_bias_high"] < -0.5) == bool(metric)
    scored = {name for name in result.metrics if name in ("cv_mase", "cv_rmsse")}
    assert scored == {"cv_mase" if metric else "cv_rmsse"}


def test_the_car_parts_forecasts_add_up_to_a_years_sales(tables):
    """Slow parts rise and fast ones fall, which a model of scaled values must tell apart."""
    table = pd.read_csv(tables / "planning" / "carparts.csv")
    quick = {"families": ["lightgbm"], "trials": 1, "plots": False}
    result = trialbook.forecast(table.iloc[:, :-12], horizon=12, **quick)
    sold = table.iloc[:, -12:].sum().sum()
    assert result.forecast["prediction"].sum() == pytest.approx(sold, rel=0.1)


def test_theta_forecasts_as_statsmodels_does():
    random = np.random.default_rng(0)
    months = np.arange(96)
    values = (100 + months + random.normal(0, 2, 96).cumsum()) * (
        1 + 0.3 * np.sin(months * np.pi / 6)
    )
    table = pd.DataFrame({"day": pd.date_range("2010-01", periods=96, freq="MS"), "units": values})
    history, _ = history_of(table, horizon=12)
    found = classical_forecasts(history, 12, Targets.windows(np.array([0]), np.array([95]), 12))
    expected = ThetaModel(values, period=12).fit().forecast(12)
    np.testing.assert_allclose(found.theta, expected, rtol=0.01)


def test_ets_follows_a_straight_line_and_its_band_widens_at_every_step():
    line = 100 + 3 * np.arange(84)
    units = line[:72] + np.random.default_rng(0).normal(0, 2, 72)
    table = pd.DataFrame({"day": pd.date_range("2018-01", periods=72, freq="MS"), "units": units})
    options = QUICK | {"horizon": 12, "families": ["ets"], "coverage": 0.9}
    forecast = trialbook.forecast(table, **options).forecast
    np.testing.assert_allclose(forecast["prediction"], line[72:], rtol=0.02)
    assert (np.diff(forecast["prediction_high"] - forecast["prediction_low"]) > 0).all()


def priced_sales():
    """Demand falls with the price, but so weakly that a free model finds rises in the noise."""
    table = sales(days=147).drop(columns=["visits", "area"])
    random = np.random.default_rng(1)
    table["Price"] = random.uniform(2, 4, len(table))
    table["units"] *= table["Price"] ** -0.1 * random.lognormal(0, 0.1, len(table))
    table["offer"] = table["offer"].map({0: "no", 1: "yes"})
    return table.assign(units=table["units"].where(table["day"] < "2023-05-22"))


@pytest.mark.parametrize("monotone", [{"price": -1, "offer": 1}, None])
def test_a_dearer_plan_never_sells_more(monotone):
    table = priced_sales()
    options = QUICK | {"series": ["shop"], "known": ["price", "offer"], "families": ["lightgbm"]}
    result = trialbook.forecast(table, **options, monotone=monotone)
    rises = []
    for factor in (0.8, 0.9, 1, 1.1, 1.25):
        prices = table["Price"].where(table["units"].notna(), factor * table["Price"])
        rises.append(result.model.predict(table.assign(Price=prices))["prediction"])
    assert (np.diff(rises, axis=0) > 1e-6).any() == (not monotone)
    assert "does not use" not in str(result)
    assert ("never rises as Price rises" in str(result)) == bool(monotone)


def test_a_served_model_keeps_its_direction_on_a_holiday():
    table = priced_sales().query("day < '2023-05-20'").copy()
    holidays = pd.to_datetime(["2023-04-07", "2023-04-10", "2023-05-01", "2023-05-18"])
    table.loc[table["day"].isin(holidays), "units"] *= 0.3
    table["units"] = table["units"].where(table["day"] < "2023-05-13")
    options = QUICK | {"series": ["shop"], "known": ["price"], "families": ["lightgbm"]}
    result = trialbook.forecast(table, **options, monotone={"price": -1}, holidays="DE")
    by_day = result.forecast.groupby("day")["prediction"].sum()
    assert by_day.idxmin() == holidays[-1]

    served = mlflow.pyfunc.load_model(result.model_uri)
    plans = [table["Price"].where(table["units"].notna(), price) for price in (2, 2.5, 3, 3.5, 4)]
    answers = [served.predict(table.assign(Price=plan))["prediction"] for plan in plans]
    assert (np.diff(answers, axis=0) <= 1e-6).all()
    assert answers[-1].sum() < answers[0].sum()


def test_a_promotion_adds_the_same_share_to_a_steady_series_as_to_a_noisy_one():
    random = np.random.default_rng(0)
    days = pd.date_range("2023-01-02", periods=207)
    shops = []
    for noise in (1, 3, 30):
        offer = (random.random(len(days)) < 0.2) * 1
        offer[200:] = [0, 1, 0, 0, 0, 0, 0]
        units = 100 + 20 * offer + random.normal(0, noise, len(days))
        shops.append(pd.DataFrame({"day": days, "shop": noise, "offer": offer, "units": units}))
    table = pd.concat(shops)
    table["units"] = table["units"].where(table["day"] < days[200])
    options = QUICK | {"series": ["shop"], "known": ["offer"], "families": ["linear"]}
    model = trialbook.forecast(table, **options).model
    without = table.assign(offer=table["offer"].where(table["units"].notna(), 0))
    lifts = model.predict(table)["prediction"] - model.predict(without)["prediction"]
    np.testing.assert_allclose(lifts[1::7], 20, atol=7)


def test_a_model_that_does_not_use_the_plan_says_so():
    options = QUICK | {"series": ["shop"], "known": ["price"], "families": ["ets"]}
    result = trialbook.forecast(priced_sales(), **options)
    assert "does not use Price, so another plan would change nothing" in str(result)


def test_only_a_known_column_can_be_bound():
    with pytest.raises(InputError, match="'price', which is not a --known column"):
        trialbook.forecast(priced_sales(), **QUICK, series=["shop"], monotone={"price": -1})
