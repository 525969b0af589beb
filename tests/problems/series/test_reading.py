import numpy as np
import pandas as pd
import pytest

from tests.support.series import history_of, sales
from trialbook.errors import InputError
from trialbook.problems.series.design import Design
from trialbook.problems.series.forecasting import check_future, next_steps
from trialbook.problems.series.reading import with_future

SHOPS = {"series": ["shop"]}


def one_series(times):
    return pd.DataFrame({"day": times, "units": np.arange(len(times)) % 5 + 1.0})


def coming(history, count=3):
    steps = history.length + np.arange(count)
    return history.table(np.zeros(count, int), steps, {})["day"].tolist()


@pytest.mark.parametrize(
    ("frequency", "seasons"),
    [
        ("15min", [96, 672]),
        ("h", [24, 168]),
        ("bh", [8, 40]),
        ("D", [7, 364]),
        ("B", [5, 260]),
        ("W-FRI", [52]),
        ("2W", [26]),
        ("4W", [13]),
        ("MS", [12]),
        ("ME", [12]),
        ("BME", [12]),
        ("BMS", [12]),
        ("QE", [4]),
        ("QS-FEB", [4]),
        ("YE", []),
    ],
)
@pytest.mark.parametrize("as_text", [False, True])
def test_the_next_times_are_those_of_pandas_despite_missing_steps(frequency, seasons, as_text):
    times = pd.date_range("1990-01-01", periods=203, freq=frequency)
    table = one_series(times[:-3].astype(str) if as_text else times[:-3])
    history, warnings = history_of(table.drop(index=[20, 21, 77]).sample(frac=1, random_state=0))
    assert coming(history) == list(times[-3:])
    assert list(history.layout.frequency.seasons.values()) == seasons
    assert np.flatnonzero(np.isnan(history.values[0])).tolist() == [20, 21, 77]
    assert not warnings


@pytest.mark.parametrize(
    ("cells", "following"),
    [
        ([f"{2020 + at // 4}Q{at % 4 + 1}" for at in range(8)], "2022-01-01"),
        ([202011, 202012, 202101, 202102], "2021-03-01"),
        ([20210227, 20210228, 20210301], "2021-03-02"),
        (["2020-W52", "2020-W53", "2021-W01"], "2021-01-11"),
        (list(pd.period_range("2021-01-04", periods=4, freq="W")), "2021-02-01"),
        (["Nov-20", "Dec-20", "Jan-21"], "2021-02-01"),
        ([2001, 2002, 2003, 2005], 2006),
        ([0.5, 1.0, 1.5], 2.0),
    ],
)
def test_periods_and_numbers_serve_as_times(cells, following):
    expected = pd.Timestamp(following) if isinstance(following, str) else following
    assert coming(history_of(one_series(cells))[0], 1) == [expected]


@pytest.mark.parametrize("frequency", ["h", "D"])
@pytest.mark.parametrize("kept_as", ["zone", "offset", "wall clock"])
def test_a_clock_change_is_neither_a_repeat_nor_another_frequency(frequency, kept_as):
    times = pd.date_range("2023-03-01", "2023-11-09", freq=frequency, tz="Europe/Berlin")
    cells = {"zone": times, "offset": times.astype(str), "wall clock": times.tz_localize(None)}
    history, warnings = history_of(one_series(cells[kept_as][:-1]))
    (following,) = coming(history, 1)
    assert following == (times[-1] if following.tz else times[-1].tz_localize(None))
    assert np.isnan(history.values).sum() == (kept_as == "wall clock" and frequency == "h")
    assert not warnings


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


def test_the_first_and_the_fifteenth_are_not_taken_for_days():
    with pytest.raises(InputError, match="not evenly spaced"):
        history_of(one_series(pd.date_range("2020-01-01", periods=80, freq="SMS")))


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
    targets, _ = next_steps(history, Design.of(history, 7, 60))
    future = pd.DataFrame({"day": pd.date_range("2023-05-22", periods=7), "offer": range(7)})
    whole, _ = with_future(history, future)
    check_future(whole, targets)
    assert whole.varying["offer"][:, -7:].tolist() == [list(range(7))] * 3
    with pytest.raises(InputError, match="no row for 2023-05-28 in '007'"):
        check_future(with_future(history, future.head(6))[0], targets)
    with pytest.raises(InputError, match="two values"):
        with_future(history, pd.concat([future, future.assign(offer=9)]))


@pytest.mark.parametrize("season", [1, 5, 12])
def test_numbered_steps_have_the_season_that_their_values_show(season):
    random = np.random.default_rng(season)
    units = np.tile(random.normal(0, 3, season), 300 // season) + random.normal(size=300)
    history, _ = history_of(pd.DataFrame({"day": range(300), "units": units}))
    assert Design.of(history, 7, 200).season == season
