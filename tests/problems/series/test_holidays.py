from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from dateutil.easter import easter

from tests.support.series import history_of
from trialbook.errors import InputError
from trialbook.problems.series.countries import Day, calendar_code, days_of
from trialbook.problems.series.design import Design
from trialbook.problems.series.forecasting import next_steps
from trialbook.problems.series.holiday_effects import with_shared_effects
from trialbook.problems.series.holidays import checked_holidays, holiday_share, step_holidays
from trialbook.problems.series.past import Targets
from trialbook.problems.series.rows import make_rows
from trialbook.problems.series.smoothing import usual_smoothers


def with_holidays(table, code="DE", **options):
    history, _ = history_of(table, **options)
    seasons = history.layout.frequency.seasons
    smoothers = tuple(usual_smoothers(next(iter(seasons.values()), 1)))
    return history, Design(history.layout, 7, seasons, (), smoothers, True, False, holidays=code)


def at(times):
    return pd.DataFrame({"day": times, "units": 10.0 + np.arange(len(times)) % 3})


def shops(end="2024-05-05"):
    """On Germany's holidays one shop is shut, one sells half as much more, and one is as ever."""
    days = pd.date_range("2021-01-04", end)
    dates = []
    for year in range(2021, 2025):
        dates += [f"{year}-{day}" for day in ("01-01", "05-01", "10-03", "12-25", "12-26")]
        dates += [easter(year) + pd.Timedelta(days=days) for days in (-2, 1, 39, 50)]
    is_holiday = days.isin([pd.Timestamp(date) for date in dates])
    noise = np.random.default_rng(0).normal(1, 0.02, (3, len(days)))
    units = 100 * noise * (1 + np.outer([-1, 0.5, 0], is_holiday))
    tables = [pd.DataFrame({"day": days, "shop": f"s{n}", "units": units[n]}) for n in range(3)]
    return pd.concat(tables, ignore_index=True)


@pytest.mark.parametrize(
    ("given", "code"),
    [
        ("de_by", "DE-BY"),
        ("UK", "GB"),
        ("united kingdom-sct", "GB-SCT"),
        ("Germany-Baden-Württemberg", "DE-BW"),
        ("Guinea-Bissau", "GW"),
    ],
)
def test_a_calendar_may_be_named_in_many_ways(given, code):
    assert calendar_code(given) == code


@pytest.mark.parametrize(
    ("given", "times", "message"),
    [
        ("Atlantis", pd.date_range("2024", periods=30), "no country 'Atlantis'.* DE, DJ"),
        ("DE-XX", pd.date_range("2024", periods=30), "no region 'XX' of DE.* BW, BY"),
        ("DE", np.arange(30), "needs dates, but 'day' holds numbered steps"),
        ("DE", pd.date_range("1950", periods=30), "known from 1991"),
        ("DE", pd.date_range("1995", periods=30, freq="YS"), "goes by the year"),
    ],
)
def test_holidays_that_cannot_be_known_are_refused(given, times, message):
    with pytest.raises(InputError, match=message):
        checked_holidays(given, history_of(at(times))[0])


def test_the_days_around_a_holiday_are_told_apart():
    kinds = days_of("DE", 2024, 2024)["kind"]
    ascension = [Day.ORDINARY, Day.EVE, Day.HOLIDAY, Day.BRIDGE, *[Day.LONG_WEEKEND] * 2, Day.AFTER]
    assert kinds["2024-05-07":"2024-05-13"].tolist() == ascension
    assert set(kinds[["2024-12-24", "2024-12-27", "2024-12-30", "2024-12-31"]]) == {Day.BRIDGE}


def test_the_machines_language_changes_no_holiday(monkeypatch):
    for language in ("de", "uk"):
        monkeypatch.setenv("LANGUAGE", language)
        days_of.cache_clear()
        assert days_of("DE", 2024, 2024)["name"]["2024-03-29"] == "Good Friday"


def test_an_hour_is_on_a_holiday_by_its_local_date():
    hours = pd.date_range("2024-04-10", "2024-04-24 20:00", freq="h", tz="Australia/Melbourne")
    share = holiday_share(*with_holidays(at(hours), "AU-VIC", horizon=48))
    assert np.flatnonzero(share == 1).tolist() == list(range(15 * 24, 16 * 24))  # ANZAC Day


@pytest.mark.parametrize(
    ("step", "shares"),
    [
        ("B", {"2024-03-28": 0, "2024-03-29": 1, "2024-04-01": 1, "2024-05-10": 0.5}),
        ("W-MON", {"2024-03-18": 0, "2024-03-25": 1 / 7, "2024-04-01": 1 / 7}),
        ("W-SAT", {"2024-03-23": 0, "2024-03-30": 1 / 7, "2024-04-06": 1 / 7}),
        ("MS", {"2023-03-01": 0, "2023-04-01": 2 / 30, "2024-03-01": 1 / 31}),
        ("ME", {"2023-03-31": 0, "2023-04-30": 2 / 30, "2024-03-31": 1 / 31}),
        ("QE", {"2023-03-31": 0, "2024-03-31": 1 / 91}),
    ],
)
def test_easter_falls_in_the_steps_that_cover_it(step, shares):
    times = pd.date_range("2019", "2024-06-30", freq=step)
    share = pd.Series(holiday_share(*with_holidays(at(times)))[: len(times)], times)
    assert share[list(shares)].tolist() == pytest.approx(list(shares.values()))


