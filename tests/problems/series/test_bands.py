"""Bands and quantiles are set on the folds, and must hold on the steps after the history."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import uniform_filter1d

from tests.support.series import history_of
from trialbook.problems.series.dataset import series_dataset
from trialbook.problems.series.forecasting import Forecasting
from trialbook.problems.series.past import Targets
from trialbook.problems.series.rows import make_rows
from trialbook.problems.series.totals import Groups
from trialbook.settings import Settings

HORIZON = 7
DAYS = 280
LATER_WINDOWS = 40
ITEMS = 90


def counts(shared, seed):
    """Items sell from 0.1 to 50 a day. A `shared` swing moves a whole shop for a week."""
    random = np.random.default_rng(seed)
    days = DAYS + HORIZON * LATER_WINDOWS
    shop = np.arange(ITEMS) % 6
    swings = uniform_filter1d(random.normal(0, shared * 7**0.5, (6, days)), 7)[shop]
    units = random.poisson(np.geomspace(0.1, 50, ITEMS)[:, None] * np.exp(swings))
    columns = {
        "day": np.tile(pd.date_range("2022-01-03", periods=days), ITEMS),
        "item": np.arange(ITEMS).repeat(days),
        "shop": shop.repeat(days).astype(str),
    }
    return pd.DataFrame(columns | {"units": units.ravel() * 1.0})


@cache
def later_forecasts(shared, seed=0):
    """Give smoothing's forecasts of later steps and of their totals, beside what came."""
    table = counts(shared, seed)
    roles = {"series": ["shop", "item"], "horizon": HORIZON}
    early, _ = history_of(table[table["day"] < table["day"].unique()[DAYS]], **roles)
    dataset = series_dataset(None, early, Settings.of(roles | {"time": "day"}, "forecast"), [], [])
    held = dataset.fold_rows
    forecasting = Forecasting(dataset.design, 0, coverage=0.9, quantile=0.9)
    forecasting = forecasting.calibrated(early, held, held.smoothed.clip(0))

    history, _ = history_of(table, **roles)
    origins = DAYS - 1 + HORIZON * np.arange(LATER_WINDOWS)
    pairs = (np.arange(ITEMS).repeat(len(origins)), np.tile(origins, ITEMS))
    rows = make_rows(history, dataset.design, Targets.windows(*pairs, HORIZON))
    true = history.values[rows.targets.series, rows.targets.times]
    steps = forecasting.forecasts(rows, rows.frame[["smoothing"]].to_numpy())
    groups = Groups.of(history, rows.targets.series)
    totals = pd.DataFrame(forecasting.totals(groups, rows, steps.prediction).columns())
    totals["true"] = forecasting.totals(groups, rows, true).prediction
    sizes = [len(np.unique(numbers)) * len(origins) for numbers in groups.levels.values()]
    totals["level"] = np.repeat(list(groups.levels), sizes)
    return pd.DataFrame(steps.columns() | {"true": true, "rate": rows.level}), totals


def held(rows):
    return rows["true"].between(rows["prediction_low"], rows["prediction_high"]).mean()


def width(rows):
    return (rows["prediction_high"] - rows["prediction_low"]).sum()


@pytest.mark.parametrize("shared", [0, 0.2])
def test_they_hold_for_steps_and_for_totals(shared):
    """One table has too few totals of shops to judge by, so three are taken together."""
    tables = [later_forecasts(shared), later_forecasts(shared, 1), later_forecasts(shared, 2)]
    steps, totals = map(pd.concat, zip(*tables, strict=True))
    for rows in [steps, totals.query("level == 'series'"), totals.query("level == 'by shop'")]:
        is_enough = rows["true"] <= rows["prediction_quantile"]
        assert held(rows) == pytest.approx(0.9, abs=0.04)
        assert is_enough.mean() == pytest.approx(0.9, abs=0.04)


def test_they_hold_for_slow_series_as_for_fast_ones_and_are_lopsided():
    steps, _ = later_forecasts(0)
    slow = steps[steps["rate"] < 0.5]
    assert 0.86 < held(slow) < 0.95
    assert 0.86 < held(steps[steps["rate"] > 10]) < 0.94
    above = (slow["prediction_high"] - slow["prediction"]).mean()
    assert above > 2 * (slow["prediction"] - slow["prediction_low"]).mean()


def test_a_band_is_hardly_wider_than_the_true_distributions():
    steps, _ = later_forecasts(0)
    fast = steps[steps["rate"] > 10]
    assert width(fast) < 1.12 * (2 * 1.645 * np.sqrt(fast["prediction"])).sum()


def test_a_totals_band_is_as_wide_as_its_errors_are_related():
    def share_of_the_steps_widths(shared):
        steps, totals = later_forecasts(shared)
        return width(totals.query("level == 'by shop'")) / width(steps)

    assert share_of_the_steps_widths(0) < 0.17  # 105 independent errors would give about 0.1
    assert share_of_the_steps_widths(0.2) > 0.35


def test_each_level_of_totals_adds_up_to_the_steps():
    steps, totals = later_forecasts(0)
    sums = totals.groupby("level")["prediction"].sum()
    assert list(sums.index) == ["all", "by item", "by shop", "series"]
    np.testing.assert_allclose(sums, steps["prediction"].sum())
