"""Percentages, accounting's zeros, clocks and units: in training, and in each later row alone."""

import datetime

import numpy as np
import pandas as pd
import pytest

from trialbook.data.conform import conform
from trialbook.errors import InputError
from trialbook.tasks.registry import load_table

MILES = list(range(1500, 30_000, 1500))


def table_of(cells):
    return load_table(pd.DataFrame({"x": cells * 2, "y": ["a", "b"] * len(cells)}))


def later(table, *cells):
    known = table.frame["x"]
    ranges = {"x": (known.min(), known.max())}
    return conform(pd.DataFrame({"x": cells}), table.features, ranges)[0]["x"].tolist()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["12.3%", "-7%", "(0.5%)", "150 %"], [0.123, -0.07, -0.005, 1.5]),
        (["12,3 %", "1,1‰"], [0.123, 0.0011]),
        ([" $-   ", " $   1,200.50 ", "$ (3.00)"], [0, 1200.5, -3]),
        (["- €", "12,50 €"], [0, 12.5]),
        ([" -   ", " 1,200.50 ", " 7.00 "], [0, 1200.5, 7]),
        (["08:30", "23:59:30", "0:05"], [30_600, 86_370, 300]),
        (["12:15 AM", "1:00 pm"], [900, 46_800]),
        (["1:12:43", "59:43", "48:02.5"], [4363, 3583, 2882.5]),
        ([datetime.time(8, 30), datetime.time(0, 0, 1)], [30_600, 1]),
        ([f"{miles:,} km" for miles in MILES], MILES),
        ([f"{miles}m²" for miles in MILES], MILES),
        (["1 year", *(f"{age} Years" for age in range(2, 20))], list(range(1, 20))),
    ],
)
def test_a_cell_is_the_same_number_in_training_and_alone(cells, numbers):
    table = table_of(cells)
    assert table.frame["x"].tolist() == numbers * 2
    assert [later(table, cell)[0] for cell in cells] == numbers


@pytest.mark.parametrize(
    "cells",
    [
        [f"{row}A" for row in range(1, 30)],
        ["36 months", "60 months"],
        [f"{size} {unit}" for size in range(1, 15) for unit in ("kg", "g")],
        ["900", *(f"{size}k" for size in range(1, 30))],
    ],
    ids=["seats", "terms", "two units", "a multiplier"],
)
def test_what_is_no_measurement_stays_a_category(cells):
    assert table_of(cells).columns[0].kind == "category"


def test_returns_with_the_minus_last_are_negative_however_small():
    table = table_of([*map(str, range(1, 20)), "12-", "3-"])
    assert table.frame["x"].tolist()[19:21] == [-12, -3]
    assert later(table, "2-") == [-2]
    assert not table.warnings


def test_later_returns_are_known_by_their_own_column_where_training_had_none():
    table = table_of([*map(str, range(1, 20))])
    assert later(table, "3-", *map(str, range(1, 20)))[0] == -3
    with pytest.raises(InputError, match="'3-' is not a number"):
        later(table, "3-", "3")


@pytest.mark.parametrize("signs", [("", "-"), ("+", "", "-")])
@pytest.mark.parametrize("highest", [6, 10])
def test_grades_are_no_returns(signs, highest):
    grades = [f"{grade}{sign}" for grade in range(1, highest + 1) for sign in signs]
    assert table_of(grades).columns[0].kind == "category"


def test_another_unit_is_refused():
    with pytest.raises(InputError, match="'5 miles' is not a number"):
        later(table_of([f"{miles} km" for miles in MILES]), "5 miles")


def test_a_stray_cell_of_another_unit_is_missing_and_reported():
    table = table_of([*(f"{miles} km" for miles in MILES), "5 miles"])
    assert table.columns[0].missing == 2
    assert "unreadable_cells" in [warning.code for warning in table.warnings]


def test_a_sheets_fractions_and_its_csvs_percentages_are_one_table():
    rates = [0.123, 0.07, 1.05, 0.291]
    written = [f"{rate:.1%}" for rate in rates]
    assert table_of(rates).digest == table_of(written).digest
    assert later(table_of(rates), *written) == later(table_of(written), *rates) == rates


def test_beside_percentage_points_the_sign_is_only_a_label():
    assert later(table_of([12.5, 40, 7]), "12%") == [12]


def test_points_for_a_model_of_percentages_are_refused():
    with pytest.raises(InputError, match=r"Write 12% with its sign, or as 0\.12"):
        later(table_of(["12%", "30%", "4%"]), 12)


def test_a_dash_is_a_gap_where_zero_is_written_out():
    assert np.isnan(table_of([" -   ", "0", "12", "7"]).frame["x"][0])


def test_a_target_may_have_a_unit():
    rows = pd.DataFrame({"x": np.arange(40) / 3, "y": [f"{mass / 4} kg" for mass in range(40)]})
    assert load_table(rows.sample(frac=1, random_state=0)).labels.sum() == 195