def test_easter_is_a_moving_holiday_and_christmas_is_not():
    months = pd.date_range("2019", "2024-12", freq="MS")
    moving = step_holidays(*with_holidays(at(months))).share[: len(months)]
    assert set(months[moving > 0].month) == {3, 4, 5, 6}


def test_each_series_gets_its_own_effect_and_the_last_holiday_is_not_repeated():
    history, design = with_holidays(shops(), series=["shop"])
    targets = Targets.windows(np.arange(3), np.full(3, history.length - 1), 7)
    rows = make_rows(history, design, targets)
    expected = np.full((3, 7), 100)
    expected[:, 3] = [0, 150, 100]  # Ascension Day
    np.testing.assert_allclose(rows.smoothed, expected.ravel(), atol=5)
    assert rows.naive[2] == 0  # the baseline still repeats May Day
    without = make_rows(replace(history, has_holidays_ahead=False), design, targets)
    np.testing.assert_allclose(without.smoothed, 100, atol=5)


@pytest.mark.parametrize(
    ("step", "origin"),
    [("D", 3), ("D", 17), ("D", 462), ("D", 466), ("W-MON", 65), ("6h", 1866), ("MS", 26)],
)
def test_a_row_is_the_same_when_the_history_ends_at_its_origin(step, origin):
    """The later origins lie around the second Easter, and the first ones in a short history."""
    daily = shops().set_index("day").groupby("shop")["units"].resample(step)
    table = (daily.ffill() if step == "6h" else daily.sum()).reset_index()
    history, design = with_holidays(table, series=["shop"])
    targets = Targets.windows(np.arange(3), np.full(3, origin), 7)
    cut = replace(history, values=history.values[:, : origin + 1])
    rows = make_rows(history, design, targets).frame
    if origin > 20:
        assert rows.filter(like="holidays").any(axis=None)
    pd.testing.assert_frame_equal(rows, make_rows(cut, design, targets).frame, rtol=1e-9)


def test_the_shared_effects_come_from_before_the_backtests():
    history, design = with_holidays(shops(), series=["shop"])
    changed = history.values.copy()
    changed[:, 600:] *= np.random.default_rng(0).random(changed[:, 600:].shape)
    shared = with_shared_effects(history, design, 600)
    assert shared.holiday_effects[Day.HOLIDAY] == pytest.approx((-1 + 0.5 + 0) / 3, abs=0.02)
    assert shared == with_shared_effects(replace(history, values=changed), design, 600)


def test_a_history_without_a_holiday_gets_the_effect_that_the_model_saw():
    table = shops("2023-10-01").query("shop == 's1'")
    history, design = with_holidays(table)
    design = with_shared_effects(history, design, 600)
    short, _ = history_of(table[-14:])
    rows = make_rows(short, design, Targets.windows(np.array([0]), np.array([13]), 3))
    np.testing.assert_allclose(rows.smoothed, [100, 150, 100], atol=6)  # German Unity Day


def test_chance_is_not_taken_for_a_holidays_effect_on_slow_sellers():
    table = pd.concat(shops().assign(item=item) for item in range(10))
    table["units"] = np.random.default_rng(0).poisson(1, len(table))
    history, design = with_holidays(table, series=["shop", "item"])
    targets = Targets.windows(np.arange(30), np.full(30, history.length - 1), 7)
    plain = make_rows(history, replace(design, holidays=None), targets).smoothed
    assert np.abs(make_rows(history, design, targets).smoothed - plain).mean() < 0.05


@pytest.mark.parametrize("was_open_once", [False, True])
def test_a_shop_without_rows_on_holidays_gets_no_forecast_for_one(was_open_once):
    table = shops()
    is_kept = (table["units"] > 0) | (was_open_once & (table["day"] == "2022-05-26"))  # Ascension
    history, design = with_holidays(table[is_kept], series=["shop"])
    targets, warnings = next_steps(history, design)
    assert np.bincount(targets.series).tolist() == [6 + was_open_once, 7, 7]
    assert was_open_once or "2024-05-09, when it has always been shut" in warnings[0].message


def test_a_holiday_after_a_dip_does_not_multiply_a_noisy_series():
    """Before May Day 2023, the same weekday sold almost nothing for four weeks."""
    days = pd.date_range("2023-01-02", "2024-04-28")
    units = pd.Series(np.random.default_rng(0).normal(60, 15, len(days)), days)
    units[pd.date_range("2023-04-03", periods=4, freq="7D")] = 1
    units["2023-05-01"] = 90
    history, design = with_holidays(units.rename_axis("day").reset_index(name="units"))
    targets = Targets.windows(np.array([0]), np.array([history.length - 1]), 7)
    assert make_rows(history, design, targets).smoothed.max() < 100
