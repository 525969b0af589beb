import datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialbook.errors import InputError
from trialbook.io.dates import is_date, read_date


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31", "2024/1/31", "2024.01.31", "31/01/2024", "1/31/2024", "31.01.24"),
        *("31-01-2024", "31 Jan 2024", "31-JAN-24", "31JAN2024", "January 31st, 2024"),
        *("Wed, 31 Jan 2024", "31. Januar 2024", "31 de enero de 2024", "2024年1月31日"),
        *("2024-01-31T00:00:00Z", "2024-01-31 09:00:00.000+09:00", "1/31/2024 12:00 AM"),
        "2024-01-30 19:00:00 -0500",
    ],
)
def test_spellings(text, load_column):
    table = load_column([text, "NA"])
    assert table.columns[0].kind == "date"
    assert table.frame["x"].dtype == "datetime64[us]"
    assert table.frame["x"][:2].tolist() == [pd.Timestamp("2024-01-31"), pd.NaT]


@pytest.mark.parametrize(
    "text", ["1.2.3", "10-14", "May", "2024", "12:30:00", "31/02/2024", "10 red 20", "555-12-3456"]
)
def test_what_is_no_date(text):
    assert not is_date(text)


def test_one_date_settles_the_order_for_its_column(load_column):
    table = load_column(["01/02/2024", "13/02/2024"])
    assert table.frame["x"][0] == pd.Timestamp("2024-02-01")
    assert (table.columns[0].spelling, table.warnings) == ({"order": "dmy"}, ())


@pytest.mark.parametrize(
    "cells", [["01/02/2024", "03/04/2024"], ["01/02/2024", "13/02/2024", "02/13/2024"]]
)
def test_an_unsettled_order_needs_the_flag(cells, load_column):
    with pytest.raises(InputError, match="--date-order"):
        load_column(cells)
    assert load_column(cells, date_order="mdy").frame["x"][0] == pd.Timestamp("2024-01-02")
    assert load_column(cells, drop=["x"]).warnings == ()


@pytest.mark.parametrize(
    "cells", [["01.02.2024", "03.04.2024"], ["2/1/2024", "3/1/2024", "4/1/2024"]]
)
def test_a_far_likelier_order_is_taken_with_a_warning(cells, load_column):
    table = load_column(cells)
    assert table.frame["x"][0] == pd.Timestamp("2024-02-01")
    assert [w.code for w in table.warnings] == ["ambiguous_date"]


@given(st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2100, 1, 1)))
def test_formatted_moments_come_back(moment):
    assert read_date(moment.strftime("%d/%m/%Y %H:%M:%S.%f"))[0] == moment
    assert read_date(moment.strftime("%m-%d-%Y %I:%M:%S.%f %p"))[1] == moment
