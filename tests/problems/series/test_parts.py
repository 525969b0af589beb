from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tests.support.series import history_of
from trialbook.problems.series.coming import Coming
from trialbook.problems.series.design import Design
from trialbook.problems.series.forecaster import Forecaster
from trialbook.problems.series.forecasting import Forecasting, next_steps
from trialbook.problems.series.level import level_of
from trialbook.problems.series.parts import parts_of
from trialbook.problems.series.rows import SMOOTHING

WEEK = np.array([-3, -2, -1, 0, 1, 7, -2])
PAST = 140


def days(horizon):
    """Give a rising level with a weekly season. The last days' units are blank."""
    steps = np.arange(PAST + horizon)
    table = pd.DataFrame({"day": pd.date_range("2023-01-02", periods=len(steps))})
    units = 50 + steps / 4 + WEEK[steps % 7] + np.random.default_rng(0).normal(0, 0.1, len(steps))
    return table.assign(units=np.where(steps < PAST, units, np.nan))


def coming_of(table, horizon, **options):
    history, _ = history_of(table, horizon=horizon, **options)
    design = Design.of(history, horizon, history.length)
    return Coming.of(history, design, next_steps(history, design)[0]), design


def forecaster_of(design, outputs):
    """Its model is a function of the features."""
    model = SimpleNamespace(
        problem_state=Forecasting(design, 0).to_dict(),
        outputs=lambda rows: np.asarray(outputs(rows.to_frame()), float)[:, None],
    )
    return Forecaster(model)


@pytest.mark.parametrize("horizon", [1, 3, 7, 30])
def test_a_trend_is_level_and_not_season_however_short_the_horizon(horizon):
    coming, design = coming_of(days(horizon), horizon)
    steps = coming.rows.targets.times
    true_level = 50 + steps / 4
    level = level_of(true_level + WEEK[steps % 7], coming.history, design, coming.rows.targets)
    np.testing.assert_allclose(level, true_level, atol=0.4)


def test_the_days_that_a_series_is_shut_do_not_count_for_its_level():
    shop = days(14).assign(shop="open")
    office = shop[shop["day"].dt.day_of_week < 5].assign(shop="shut")
    coming, design = coming_of(pd.concat([shop, office]), 14, series=["shop"])
    steps = coming.rows.targets.times
    is_office = np.bincount(coming.rows.targets.series)[coming.rows.targets.series] == 10
    level = level_of(50 + steps / 4 + WEEK[steps % 7], coming.history, design, coming.rows.targets)
    np.testing.assert_allclose(level, 50 + steps / 4 + is_office * WEEK[:5].mean(), atol=0.4)


def test_each_known_column_adds_what_its_plan_differs_by_from_its_usual_value():
    table = days(7)
    is_rare = np.arange(len(table)) % 5 == 1
    table["level"] = np.where(is_rare, 8.0, 10.0)
    table["display"] = np.where(np.roll(is_rare, 1), "aisle", "shelf")
    table["offer"] = np.where(np.roll(is_rare, 2), 1.0, np.nan)
    coming, design = coming_of(table, 7, known=["level", "display", "offer"])

    def outputs(frame):
        plan = (10 - frame["level (ahead)"]) / 4 + (frame["display (ahead)"] == "aisle") / 4
        return frame[SMOOTHING] + plan + frame["offer (ahead)"].fillna(0) / 8

    forecaster = forecaster_of(design, outputs)
    parts = parts_of(forecaster, coming)
    assert list(parts) == ["level", "season", "level (column)", "display", "offer"]
    np.testing.assert_allclose(sum(parts.values()), forecaster.checked(coming)[0].prediction)
    plan = table[PAST:]
    unit = coming.rows.unit
    np.testing.assert_allclose(parts["level (column)"], unit * (plan["level"] == 8) / 2)
    np.testing.assert_allclose(parts["display"], unit * (plan["display"] == "aisle") / 4)
    np.testing.assert_allclose(parts["offer"], unit * (plan["offer"] == 1) / 8)
    np.testing.assert_allclose(parts["season"], WEEK, atol=0.3)


def test_only_the_series_with_an_unusual_plan_are_forecast_again():
    plain = days(7).assign(shop="plain", offer=0.0)
    planned = plain.assign(shop="planned", offer=(np.arange(len(plain)) % 5 == 1) * 1.0)
    coming, design = coming_of(pd.concat([plain, planned]), 7, series=["shop"], known=["offer"])
    lengths = []

    def outputs(frame):
        lengths.append(len(frame))
        return frame[SMOOTHING] + frame["offer (ahead)"]

    parts = parts_of(forecaster_of(design, outputs), coming)
    assert [length for length in lengths if length != len(coming.recent.frame)] == [14, 7]
    offers = coming.rows.frame["offer (ahead)"]
    np.testing.assert_allclose(parts["offer"], coming.rows.unit * offers, atol=1e-9)
