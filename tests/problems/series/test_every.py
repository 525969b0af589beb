"""Order lines are summed to a step, and compared with what pandas makes of them."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from tests.support.series import history_of
from trialbook.errors import InputError
from trialbook.problems.series.future import with_future
from trialbook.problems.series.history import Layout
from trialbook.problems.series.reading import conform_history
from trialbook.settings import Settings

ITEMS = {"series": ["item"]}


def order_lines(start="2024-01-01", end="2024-04-28", days="D", lines=3000):
    """A shop is open from 9 to 18. One item sells rarely, and some lines are returns."""
    random = np.random.default_rng(0)
    dates = pd.date_range(start, end, freq=days)
    hours = pd.to_timedelta(random.integers(9 * 3600, 18 * 3600, lines), unit="s")
    table = {
        "order id": np.arange(lines),
        "day": dates[random.integers(len(dates), size=lines)] + hours,
        "item": random.choice(["bolt", "nut", "slow"], lines, p=[0.6, 0.395, 0.005]),
        "price": random.uniform(8, 12, lines).round(2),
        "units": random.choice([1, 2, 5, -1], lines),
        "customer": [f"customer {number}" for number in random.integers(40, size=lines)],
    }
    return pd.DataFrame(table)


def by_dates(frequency, start, end):
    days = pd.date_range(start, end, freq=frequency)
    return pd.DataFrame({"day": days, "units": 1 + np.arange(len(days)) % 2})


def steps_of(history):
    return pd.DatetimeIndex(history.local_times(np.arange(history.length)))


def codes(warnings):
    return [notice.code for notice in warnings]


@pytest.mark.parametrize(("every", "period"), [("day", "D"), ("week", "W"), ("month", "M")])
def test_lines_are_summed_and_a_step_without_one_is_zero(every, period):
    lines = order_lines(end="2024-06-30")
    lines = lines[(lines["item"] != "slow") | lines["day"].between("2024-02", "2024-04")]
    history, warnings = history_of(lines, every=every, **ITEMS)
    starts = lines["day"].dt.to_period(period).dt.start_time
    sums = lines.groupby(["item", starts])["units"].sum().unstack()
    expected = sums.fillna(0).where(sums.ffill(axis=1).notna())
    assert list(steps_of(history)) == list(expected.columns)
    np.testing.assert_array_equal(history.values, expected)
    assert (history.layout.observed, warnings) == ((), [])


@pytest.mark.parametrize(
    ("table", "every", "first", "last"),
    [
        (order_lines("2024-01-03", "2024-04-24"), "week", "2024-01-08", "2024-04-15"),
        (order_lines(end="2024-04-27"), "week", "2024-01-01", "2024-04-15"),
        (order_lines(end="2024-04-26", days="B"), "week", "2024-01-01", "2024-04-22"),
        (order_lines(end="2024-04-25", days="B"), "week", "2024-01-01", "2024-04-15"),
        (order_lines().query("day < '2024-04-28 12:00'"), "day", "2024-01-01", "2024-04-27"),
        (by_dates("B", "2023-04-03", "2024-03-29"), "month", "2023-04-01", "2024-03-01"),
        (by_dates("D", "2023-01-02", "2024-03-30"), "month", "2023-02-01", "2024-02-01"),
        (by_dates("D", "2015-01-01", "2023-12-30"), "year", "2015-01-01", "2022-01-01"),
        (by_dates("h", "2024-01-01 01:00", "2024-02-09 22:00"), "day", "2024-01-02", "2024-02-08"),
        (by_dates("h", "2024-01-01", "2024-02-09 23:00"), "day", "2024-01-01", "2024-02-09"),
        (
            by_dates("min", "2024-01-01", "2024-01-03 10:20"),
            "hour",
            "2024-01-01",
            "2024-01-03 09:00",
        ),
        (by_dates("W-SAT", "2024-01-06", "2024-06-01"), "week", "2024-01-06", "2024-06-01"),
        (by_dates("ME", "2022-01-31", "2024-05-31"), "month", "2022-01-31", "2024-05-31"),
        (by_dates("MS", "2022-02-01", "2024-05-01"), "quarter", "2022-04-01", "2024-01-01"),
        (by_dates("MS", "2022-01-01", "2024-06-01"), "quarter", "2022-01-01", "2024-04-01"),
    ],
)
def test_only_whole_steps_are_kept(table, every, first, last):
    history, _ = history_of(table, every=every)
    assert list(steps_of(history)[[0, -1]]) == [pd.Timestamp(first), pd.Timestamp(last)]
    assert not np.isnan(history.values).any()


def test_what_is_left_out_is_said():
    _, warnings = history_of(order_lines("2024-01-03", "2024-04-24"), every="week")
    assert codes(warnings) == ["partial_first_step", "unfinished_step"]
    assert "week of 2024-04-22 is unfinished" in warnings[1].message
    assert "the forecast starts with that" in warnings[1].message


@pytest.mark.parametrize(("every", "period"), [("day", "D"), ("hour", "h")])
@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Kolkata"])
def test_steps_go_by_the_local_clock(every, period, zone):
    times = pd.date_range("2024-03-01", "2024-03-20 23:59", freq="10min", tz=zone)
    table = pd.DataFrame({"day": times.astype(str), "units": times.hour})
    history, _ = history_of(table, every=every)
    expected = pd.Series(times.hour, times).resample(period).sum()
    assert history.values[0].tolist() == expected.tolist()
    assert list(steps_of(history)) == list(expected.index.tz_localize(None))


def test_later_lines_in_utc_are_summed_by_the_days_of_training():
    times = pd.date_range("2024-03-01", "2024-03-20 23:59", freq="h", tz="America/New_York")
    table = pd.DataFrame({"day": times.astype(str), "units": times.day})
    history, _ = history_of(table, every="day")
    later, _ = conform_history(table.assign(day=times.tz_convert("UTC")), history.layout, 7)
    np.testing.assert_array_equal(later.values, history.values)


def test_in_recent_lines_a_known_series_starts_with_zeros_and_a_new_one_late():
    lines = order_lines().query("item != 'slow' or day < '2024-02' or day > '2024-04'")
    history, _ = history_of(lines, every="week", known=["price"], **ITEMS)
    recent = lines[lines["day"] > "2024-03-04"]
    later, _ = conform_history(recent, history.layout, 7)
    np.testing.assert_array_equal(later.values, history.values[:, -8:])
    assert not np.isnan(later.varying["price"][:, :8]).any()
    launched, _ = conform_history(recent.replace("slow", "toy"), history.layout, 7)
    assert np.isnan(launched.values[2, :4]).all()


@pytest.mark.parametrize(
    ("rate", "days_alike", "discount"), [(0.1, 20, 0), (0.2, 1, 0), (2, 400, 1)]
)
def test_a_price_on_lines_does_not_give_the_sales_away(rate, days_alike, discount):
    """Sales are pure chance here. Prices last for some days, and some lines have a discount."""
    random = np.random.default_rng(0)
    counts = random.poisson(rate, (30, 400))
    items, days = np.divmod(np.arange(counts.size).repeat(counts.ravel()), 400)
    prices = random.choice([8.0, 9.0, 10.0], counts.shape)[items, days // days_alike]
    prices -= discount * (random.random(len(prices)) < 0.25)
    dates = np.datetime64("2023-01-02") + days.astype("m8[D]")
    lines = {"day": dates, "item": items, "price": prices, "units": 1}
    history, _ = history_of(pd.DataFrame(lines), every="day", known=["price"], **ITEMS)
    read = history.varying["price"][:, 99 : history.length]
    for sign in (np.diff(read) != 0, read[:, 1:] % 1):
        sold = pd.Series(history.values[:, 100:].ravel())
        explained = sold.groupby(sign.ravel()).transform("mean").var() / sold.var()
        assert explained < 0.02


def test_rows_of_every_shop_give_their_mean_price():
    days = pd.date_range("2024-01-01", periods=70).repeat(3)
    table = pd.DataFrame({"day": days, "price": np.arange(210.0), "units": 1})
    history, _ = history_of(table, every="week", known=["price"])
    assert history.varying["price"][0, :10].tolist() == list(range(10, 210, 21))


def test_a_price_is_that_of_a_line_and_is_not_blank_where_nothing_sold():
    lines = order_lines(lines=2500).assign(item=lambda table: table["order id"] % 30)
    history, _ = history_of(lines, every="day", known=["price"], **ITEMS)
    prices = pd.DataFrame(history.varying["price"][:, : history.length])
    prices = prices.set_axis(history.names["item"]).set_axis(steps_of(history), axis=1)
    asked = lines.groupby(["item", lines["day"].dt.floor("D")])["price"].agg(set)
    assert all(map(set.__contains__, asked, prices.stack()[asked.index], strict=True))
    assert (prices.isna().to_numpy() == np.isnan(history.values)).all()


def test_a_column_that_all_series_share_fills_the_steps_without_a_line():
    lines = order_lines().assign(holiday=lambda table: table["day"].dt.day == 15)
    history, _ = history_of(lines, every="day", known=["holiday"], **ITEMS)
    slow = history.varying["holiday"][2, : history.length]
    has_begun = ~np.isnan(history.values[2])
    is_holiday = slow == history.levels["holiday"].index("True")
    assert is_holiday[has_begun].tolist() == list(steps_of(history).day[has_begun] == 15)


@pytest.mark.parametrize(("days", "expected"), [("D", [3, 10]), ("W-MON", [0, 1])])
def test_the_future_is_by_the_day_or_by_the_step(days, expected):
    history, _ = history_of(order_lines(), every="week", known=["price"], horizon=2, **ITEMS)
    dates = pd.date_range("2024-04-29", "2024-05-12", freq=days)
    whole, _ = with_future(history, pd.DataFrame({"day": dates, "price": range(len(dates))}))
    assert whole.varying["price"][:, -2:].tolist() == [expected] * 3


def test_a_step_of_blanks_is_unknown_and_some_blanks_are_warned_of():
    table = by_dates("D", "2024-01-01", "2024-03-31").assign(units=1.0)
    table.loc[7:15, "units"] = np.nan
    history, warnings = history_of(table, every="week")
    np.testing.assert_array_equal(history.values[0, :4], [7, np.nan, 5, 7])
    assert codes(warnings) == ["blank_in_sum"]


@pytest.mark.parametrize("dates", [["2024-08-04"], ["2024-05-20", "2024-06-03", "2024-06-28"]])
def test_a_few_lines_that_are_dated_ahead_are_refused(dates):
    lines = order_lines()
    lines.loc[: len(dates) - 1, "day"] = pd.to_datetime(dates)
    with pytest.raises(InputError, match="all but end with the week of 2024-04-22"):
        history_of(lines, every="week")
    confirmed = pd.concat([lines, lines.nlargest(1, "day").assign(units=0)])
    assert history_of(confirmed, every="week")[0].values[0, -2] == 0


def test_lost_weeks_are_warned_of():
    lines = order_lines()
    assert "empty_steps" in codes(history_of(lines[lines["day"].dt.month != 3], every="week")[1])


def test_without_a_target_the_last_amounts_are_summed_or_the_rows_counted():
    lines = order_lines()
    summed, _ = history_of(lines, every="week", target=None, **ITEMS)
    assert np.nansum(summed.values) == lines["units"].sum()
    events = lines.drop(columns=["price", "units"])
    counted, _ = history_of(events, every="week", target=None, **ITEMS)
    assert np.nansum(counted.values) == len(lines)
    later, _ = conform_history(events, counted.layout, 7)
    np.testing.assert_array_equal(later.values, counted.values)


def test_a_saved_layout_reads_the_same_lines_in_any_order():
    lines = order_lines(end="2024-04-24")
    history, _ = history_of(lines, every="2 weeks", known=["price"], **ITEMS)
    layout = Layout.from_dict(json.loads(json.dumps(asdict(history.layout))))
    later, _ = conform_history(lines[::-1].astype(str).drop(columns="customer"), layout, 7)
    np.testing.assert_array_equal(later.values, history.values)
    np.testing.assert_allclose(later.varying["price"], history.varying["price"])


@pytest.mark.parametrize(
    ("table", "every", "cause"),
    [
        (by_dates("MS", "2020", "2024"), "week", "goes by the month, so"),
        (order_lines().assign(day=lambda table: table["day"].dt.date), "hour", "goes by the day"),
        (pd.DataFrame({"day": range(50), "units": 1}), "week", "needs dates"),
        (order_lines(), "year", "no whole year"),
        (order_lines(), None, "--every"),
        (order_lines().assign(day=lambda table: table["day"].dt.date), None, "--every"),
    ],
)
def test_a_refusal_names_the_cause(table, every, cause):
    with pytest.raises(InputError, match=cause):
        history_of(table, every=every)


def test_a_step_has_natural_spellings():
    def step(text):
        return Settings.of({"every": text}, "forecast").every

    assert {step(text) for text in ("week", "Week", "weekly", "W", "1w")} == {"1 week"}
    assert [step("daily"), step("15min"), step("2 weeks")] == ["1 day", "15 minutes", "2 weeks"]
    for text in ("7", "0d", "m", "often"):
        with pytest.raises(InputError, match="--every cannot be"):
            step(text)
