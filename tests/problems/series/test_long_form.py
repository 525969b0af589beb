"""A column for each month, and a time in several columns, are read as the long table is."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from tests.support.series import history_of
from trialbook.cli.main import run
from trialbook.errors import InputError
from trialbook.problems.series.history import Layout
from trialbook.problems.series.reading import conform_history

MONTHS = pd.date_range("1998-01", periods=30, freq="MS")
HEADERS = MONTHS.strftime("%Y-%m")
SALES = np.random.default_rng(0).integers(5, 9, (3, 30)).astype(float)
AS_IT_IS = {"time": None, "target": None}


def wide(headers=HEADERS):
    table = pd.DataFrame(SALES, columns=headers)
    table.insert(0, "part", ["007", "12", "31"])
    return table


def saved(layout):
    return Layout.from_dict(json.loads(json.dumps(asdict(layout))))


def next_row(history):
    return history.table(np.array([0]), np.array([history.length]), {}).iloc[0].to_dict()


@pytest.mark.parametrize(
    ("headers", "following"),
    [
        (HEADERS, {"month": pd.Timestamp("2000-07")}),
        (MONTHS.strftime("%b-%y"), {"month": pd.Timestamp("2000-07")}),
        (MONTHS.strftime("%b %Y"), {"month": pd.Timestamp("2000-07")}),
        (MONTHS.strftime("%Y%m"), {"month": 200007}),
        (pd.period_range("2017Q1", periods=30, freq="Q"), {"quarter": "2024Q3"}),
        ([f"2024-W{week:02}" for week in range(1, 31)], {"week": "2024-W31"}),
        (pd.date_range("2024-01-01", periods=30), {"day": pd.Timestamp("2024-01-31")}),
        (range(1990, 2020), {"year": 2020}),
        (MONTHS.strftime("%-m/%-d/%y"), {"month": pd.Timestamp("2000-07")}),
        (MONTHS.strftime("Sum of %b-%y"), {"month": pd.Timestamp("2000-07")}),
        (MONTHS.strftime("%Y%m%d"), {"month": 20000701}),
        (pd.date_range("2023-10-02", periods=30, freq="7D").strftime("%G%V"), {"week": 202418}),
        (range(45292, 45292 + 210, 7), {"week": 45502}),
        ([f"d_{day}" for day in range(1, 31)], {"step": 31}),
    ],
)
def test_headers_are_read_as_times_in_any_order(headers, following, tmp_path):
    table = wide(headers)
    table.iloc[:, [0, *range(30, 0, -1)]].to_csv(tmp_path / "wide.csv", index=False)
    history, warnings = history_of(tmp_path / "wide.csv", **AS_IT_IS)
    np.testing.assert_array_equal(history.values, SALES)
    assert next_row(history) == following | {"part": "007"}
    assert {notice.code for notice in warnings} <= {"ambiguous_date"}
    np.testing.assert_array_equal(conform_history(table, saved(history.layout), 7)[0].values, SALES)


def test_dates_as_headers_in_a_workbook_and_in_a_pivot_table(tmp_path):
    wide(MONTHS).to_excel(tmp_path / "wide.xlsx", index=False)
    for source in (tmp_path / "wide.xlsx", wide(MONTHS).set_index("part")):
        history, _ = history_of(source, **AS_IT_IS)
        np.testing.assert_array_equal(history.values, SALES)
        assert next_row(history) == {"month": pd.Timestamp("2000-07"), "part": "007"}


def test_totals_are_left_out_and_blanks_stay_unknown():
    table = wide().assign(part=["a", "a", "b"], **{"1998": SALES[:, :12].sum(1), "2000-07": None})
    table.insert(1, "shop", ["north", "south", "north"])
    table.insert(2, "group", ["x", "x", "y"])
    table.insert(0, "Total", SALES.sum(1))
    table.loc[0, "1998-02"] = np.nan
    total = table.select_dtypes("number").sum().to_frame().T.assign(part="Total")
    history, _ = history_of(pd.concat([total, table])[table.columns], **AS_IT_IS)
    assert history.series_names == ["a / north", "a / south", "b / north"]
    assert [column.name for column in history.layout.columns[4:]] == ["group"]
    assert np.argwhere(history.values != SALES).tolist() == [[0, 1]]
    assert np.isnan(history.values[0, 1])


@pytest.mark.parametrize(
    "totals", [{"All": [0, 1, 2]}, {"x Total": [0, 1], "y Total": [2], "Grand Total": [0, 1, 2]}]
)
def test_a_total_is_told_by_its_numbers(totals):
    table = pd.DataFrame(100 * SALES, ["a", "b", "c"], HEADERS)
    for name, rows in totals.items():
        table.loc[name] = table.iloc[rows].sum()
    history, _ = history_of(table.map("{:,.0f}".format).reset_index(), **AS_IT_IS)
    np.testing.assert_array_equal(history.values, 100 * SALES)


def test_a_product_may_be_called_total_and_a_stock_is_no_name():
    table = wide().assign(part=["Colgate Total", "b", "c"])
    table.insert(1, "stock", [5, 90, 33])
    assert history_of(table, **AS_IT_IS)[0].series_names == ["Colgate Total", "b", "c"]


@pytest.mark.parametrize(("factor", "every"), [(1, None), (2.5, "month")])
def test_the_blanks_of_a_pivot_table_are_zeros(factor, every):
    counts = factor * np.where(np.arange(30), SALES - 5, 1)
    table = pd.DataFrame(counts, ["a", "b", "c"], HEADERS).replace(0, np.nan).reset_index()
    history, _ = history_of(table, every=every, **AS_IT_IS)
    np.testing.assert_array_equal(history.values, counts)
    np.testing.assert_array_equal(conform_history(table, history.layout, 7)[0].values, counts)


def test_a_row_for_each_year_with_the_months_names():
    values = np.pad(SALES, [(0, 0), (0, 6)], constant_values=np.nan).reshape(9, 12)
    table = pd.DataFrame(values, columns=MONTHS[:12].strftime("%b"))
    table = table.assign(Year=[1998, 1999, 2000] * 3, part=list("aaabbbccc"))
    history, _ = history_of(table, **AS_IT_IS)
    assert next_row(history) == {"Year": 2000, "month": "Jul", "part": "a"}
    again, _ = history_of(table, time=["Year", "month"], target="value", series=["part"])
    later, _ = conform_history(table, saved(history.layout), 7)
    for each in (history, again, later):
        np.testing.assert_array_equal(each.values, SALES)


def test_a_model_takes_more_months_and_the_long_form():
    history, _ = history_of(wide().iloc[:, :-3], time="when", target="sold", series=["part"])
    long = wide().melt("part", var_name="when", value_name="sold")
    for later in (wide(), long):
        np.testing.assert_array_equal(conform_history(later, history.layout, 7)[0].values, SALES)
    with pytest.raises(InputError, match="row 2: 'lots'"):
        conform_history(wide().assign(**{"2000-07": [1, "lots", 3]}), history.layout, 7)


@pytest.mark.parametrize(
    ("frequency", "formats"),
    [
        ("MS", {"Month": "%-m", "YEAR": "%Y"}),
        ("MS", {"a": "%B", "b": "%Y"}),
        ("MS", {"yr": "%y", "mo": "%m"}),
        ("W-MON", {"year": "%G", "week": "%-V"}),
        ("W-MON", {"y": "%G", "w": "W%V"}),
        ("D", {"d": "%-d", "m": "%-m", "y": "%Y"}),
        ("h", {"year": "%Y", "month": "%-m", "day": "%-d", "hour": "%-H"}),
        ("h", {"hour": "%-H", "date": "%d.%m.%Y"}),
        ("30min", {"date": "%Y-%m-%d", "time": "%H:%M"}),
        ("h", {"date": "%Y-%m-%d", "time": "%-I:%M %p"}),
    ],
)
def test_the_forecast_has_the_tables_own_time_columns(frequency, formats):
    times = pd.date_range(end="2021-01-04", periods=130, freq=frequency)
    table = pd.DataFrame({name: times.strftime(text) for name, text in formats.items()})
    table["units"] = np.arange(130) % 5 + 20
    history, _ = history_of(table[:120].sample(frac=1, random_state=0), time=list(formats))
    later, _ = conform_history(table[:120], saved(history.layout), 7)
    assert later.values[0].tolist() == table["units"][:120].tolist()
    expected = table[120:].drop(columns="units").reset_index(drop=True)
    if "date" in formats:
        expected["date"] = times[120:].normalize()
    coming = later.table(np.zeros(10, int), np.arange(120, 130), {})
    assert coming.to_dict("list") == expected.to_dict("list")


def test_numbers_come_back_as_numbers_and_hours_may_end_at_24():
    quarters = pd.DataFrame({"year": np.arange(2015, 2020).repeat(4), "quarter": [1, 2, 3, 4] * 5})
    history, _ = history_of(quarters.assign(units=1), time="year quarter")
    assert next_row(history) == {"year": 2020, "quarter": 1}
    days = pd.date_range("2024-01-01", periods=9).repeat(24)
    hours = pd.DataFrame({"date": days, "hour": [*range(1, 25)] * 9, "units": 1})
    history, _ = history_of(hours[:-1], time=["date", "hour"])
    assert next_row(history) == {"date": pd.Timestamp("2024-01-09"), "hour": 24}
    history, _ = history_of(hours, time=["date", "hour"], every="day")
    assert history.values.tolist() == [[24] * 9]
    assert next_row(history) == {"date": pd.Timestamp("2024-01-10")}


BY_MONTH = pd.DataFrame({"year": MONTHS.year, "month": MONTHS.month, "day": 30, "units": 1})


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (BY_MONTH, {"time": ["month", "day"]}, "cannot make one time"),
        (BY_MONTH, {"time": ["year", "month", "day"]}, "no date 1998-02-30"),
        (BY_MONTH.replace({"month": {5: 15}}), {"time": ["year", "month"]}, "'15' in rows 5"),
        (BY_MONTH, {"time": ["year", "month"], "series": ["year"]}, "both --time and --series"),
        (BY_MONTH, {"time": "month"}, "--time year month"),
        (BY_MONTH, {"time": None}, "needs --time"),
        (wide().iloc[:, :4].set_axis(["part", "Jan", "Feb", "Mar"], axis=1), {}, "no years"),
        (
            BY_MONTH.assign(sales_2021=1, sales_2022=1, sales_2023=1),
            {"time": "dat"},
            "not a column",
        ),
        (wide(), {"target": "part"}, "only names their values"),
        (wide().assign(part="a"), {}, "more than once"),
    ],
)
def test_a_refusal_names_the_cause(table, options, cause):
    with pytest.raises(InputError, match=cause):
        history_of(table, **options)


def test_only_a_forecast_takes_several_time_columns():
    with pytest.raises(InputError, match="several columns only in a forecast"):
        run(["compare", "sales.csv", "--time", "year", "month"])


@pytest.mark.parametrize("command", ["compare", "forecast"])
def test_the_table_may_follow_the_time(command, monkeypatch):
    def called(table, time):
        raise InputError(f"{table} by {np.ravel(time)[0]}")

    monkeypatch.setattr(f"trialbook.{command}", called)
    with pytest.raises(InputError, match=r"sales\.csv by date"):
        run([command, "--time", "date", "sales.csv"])


def fiscal_years(months=30):
    """The year runs from April to March, and the units count the months."""
    days = pd.date_range("2019-04", periods=months, freq="MS")
    years = [f"FY{day.year % 100 + (day.month >= 4)}" for day in days]
    return pd.DataFrame({"FY": years, "Month": days.strftime("%b"), "units": np.arange(months)})


@pytest.mark.parametrize(
    ("months", "order", "following"),
    [(36, 1, ("FY23", "Apr")), (33, 1, ("FY22", "Jan")), (30, -1, ("FY22", "Oct"))],
)
def test_a_fiscal_years_months_follow_the_rows_order(months, order, following):
    table = fiscal_years(months)
    history, _ = history_of(table[::order], time=["FY", "Month"])
    np.testing.assert_array_equal(history.values[0], np.arange(months))
    assert tuple(next_row(history).values()) == following
    later, _ = conform_history(table.sample(frac=1, random_state=0), saved(history.layout), 7)
    np.testing.assert_array_equal(later.values, history.values)


def test_a_fiscal_years_months_follow_the_columns_order():
    table = fiscal_years(36)
    sheet = table.pivot_table("units", "FY", "Month", sort=False).reset_index()
    history, _ = history_of(sheet, **AS_IT_IS)
    np.testing.assert_array_equal(history.values[0], np.arange(36))


def test_a_fiscal_year_in_no_order_is_refused():
    with pytest.raises(InputError, match="in which month it begins"):
        history_of(fiscal_years().sort_values("Month"), time=["FY", "Month"])


def test_a_series_that_starts_late_makes_no_fiscal_year():
    days = pd.date_range("2020-01", periods=18, freq="MS")
    early = pd.DataFrame({"year": days.year, "month": days.month, "units": np.arange(18)})
    table = pd.concat([early[8:].assign(shop="a"), early.assign(shop="b")])
    history, _ = history_of(table, time=["year", "month"], series=["shop"])
    np.testing.assert_array_equal(history.values[1], np.arange(18))


def test_months_to_come_that_are_filled_with_zeros_are_no_history():
    table = wide().assign(**{f"2000-{month:02}": 0.0 for month in range(7, 13)})
    history, warnings = history_of(table, **AS_IT_IS)
    np.testing.assert_array_equal(history.values, SALES)
    assert [notice.code for notice in warnings] == ["zeros_to_come"]
    of_one_part, _ = history_of(table[:1], **AS_IT_IS)
    assert of_one_part.length == 36
