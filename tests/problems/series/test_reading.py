import numpy as np
import pandas as pd
import pytest

from tests.support.series import history_of, sales
from trialbook.errors import InputError
from trialbook.problems.series.design import Design
from trialbook.problems.series.forecasting import next_steps
from trialbook.problems.series.future import check_future, with_future
from trialbook.problems.series.reading import conform_history

SHOPS = {"series": ["shop"]}


def test_columns_get_their_roles_and_series_keep_their_names():
    history, _ = history_of(sales(), known=["offer"], **SHOPS)
    layout = history.layout
    roles = [layout.attributes, layout.known, layout.observed]
    assert [[column.name for column in role] for role in roles] == [["area"], ["offer"], ["visits"]]
    assert history.names["shop"].tolist() == ["007", "Köln", "north"]


def test_repeated_times_name_the_columns_that_tell_the_series_apart():
    with pytest.raises(InputError, match=r"2023-01-02 more than once.*--series shop\.$"):
        history_of(sales())
    both = pd.concat([sales().assign(item=1), sales().assign(item=2)])
    with pytest.raises(InputError, match=r"--series shop item\.$"):
        history_of(both, **SHOPS)
    with pytest.raises(InputError, match="remove the copies"):
        history_of(pd.concat([sales(), sales().head(1)]), **SHOPS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.assign(day="soon" + table.index.astype(str)), "needs dates"),
        (lambda table: table.assign(units="many"), "needs numbers"),
        (lambda table: table.assign(day=table["day"].mask(table.index == 3)), "is empty in row"),
        (lambda table: table.replace({pd.Timestamp("2023-01-05"): pd.Timestamp(0)}), "jumps from"),
        (lambda table: table.assign(day=pd.to_datetime(table.index**3, unit="s")), "not evenly"),
    ],
)
def test_a_table_that_is_no_series_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        history_of(change(sales()), **SHOPS)


def test_absent_days_of_no_sale_are_warned_of():
    _, warnings = history_of(sales().sample(frac=0.7, random_state=0), **SHOPS)
    assert [notice.code for notice in warnings] == ["missing_steps"]


def test_a_stopped_series_has_no_forecast_and_a_late_one_has():
    table = sales().query("not (shop == 'north' and day > '2023-04-01')")
    history, _ = history_of(table.query("not (shop == '007' and day < '2023-05-18')"), **SHOPS)
    targets, warnings = next_steps(history, Design.of(history, 7, 60))
    assert {history.series_names[series] for series in targets.series} == {"007", "Köln"}
    assert [notice.code for notice in warnings] == ["stopped_series", "young_series"]


def test_the_future_may_serve_all_series_but_must_cover_the_horizon():
    history, _ = history_of(sales(), known=["offer"], **SHOPS)
    design = Design.of(history, 7, 60)
    targets, _ = next_steps(history, design)
    future = pd.DataFrame({"day": pd.date_range("2023-05-22", periods=7), "offer": range(7)})
    whole, _ = with_future(history, future)
    check_future(whole, design, targets)
    assert whole.varying["offer"][:, -7:].tolist() == [list(range(7))] * 3
    with pytest.raises(InputError, match="no row for 2023-05-28 in '007'"):
        check_future(with_future(history, future.head(6))[0], design, targets)
    with pytest.raises(InputError, match="two values"):
        with_future(history, pd.concat([future, future.assign(offer=9)]))


@pytest.mark.parametrize("end", ["2023-03-24", "2023-04-24"])
@pytest.mark.parametrize("step", ["h", "D"])
def test_a_future_without_offsets_goes_by_the_historys_clock(step, end):
    times = pd.date_range(end=end, periods=800, freq=step, tz="Europe/Berlin")
    past = pd.DataFrame({"day": times[:-7].astype(str), "offer": 0, "units": 1})
    history, _ = history_of(past, known=["offer"])
    future = pd.DataFrame({"day": times[-7:].tz_localize(None).astype(str), "offer": range(7)})
    whole, warnings = with_future(history, future)
    assert whole.varying["offer"][0, -7:].tolist() == list(range(7))
    assert not warnings


def test_a_future_goes_by_a_clock_change_that_only_the_later_history_shows():
    times = pd.date_range("2023-06-01", "2023-11-05", freq="h", tz="Europe/Berlin")
    table = pd.DataFrame({"day": times.astype(str), "offer": 0, "units": 1})
    summer, _ = history_of(table[:500], known=["offer"])
    history, _ = conform_history(table[:-7], summer.layout, 7)
    future = pd.DataFrame({"day": times[-7:].tz_localize(None).astype(str), "offer": range(7)})
    whole, _ = with_future(history, future)
    assert whole.varying["offer"][0, -7:].tolist() == list(range(7))


@pytest.mark.parametrize("trained_on", [slice(500), slice(None)], ids=["summer", "all"])
def test_the_hour_that_comes_twice_is_no_copy_where_later_times_have_no_offsets(trained_on):
    times = pd.date_range("2023-06-01", "2023-11-05", freq="h", tz="Europe/Berlin")
    table = pd.DataFrame({"day": times.astype(str), "units": times.hour})
    layout = history_of(table[trained_on])[0].layout
    history, _ = conform_history(table.assign(day=times.tz_localize(None).astype(str)), layout, 7)
    assert history.values[0, -3:].tolist() == [22, 23, 0]
    assert history.local_times(np.array([history.length - 1])) == np.datetime64("2023-11-05")
    copied = table[table["day"] == "2023-10-29 02:00:00+02:00"]
    with pytest.raises(InputError, match="more than once"):
        conform_history(pd.concat([table, copied]), layout, 7)


def test_a_few_small_returns_are_no_grades():
    days = pd.date_range("2023-01-02", periods=30)
    history, _ = history_of(pd.DataFrame({"day": days, "units": ["2", "1-", "3"] * 10}))
    assert history.values[0, :3].tolist() == [2, -1, 3]


def test_a_history_that_is_too_short_for_its_season_says_what_it_would_take():
    months = pd.date_range("2023-01", periods=18, freq="MS")
    history, _ = history_of(pd.DataFrame({"day": months, "units": months.month}))
    assert "a year's pattern, which takes 24 months" in Design.of(history, 3, 12).in_words()


@pytest.mark.parametrize("season", [1, 5, 12])
def test_numbered_steps_have_the_season_that_their_values_show(season):
    random = np.random.default_rng(season)
    units = np.tile(random.normal(0, 3, season), 300 // season) + random.normal(size=300)
    history, _ = history_of(pd.DataFrame({"day": range(300), "units": units}))
    assert Design.of(history, 7, 200).season == season
