import numpy as np
import pandas as pd
import pytest

from tests.support.logs import codes_of, dataset_of, snapshots, tables
from trialbook.problems.events.extent import Extent

DAILY = dict.fromkeys(range(400), 100)


@pytest.mark.parametrize(
    ("rows", "horizon", "expected"),
    [
        (DAILY, 90, (0, 399, 400)),
        (DAILY | {399: 3}, 90, (0, 399, 400)),
        (DAILY | {399: 3}, 1, (0, 399, 399)),
        (DAILY | {9000: 1}, 90, (0, 399, 400)),
        ({-19000: 2000} | DAILY, 90, (0, 399, 400)),
        (DAILY | dict.fromkeys(range(400, 450), 2), 90, (0, 400, 401)),
        (dict.fromkeys(range(0, 400, 7), 100), 28, (0, 400, 400)),
    ],
    ids=["whole", "unfinished", "of a day", "typo", "placeholder", "booked ahead", "weekly"],
)
def test_a_log_ends_where_its_ordinary_rows_do(rows, horizon, expected):
    assert Extent.of(pd.Series(rows), horizon, None)[:3] == expected


def test_an_unfinished_day_calls_nobody_lapsed():
    days = pd.date_range("2024-01-01", periods=40)
    log = pd.MultiIndex.from_product([days, range(50)], names=["date", "customer"]).to_frame(False)
    log = log.sample(frac=0.9, random_state=0).query("date < @days[-1] or customer < 3")
    lapsed = snapshots(log, horizon="1d")["label"].groupby("as_of").mean()
    assert lapsed.index[-1] == days[-2]
    assert lapsed.max() < 0.3


def test_a_mistyped_year_and_blank_cells_are_told_and_change_nothing():
    orders, _ = tables()
    odd = orders[:2].assign(date=[pd.Timestamp("2032-05-01"), pd.NaT])
    found = dataset_of(pd.concat([orders, odd]))
    assert found.table.digest == dataset_of(orders).table.digest
    assert codes_of(found).count(("events_left_out", "date")) == 2


def test_times_may_be_plain_numbers_or_hours():
    orders, _ = tables()
    days = (orders["date"] - orders["date"].min()).dt.days
    in_steps = snapshots(orders.assign(date=days), horizon=9)
    hours = pd.Timestamp("2024-01-01 00:30") + pd.to_timedelta(days, "h")
    in_hours = snapshots(orders.assign(date=hours), horizon="9h")
    assert {"hour of the day", "day of the week"} <= set(in_hours)
    in_hours = in_hours.drop(columns=["hour of the day", "day of the week"])
    np.testing.assert_array_equal(in_steps.to_numpy(float), in_hours.to_numpy(float))
    assert "events in the last 3 hours" in in_hours


def test_any_day_between_two_monthly_bills_knows_what_the_first_did():
    firsts = pd.date_range("2022-01-01", periods=24, freq="MS")
    steps = (firsts - pd.Timestamp("1970-01-01")).days
    bills = pd.Series(100, steps)
    assert Extent.of(bills, 30, steps[-1] + 19.0) == Extent.of(bills, 30, None)


def test_the_cutoffs_of_a_daily_log_fall_on_many_days_of_the_week_and_the_month():
    cutoffs = snapshots(tables(100)[0], horizon="3 months").index.unique("as_of")
    assert cutoffs.day_of_week.nunique() == 7
    assert cutoffs.day.nunique() > 7


def test_nobody_is_called_lapsed_for_a_hole_in_the_log():
    orders, related = tables()
    orders = orders[~orders["date"].between("2022-08-01", "2022-09-15")]
    tickets = related["tickets"].query("opened < '2023-01-01'")
    dataset = dataset_of(orders, horizon="30d", related={"tickets": tickets})
    assert not dataset.table.frame["as_of"].between("2022-07-04", "2022-10-14").any()
    assert {("events_missing", "date"), ("events_missing", None)} <= set(codes_of(dataset))


@pytest.mark.parametrize(
    ("days", "horizon", "cycles"),
    [(420, "30d", {"year"}), (380, "60d", set()), (200, "2d", {"week"}), (200, "7d", set())],
)
def test_a_cycle_is_a_feature_if_the_cutoffs_go_round_it(days, horizon, cycles):
    orders, _ = tables(60)
    is_early = orders["date"] < orders["date"].min() + pd.Timedelta(days=days)
    found = snapshots(orders[is_early], horizon=horizon).filter(like="day of the ")
    assert {name.split()[-1] for name in found} == cycles
    cutoffs = found.index.get_level_values("as_of")
    for name, values in found.items():
        expected = cutoffs.strftime("%j" if "year" in name else "%u").astype(int)
        assert (values + ("week" in name)).tolist() == expected.tolist()
