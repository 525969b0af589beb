from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from tests.support.series import history_of, sales
from trialbook.errors import InputError
from trialbook.problems.series.design import Design
from trialbook.problems.series.past import Targets
from trialbook.problems.series.rows import make_rows
from trialbook.problems.series.smoothing import Smoother, estimate_smoothers, smooth
from trialbook.problems.series.windows import Backtests

OPTIONS = {"series": ["shop"], "known": ["offer"], "horizon": 10}


def rows_at(table, origin):
    history, _ = history_of(table, **OPTIONS)
    design = Design.of(history, 10, 50)
    return make_rows(history, design, Targets.windows(np.arange(3), np.full(3, origin), 10))


@pytest.mark.parametrize("origin", [49, 90, 128])
def test_nothing_after_an_origin_changes_its_rows(origin):
    table = sales().sample(frac=0.95, random_state=0)
    is_later = table["day"] > pd.Timestamp("2023-01-02") + pd.Timedelta(days=origin)
    changed = table.copy()
    changed.loc[is_later, ["units", "visits"]] = np.random.default_rng(0).normal(
        0, 1000, (is_later.sum(), 2)
    )
    before = rows_at(table, origin)
    after = rows_at(changed, origin)
    pd.testing.assert_frame_equal(before.frame, after.frame, check_exact=True)
    for name in ("naive", "scale", "error_size", "unit", "lowest", "highest", "steady_growth"):
        assert getattr(before, name).tolist() == getattr(after, name).tolist()


def test_the_baseline_and_the_scale_are_those_of_mase():
    table = sales()
    past = table.query("shop == '007'")["units"].iloc[:91]
    rows = rows_at(table, 90)
    assert rows.naive[:10].tolist() == [*past[-7:], *past[-7:-4]]
    assert rows.scale[0] == pytest.approx(past.diff(7).abs().mean())


def test_the_targets_unit_changes_no_feature_but_shifts_the_size():
    table = sales()
    in_cents = rows_at(table.assign(units=100 * table["units"]), 90).frame
    in_cents["size of the series"] -= np.log(100)
    pd.testing.assert_frame_equal(rows_at(table, 90).frame, in_cents, atol=1e-2)


def test_smoothing_forecasts_as_statsmodels_does_once_the_start_is_forgotten():
    units = sales(days=700, shops=["one"])["units"]
    model = ETSModel(
        units,
        trend="add",
        damped_trend=True,
        seasonal="add",
        seasonal_periods=7,
        initialization_method="heuristic",
    )
    expected = model.smooth([0.3, 0.02, 0.2, 0.9]).forecast(6)
    smoother = Smoother(7, False, alpha=0.3, beta=0.02, gamma=0.2, damping=0.9)
    targets = Targets.windows(np.zeros(1, int), np.array([699]), 6)
    found = smooth(units.to_numpy()[None], [smoother], *targets, lead=1)
    np.testing.assert_allclose(found.forecast, expected, atol=1e-4)


def test_smoothing_follows_a_season_that_grows_with_the_trend_across_gaps():
    steps = np.arange(84)
    values = (100 * 1.02**steps * (1 + 0.3 * np.sin(steps * np.pi / 6)))[None]
    past = np.where(np.isin(steps, [30, 31, 55]), np.nan, values)[:, :72]
    targets = Targets.windows(np.zeros(1, int), np.array([71]), 12)
    found = smooth(past, estimate_smoothers(past[:, :30], 12), *targets, lead=3)
    np.testing.assert_allclose(found.forecast, values[0, 72:], rtol=0.08)  # last year is 21% less


@pytest.mark.parametrize(("days", "horizon"), [(20, 10), (36, 12), (140, 7), (900, 1), (900, 28)])
def test_backtests_are_whole_windows_within_their_own_periods(days, horizon):
    history, _ = history_of(sales(days), series=["shop"], horizon=horizon)
    plan = Backtests.plan(history, horizon, 5)
    held = plan.held(history, np.random.default_rng(0))
    assert len(held) >= 2
    for targets, start, end in zip(held, plan.edges, plan.edges[1:], strict=False):
        assert start - 1 <= targets.origins.min()
        assert targets.times.max() < end
        assert targets.steps.max() == horizon or plan.warnings()
    test = plan.test(history)
    assert sorted(set(test.times)) == list(range(plan.edges[-1], days))
    assert np.ptp(np.bincount(test.steps)[1:]) == 0


def test_a_horizon_that_cannot_be_tested_is_refused():
    history, _ = history_of(sales(30), series=["shop"])
    with pytest.raises(InputError, match="--horizon 15 or less"):
        Backtests.plan(history, 16, 5)


def test_a_scale_does_not_rest_on_the_first_few_changes_over_a_season():
    """A scale that is tiny by chance would let one origin decide all the folds' scores."""
    weeks = pd.date_range("2023-01-02", periods=110, freq="7D")
    units = np.random.default_rng(0).normal(100, 10, 110)
    units[52:55] = units[:3] + 1
    history, _ = history_of(pd.DataFrame({"day": weeks, "units": units}))
    origins = np.arange(45, 70)
    targets = Targets.windows(np.zeros_like(origins), origins, 1)
    rows = make_rows(history, Design.of(history, 7, 45), targets)
    np.testing.assert_allclose(rows.rms_scale, 10 * 2**0.5, rtol=0.5)


def test_a_series_with_no_two_steps_in_a_row_is_scaled_by_its_few_changes_over_a_season():
    history, _ = history_of(sales(), series=["shop"])
    values = np.full(history.values.shape, np.nan)
    values[:, [0, 7, 14, 21]] = [10, 13, 9, 9]
    targets = Targets.windows(np.array([0]), np.array([21]), 1)
    rows = make_rows(replace(history, values=values), Design.of(history, 7, 21), targets)
    np.testing.assert_allclose([rows.scale, rows.rms_scale], [[7 / 3], [(25 / 3) ** 0.5]])
