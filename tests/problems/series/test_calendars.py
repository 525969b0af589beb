"""The forecast starts right after the newest row, in the table's own step and spelling, or the
table is refused with the cause. The expected times come from pandas' calendars and strftime.

`INVARIANT_SEEDS=20` tries each calendar and spelling from so many starts.
"""

import json
import os
import re
import zlib
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from tests.support.series import history_of
from trialbook.errors import InputError
from trialbook.problems.series.history import History, Layout
from trialbook.problems.series.reading import conform_history

AHEAD = 3


def one_series(times):
    return pd.DataFrame({"day": times, "units": np.arange(len(times)) % 5 + 10.0})


def coming(history: History, count=AHEAD):
    steps = history.length + np.arange(count)
    return history.table(np.zeros(count, int), steps, {})["day"].tolist()


def saved_layout(history):
    return Layout.from_dict(json.loads(json.dumps(asdict(history.layout))))


def by_pandas(frequency):
    return lambda start, count: pd.date_range(start, periods=count, freq=frequency)


def in_turn(*weeks):
    return lambda start, count: start + pd.to_timedelta(np.resize(weeks, count).cumsum() * 7, "D")


def retail(*weeks):
    """The months of a year that ends on the Saturday nearest to the end of January."""

    def ends(start, count):
        year = pd.offsets.FY5253(weekday=5, startingMonth=1, variation="nearest")
        offsets = pd.to_timedelta(7 * np.cumsum([0, *(weeks * 4)[:-1]]), "D")
        years = pd.date_range(start, periods=count // 12 + 1, freq=year)
        return pd.DatetimeIndex([end + offset for end in years for offset in offsets])[:count]

    return ends


def each_day(start, count):
    return pd.date_range(start, periods=7 * count)


def numbers(template):
    return lambda times: times.strftime(template).astype(float if "." in template else int)


def text(template):
    return lambda times: times.strftime(template)


def formatted(function):
    return lambda times: pd.Index([function(time) for time in times])


def spreadsheet_week(day):
    starts_on_sunday = day.replace(month=1, day=1).day_of_week == 6
    return f"{day.year}-{int(day.strftime('%U')) + (not starts_on_sunday)}"


# These come back as dates, however they were written.
DATED = {
    **{name: by_pandas(name) for name in ("15min", "h", "2h", "bh", "D", "B", "3D", "30D")},
    **{name: by_pandas(name) for name in ("W-FRI", "2W", "4W", "SMS", "SME", "WOM-1MON")},
    **{name: by_pandas(name) for name in ("WOM-3FRI", "LWOM-THU", "MS", "ME", "BME", "BMS")},
    **{name: by_pandas(name) for name in ("QE", "QS-FEB", "6MS", "YE", "RE-N-JAN-SAT")},
    "retail quarters": by_pandas("REQ-L-SEP-SAT-4"),
    "4-4-5": in_turn(4, 4, 5),
    "5-4-4": in_turn(5, 4, 4),
    "4-5-4 with a 53rd week": retail(4, 5, 4),
}
MONTHS_AS_DATES = ["%Y-%m", "%m/%Y", "%b-%y", "%b %y", "%y-%b", "%B %Y", "%Y %b", "%d-%b-%y"]
MONTHS, QUARTERS, WEEKS = by_pandas("MS"), by_pandas("QS"), by_pandas("W-MON")
# These come back as they were written.
PERIODS = {
    "201912": (MONTHS, numbers("%Y%m")),
    "'201912'": (MONTHS, text("%Y%m")),
    "2019.12": (MONTHS, numbers("%Y.%m")),
    "'2019.12'": (MONTHS, text("%Y.%m")),
    "2019M12": (MONTHS, text("%YM%m")),
    "2019-1": (MONTHS, formatted(lambda day: f"{day.year}-{day.month}")),
    "012.2019": (MONTHS, text("0%m.%Y")),
    "122019": (MONTHS, numbers("%m%Y")),
    "12.2019": (MONTHS, text("%m.%Y")),
    "FY19 P12": (MONTHS, text("FY%y P%m")),
    "2019Q4": (QUARTERS, formatted(lambda day: f"{day.year}Q{day.quarter}")),
    "Q4 2019": (QUARTERS, formatted(lambda day: f"Q{day.quarter} {day.year}")),
    "4Q19": (QUARTERS, formatted(lambda day: f"{day.quarter}Q{day:%y}")),
    "20194": (QUARTERS, formatted(lambda day: 10 * day.year + day.quarter)),
    "2019.4": (QUARTERS, formatted(lambda day: round(day.year + day.quarter / 10, 1))),
    "2019-H2": (QUARTERS, formatted(lambda day: f"{day.year}-H{(day.quarter + 1) // 2}")),
    "2019/20": (by_pandas("YS"), formatted(lambda day: f"{day.year}/{(day.year + 1) % 100:02}")),
    "2019-2020": (by_pandas("YS"), formatted(lambda day: f"{day.year}-{day.year + 1}")),
    "FY2019": (by_pandas("YS"), text("FY%Y")),
    "202352": (WEEKS, numbers("%G%V")),
    "2020-53": (WEEKS, text("%G-%V")),
    "2023-W52": (WEEKS, text("%G-W%V")),
    "KW 52/2023": (WEEKS, text("KW %V/%G")),
    "weeks of SQL": (each_day, text("%Y-%W")),
    "weeks of a spreadsheet": (each_day, formatted(spreadsheet_week)),
    "20231231": (by_pandas("D"), numbers("%Y%m%d")),
    "2023123123": (by_pandas("h"), numbers("%Y%m%d%H")),
    "a spreadsheet's days": (
        by_pandas("B"),
        lambda days: (days - pd.Timestamp("1899-12-30")).days + 21_000,
    ),
    "seconds since 1970": (
        MONTHS,
        lambda days: (days + pd.DateOffset(years=72)).as_unit("s").astype(int),
    ),
    "2023365": (by_pandas("D"), numbers("%Y%j")),
    "2019.9167": (MONTHS, formatted(lambda day: round(day.year + (day.month - 1) / 12, 4))),
    "2019.96": (MONTHS, formatted(lambda day: round(day.year + (day.month - 0.5) / 12, 2))),
    "2019.75": (QUARTERS, formatted(lambda day: day.year + (day.quarter - 1) / 4)),
}


@pytest.fixture(params=range(int(os.environ.get("INVARIANT_SEEDS", 1))))
def random(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


@pytest.fixture
def start(random):
    return pd.Timestamp("1930") + pd.Timedelta(days=random.integers(70 * 365))


def is_week_53(cell):
    return bool(re.search(r"^\d{4}(-W?)?53$|^KW 53", str(cell)))


def check(cells, expected, random):
    """Some rows are missing, and the others shuffled. A saved model must read them the same."""
    # Without its week 53, a table cannot show that its numbering has one.
    inner = [row for row in range(5, len(cells) - AHEAD - 8) if not is_week_53(cells[row])]
    missing = random.choice(inner, 2, replace=False)
    table = one_series(cells[:-AHEAD]).drop(index=missing).sample(frac=1, random_state=random)
    history, warnings = history_of(table)
    assert coming(history) == list(expected[-AHEAD:])
    assert np.flatnonzero(np.isnan(history.values[0])).tolist() == sorted(missing)
    assert not warnings
    recent, _ = conform_history(one_series(cells[-AHEAD - 9 : -AHEAD]), saved_layout(history), 3)
    assert coming(recent) == coming(history)


@pytest.mark.parametrize("calendar", DATED)
def test_dates_go_on_in_their_calendar(calendar, start, random):
    times = DATED[calendar](start, random.integers(90, 130) * (3 if calendar == "bh" else 1))
    check(times.astype(str) if random.random() < 0.5 else times, times, random)


@pytest.mark.parametrize("template", MONTHS_AS_DATES)
def test_months_go_on_in_their_century(template, start, random):
    months = MONTHS(start, random.integers(30, 300))
    check(months.strftime(template), months, random)


@pytest.mark.parametrize("spelling", PERIODS)
def test_periods_go_on_in_their_spelling(spelling, start, random):
    count = random.integers(60, 90)
    calendar, spell = PERIODS[spelling]
    is_short = calendar in (WEEKS, each_day)
    cells = spell(calendar(start, 6 * count if is_short else count)).unique()
    check(cells, cells, random)


@pytest.mark.parametrize(
    ("frequency", "seasons"),
    [
        ("15min", [96, 672]),
        ("h", [24, 168]),
        ("bh", [8, 40]),
        ("D", [7, 364]),
        ("B", [5, 260]),
        ("W-FRI", [52]),
        ("4W", [13]),
        ("SMS", [24]),
        ("WOM-1MON", [12]),
        ("QE", [4]),
        ("YE", []),
    ],
)
def test_a_step_has_its_calendars_seasons(frequency, seasons):
    history, _ = history_of(one_series(pd.date_range("1990-01-01", periods=200, freq=frequency)))
    assert list(history.layout.frequency.seasons.values()) == seasons


@pytest.mark.parametrize(
    ("cells", "following"),
    [
        (["2021-51", "2021-52", "2021-53", "2022-01"], "2022-02"),
        ([f"{year}-P{part:02}" for year in (2022, 2023) for part in range(1, 14)], "2024-P01"),
        (pd.period_range("2021-01-04", periods=4, freq="W"), pd.Timestamp("2021-02-01")),
        (pd.period_range("2021-01", periods=4, freq="M"), pd.Timestamp("2021-05-01")),
        (pd.period_range("2021Q1", periods=4, freq="Q-MAR"), "2022Q1"),
        (pd.period_range("2021", periods=4, freq="Y"), 2025),
        (
            ["2023-01-01 22:00", "2023-01-01 23:00", "2023-01-01 24:00"],
            pd.Timestamp("2023-01-02 1:00"),
        ),
        (pd.to_datetime(["2023-07-01", "2023-08-01", "2023-09-01"]), pd.Timestamp("2023-10-01")),
        ([2001, 2002, 2003, 2005], 2006),
        (WEEKS("2021", 4).strftime("w/c %d/%m/%Y"), pd.Timestamp("2021-02-01")),
        (
            [f"2021-{month}-{day}" for month in range(1, 13) for day in (1, 8, 15, 22)],
            pd.Timestamp("2022"),
        ),
        (WEEKS("2018", 52).append(by_pandas("7D")("2019", 52)), pd.Timestamp("2020")),
        (
            by_pandas("W-FRI")("2021", 60).append(by_pandas("W-THU")("2022-02-24", 20)),
            pd.Timestamp("2022-07-14"),
        ),
        ([f"{2000 + tenth / 10}" for tenth in range(30)], 2003),
        (
            ["2023-01-01", "2023-01-30", "2023-03-01", "2023-04-01", "2023-04-29"],
            pd.Timestamp("2023-06-01"),
        ),
        (pd.date_range("2023-01-31 23:59", periods=4, freq="ME"), pd.Timestamp("2023-05-31 23:59")),
        (range(201990, 202150), 202150),
        ([0.1, 0.2, 0.3, 0.4, 0.5, 0.6], 0.7),
    ],
)
def test_the_next_time(cells, following):
    assert coming(history_of(one_series(cells))[0], 1) == [following]


def test_periods_come_back_as_dates_on_request():
    history, _ = history_of(one_series(["2023Q2", "2023Q3", "2023Q4"]), kind={"day": "date"})
    assert coming(history, 1) == [pd.Timestamp("2024-01-01")]


def test_a_file_may_give_each_weeks_first_and_last_day(tmp_path):
    weeks = [f"{day:%F} - {day + pd.Timedelta(days=6):%F}" for day in WEEKS("2022", 30)]
    one_series(weeks).to_csv(tmp_path / "t.csv", index=False)
    assert coming(history_of(tmp_path / "t.csv")[0], 1) == [WEEKS("2022", 31)[-1]]


def test_a_file_keeps_the_zero_of_october(tmp_path):
    one_series(MONTHS("2019-01", 21).strftime("%Y.%m")).to_csv(tmp_path / "t.csv", index=False)
    assert coming(history_of(tmp_path / "t.csv")[0]) == ["2020.10", "2020.11", "2020.12"]


def test_a_retail_years_first_quarter_may_take_the_53rd_week(random):
    quarters = pd.date_range("1989", periods=92, freq="REQ-L-SEP-SAT-1")
    check(quarters, quarters, random)


def test_decimal_years_keep_their_newest_rows():
    months = MONTHS("1990-01", 240)
    by_days = months.year + (months.day_of_year + 13) / 365
    years = np.where(months.year < 2000, by_days, months.year + (months.month - 0.5) / 12)
    history, _ = history_of(one_series(years.round(4)))
    assert coming(history, 1) == [2010.0417]
    assert not np.isnan(history.values).any()


@pytest.mark.parametrize("count", [40, 2000])
@pytest.mark.parametrize("seconds", [(0, 15), (-40, 40)])
def test_a_sensor_that_is_a_little_off_keeps_its_step(count, seconds, random):
    times = pd.date_range("2023-01-02", periods=count + AHEAD, freq="20min")
    off = pd.to_timedelta(random.uniform(*seconds, len(times)).round(), "s")
    check(times + off, times, random)


def test_a_late_row_counts_for_its_step():
    times = pd.date_range("2023-01-02", periods=60, freq="h").to_numpy().copy()
    times[-1] += np.timedelta64(25, "m")
    history, warnings = history_of(one_series(times))
    assert (history.length, [notice.code for notice in warnings]) == (60, ["off_step_rows"])


def test_a_shop_that_has_begun_to_open_on_sundays_is_forecast_for_them():
    days = pd.date_range("2022-01-03", "2023-07-01")
    days = days[(days.day_of_week < 6) | (days > "2023-06-10")]
    assert coming(history_of(one_series(days))[0], 1) == [pd.Timestamp("2023-07-02")]


@pytest.mark.parametrize("frequency", ["30min", "h", "2h", "24h", "D"])
@pytest.mark.parametrize("end", ["2023-10-28 20:00", "2023-11-09"])
@pytest.mark.parametrize("as_text", [False, True])
def test_steps_run_through_a_clock_change(frequency, end, as_text):
    past = pd.date_range("2023-03-20", end, freq=frequency, tz="Europe/Berlin")
    times = pd.date_range("2023-03-20", periods=len(past) + 7, freq=frequency, tz="Europe/Berlin")
    history, warnings = history_of(one_series(past.astype(str) if as_text else past))
    assert list(map(str, coming(history, 7))) == list(map(str, times[-7:]))
    assert not np.isnan(history.values).any()
    assert not warnings


def test_without_a_zone_the_hour_that_comes_twice_is_one_step():
    times = pd.date_range("2023-03-01", "2023-11-09", freq="h", tz="Europe/Berlin").tz_localize(
        None
    )
    history, warnings = history_of(one_series(times[:-1]))
    assert coming(history, 1) == [times[-1]]
    assert (np.isnan(history.values).sum(), warnings) == (1, [])


def test_the_time_may_be_in_the_index():
    table = one_series(MONTHS("2020-01", 30)).assign(shop="a")
    for indexed in (table.set_index("day"), table.set_index(["shop", "day"])):
        assert coming(history_of(indexed, series=["shop"])[0], 1) == [pd.Timestamp("2022-07-01")]


def joined(*parts):
    return one_series(parts[0].append(list(parts[1:])))


def in_two_columns():
    months = MONTHS("2020-01", 36)
    return one_series(months).assign(day=months.month, year=months.year)


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (
            joined(MONTHS("2020-01", 30), MONTHS("2022-06", 1).shift(13, "D")),
            {},
            "by the month, but",
        ),
        (
            joined(each_day("2022-01-03", 20), WEEKS("2022-05-23", 9)),
            {},
            "the rows go by the week",
        ),
        (joined(WEEKS("2020", 99), WEEKS("2022", 4).shift(3, "D")), {}, "2022-01-06 is not on"),
        (one_series(numbers("%y%m")(MONTHS("2018-01", 40))), {}, "jumps from 1812 to 1901"),
        (
            one_series(pd.date_range("2020-09-04", periods=40, freq="7D").strftime("%Y-%V")),
            {},
            "no week",
        ),
        (
            one_series(pd.date_range("2023-03", "2023-05", freq="2h", tz="CET").tz_localize(None)),
            {},
            "00:00 is followed by 2023-03-26 03:00|2023-03-26 is followed by 2023-03-26 03:00",
        ),
        (
            joined(MONTHS("2020", 48), QUARTERS("2024", 4)),
            {},
            "2024-01-01 on, the rows go by the q",
        ),
        (joined(each_day("2023", 20), WEEKS("2024-05", 1)), {}, "jumps from 2023-05-20 to 2024-05"),
        (
            joined(each_day("2023", 9), WEEKS("2023-04", 1), each_day("2023-03-06", 1)),
            {},
            "jumps from 2023-03-12 to 2023-04-03",
        ),
        (
            pd.concat(
                [
                    one_series(WEEKS("2020", 50).shift(days, "D")).assign(shop=days)
                    for days in (0, 6)
                ]
            ),
            {"series": ["shop"]},
            "is not on such a step",
        ),
        (
            pd.concat(
                [one_series(WEEKS("2020", 50)).assign(shop=[name] + [None] * 49) for name in "ab"]
            ),
            {"series": ["shop"]},
            "'shop' is blank, as merged cells",
        ),
        (in_two_columns(), {}, "two parts of one time"),
        (in_two_columns(), {"series": ["year"]}, "two parts of one time"),
        (in_two_columns(), {"time": "year"}, "two parts of one time"),
    ],
)
def test_a_refusal_names_the_cause(table, options, cause):
    with pytest.raises(InputError, match=cause):
        history_of(table, **options)


@pytest.mark.parametrize(
    ("trained", "given_later", "cause"),
    [
        ("D", "W-MON", "go by the week"),
        ("D", "MS", "go by the month"),
        ("MS", "QS", "go by the quarter"),
        ("MS", "D", "goes by the month, but"),
        ("W-MON", "W-THU", "goes by the week"),
        ("W-MON", "W-SUN", "goes by the week"),
        ("B", "D", "goes by the working day"),
    ],
)
def test_a_model_refuses_rows_of_another_step(trained, given_later, cause):
    history, _ = history_of(one_series(by_pandas(trained)("2020-01", 60)))
    with pytest.raises(InputError, match=cause):
        conform_history(one_series(by_pandas(given_later)("2024-01", 60)), history.layout, AHEAD)
