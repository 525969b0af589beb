"""Periods of pandas, and months as a spreadsheet shows them, are dates at their start."""

import pandas as pd
import pytest

from trialbook.data.conform import conform
from trialbook.data.table import Column
from trialbook.tasks.registry import load_table


def read(cells):
    table = load_table(pd.DataFrame({"when": cells, "y": range(len(cells))}), task="regression")
    return table.columns[0], table.frame["when"]


@pytest.mark.parametrize("frequency", ["W", "M", "Q", "Q-MAR", "Y"])
def test_periods_are_dates_and_later_ones_may_come_as_text(frequency):
    periods = pd.Series(pd.period_range("2019-01-01", periods=30, freq=frequency))
    column, values = read(periods)
    starts = periods.dt.start_time.tolist()
    assert values.tolist() == starts
    for cells in (periods, periods.astype(object), periods.astype(str)):
        assert conform(cells.to_frame("when"), [column])[0].to_frame()["when"].tolist() == starts


def test_a_model_that_took_periods_for_categories_still_does():
    rows = pd.DataFrame({"when": pd.period_range("2019-01", periods=2, freq="M")})
    assert conform(rows, [Column("when", "category")])[0]["when"].names == ["2019-01", "2019-02"]


@pytest.mark.parametrize(("first", "count"), [("2021-01", 4), ("1960-01", 700)])
@pytest.mark.parametrize("spelling", ["%b-%y", "%y-%b"])
def test_named_months_are_dates_even_in_a_single_later_row(first, count, spelling):
    months = pd.date_range(first, periods=count + 1, freq="MS")
    column, values = read(months[:-1].strftime(spelling).repeat(5))
    assert values[::5].tolist() == months[:-1].tolist()
    later, _ = conform(pd.DataFrame({"when": months[-1:].strftime(spelling)}), [column])
    assert later["when"][0] == months[-1]


@pytest.mark.parametrize("frequency", ["D", "W", "SMS"])
def test_days_with_no_year_are_no_months(frequency):
    days = pd.date_range("2021-01-01", "2021-12-31", freq=frequency)
    assert read(days.strftime("%b-%d").repeat(5))[0].kind == "category"
