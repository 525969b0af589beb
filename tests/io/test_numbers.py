import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trialbook.io.numerals import is_number, read_numerals


def first(table, count):
    return table.frame["x"].to_numpy()[:count]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "+2.", "-.5", "1E3"], [1, 2, -0.5, 1000]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "0,5"], [1234.5, 1234, 0.5]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1\xa0234,5", "12 000"], [1234.5, 12000]),
        (["1'234.5", "2’000"], [1234.5, 2000]),
        (["12%", "7.5 %"], [0.12, 0.075]),
        (["$1,200.50", "-$3", "$-4", "($5.00)", "$ (6)"], [1200.5, -3, -4, -5, -6]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["−1.5", "2.50-", "１２．５", "١٢"], [-1.5, -2.5, 12.5, 12]),
        (["01", "12"], [1, 12]),
    ],
)
def test_spellings(cells, values, load_column):
    table = load_column(cells)
    assert first(table, len(cells)).tolist() == values
    assert table.warnings == ()


@pytest.mark.parametrize(
    "text",
    ["1.2.3", "1,23,4", "1_000", "0x1F", "5more", "3+", "2-", "1-2", "(1", ".", "$", "e5", "1 2"],
)
def test_what_is_no_number(text):
    assert not is_number(text)


@pytest.mark.parametrize(
    "gap", ["", " ", "?", "NA", "n/a", "NaN", "NULL", "None", "-", ".", "#REF!"]
)
def test_missing_numbers(gap, load_column):
    table = load_column(["1.5", gap, "2"])
    np.testing.assert_equal(first(table, 3), [1.5, np.nan, 2])
    assert (table.columns[0].missing, table.warnings) == (4, ())


@pytest.mark.parametrize(
    ("cell", "separator", "value", "other"),
    [("1,234", "\t", 1234, ","), ("1,234", ";", 1.234, "."), ("1.234", ";", 1.234, ",")],
)
def test_ambiguous_numbers_name_the_flag(cell, separator, value, other, load_column):
    table = load_column([cell, "5"], separator)
    assert first(table, 1) == value
    assert [w.code for w in table.warnings] == ["ambiguous_number"]
    assert f"--decimal '{other}'" in table.warnings[0].message
    settled = load_column([cell, "5"], separator, decimal=other)
    assert (first(settled, 1), settled.warnings) == ({1234: 1.234, 1.234: 1234}[value], ())


def test_a_spreadsheets_round_thousands_are_no_decimals(load_column):
    assert first(load_column(["1.250", "750"], ";"), 1) == 1250
    assert first(load_column(["1.250", "2.750"], ";"), 1) == 1.25


def test_a_neighbour_shows_the_decimal_mark(load):
    table = load("a;b;c;y\n" + "1.234;0,5;1,234;p\n2.000;1,25;2,000;q\n" * 2)
    assert table.frame.iloc[0].tolist() == [1234, 0.5, 1.234]
    assert [(w.code, w.column) for w in table.warnings] == [("ambiguous_number", "a")]


def test_a_numeric_target_shows_the_decimal_mark(load):
    table = load(
        "km;price\n12.500;9.999,50\n" + "".join(f"950;21.{n},25\n" for n in range(100, 160))
    )
    assert (table.frame["km"][:2].tolist(), table.labels[0]) == ([12_500, 950], 9999.5)


@pytest.mark.parametrize("cells", [["1.5", "2,5"], ["$1.5", "€2.5"], ["1.5%", "2.5"]])
def test_mixed_spellings_are_reported(cells, load_column):
    table = load_column(cells)
    assert first(table, 2).tolist() == [1.5, 2.5]
    assert [w.code for w in table.warnings] == ["mixed_spelling"]


def test_infinity_is_missing(load_column):
    table = load_column(["1", "inf", "-Infinity", "1e999", "2"])
    assert (table.columns[0].missing, table.warnings[0].code) == (12, "infinite_values")


@given(
    st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=5),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_grouped_numbers_come_back(numbers, marks):
    texts = [f"{number:,.2f}".translate(str.maketrans(",.", marks)) for number in numbers]
    assert read_numerals(texts).under(marks[1]).tolist() == [round(number, 2) for number in numbers]
