"""Files that a reader could get wrong without a word, and the flags that overrule its guesses."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

import trialbook
from tests.support.fitting import mixed_table
from trialbook.tasks.registry import load_table


def warned(table):
    return {warning.code: warning.message for warning in table.warnings}


def workbook(path, rows, formats=None):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cell, form in (formats or {}).items():
        book.active[cell].number_format = form
    book.save(path)
    return load_table(path)


FAR = ["9999-12-31", "0001-01-01", "1600-05-05", "2024-01-02"]


def test_far_dates_keep_their_year(load_column, tmp_path):
    dates = np.array(FAR * 4, "M8[us]")
    frame = pa.table({"x": dates, "label": ["a", "b"] * 8})
    pq.write_table(
        frame, tmp_path / "spark.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    for table in (load_column(FAR), load_table(tmp_path / "spark.parquet"), load_table(frame)):
        np.testing.assert_array_equal(table.frame["x"].to_numpy(), dates)


def test_a_huge_duration_is_read(tmp_path):
    rows = [["x", "label"], *([days, "ab"[at % 2]] for at, days in enumerate([0.5, 1, 200_000, 2]))]
    table = workbook(tmp_path / "t.xlsx", rows, {f"A{n}": "[h]:mm" for n in range(2, 6)})
    assert (table.frame["x"] / 86_400).tolist() == [0.5, 1, 200_000, 2]


def test_dates_among_serial_numbers_are_dates(tmp_path):
    cells = [datetime.datetime(2024, 1, 1), 45_293, datetime.datetime(2024, 1, 3), 45_295] * 3
    table = workbook(
        tmp_path / "t.xlsx", [["x", "label"], *([c, "ab"[n % 2]] for n, c in enumerate(cells))]
    )
    assert table.frame["x"].dt.day.tolist() == [1, 2, 3, 4] * 3


def test_formulas_with_no_result_are_reported(tmp_path):
    rows = [["x", "twice", "label"], *([n % 5, f"=2*A{n}", "ab"[n % 2]] for n in range(2, 20))]
    assert "'B2'" in warned(workbook(tmp_path / "t.xlsx", rows))["formulas_without_results"]


def test_a_surveys_second_header_row_is_no_class(load):
    text = "Q1,Q2,Q3\nHow old are you?,Where do you live?,Would you buy it?\n"
    table = load(text + "31,north,yes\n45,south,no\n" * 10)
    assert (table.classes, len(table)) == (("no", "yes"), 20)
    assert "--skip-rows" in warned(table)["skipped_rows"]


def test_questions_above_their_options_are_kept(load):
    text = "Age?,Which pets?,,Buy?\nResponse,Cat,Dog,Response\n"
    table = load(text + "31,Cat,,yes\n45,,Dog,no\n22,Cat,Dog,no\n" * 8)
    assert table.header == ("Age?", "Which pets?: Cat", "Which pets?: Dog", "Buy?")


def test_a_stray_quote_swallows_no_rows(load):
    sizes = ["big"] * 40
    sizes[3], sizes[33] = '"12 inch', 'tall"'
    table = load(
        "size,x,label\n" + "".join(f"{s},{n % 7},{'ab'[n % 2]}\n" for n, s in enumerate(sizes))
    )
    assert len(table) == 40
    assert "stray_quote" in warned(table)


def test_quotes_escaped_by_a_backslash_shift_no_column(load):
    table = load("size,x,label\n" + '"a \\"big, tall\\" one",1,a\nsmall,2,b\n' * 10)
    assert table.frame.iloc[0].tolist() == ['a "big, tall" one', 1]


PEOPLE = "name,age,height,label\n" + "".join(
    f"{name},{20 + n},{1.5 + n / 100},{n % 2}\n" for n, name in enumerate(["Ann", "Bo", "Cy"] * 10)
)


def test_a_last_row_named_max_is_data_unless_it_is_the_maximum(load):
    assert len(load(PEOPLE + "Max,31,1.8,1\n")) == 31
    assert len(load(PEOPLE + "Max,49,1.79,1\n")) == 30
    assert len(load(PEOPLE + "Max,49,1.79,1\n", skip_rows=(0,))) == 31


def test_the_category_none_is_no_blank(load_column):
    values = load_column(["None", "", "gold"]).frame["x"]
    assert (values[0], values.isna().sum()) == ("None", 4)


def test_flags_name_the_header_and_the_rows_to_skip(load):
    table = load("a,b,c,d\n" + PEOPLE, header_row=2, skip_rows=(3, 4))
    assert table.header == ("name", "age", "height", "label")
    assert table.frame["age"].tolist() == list(range(22, 50))


@pytest.mark.parametrize(
    ("cells", "kind", "first"),
    [
        (["117", "118", "5"], "category", "117"),
        (["007", "012", "1"], "number", 7),
        (["20240131", "20240201"], "date", pd.Timestamp("2024-01-31")),
        (["red car", "blue car"], "text", "red car"),
    ],
)
def test_kind_overrules_the_guess(cells, kind, first, load_column):
    table = load_column(cells, kind={"x": kind})
    assert (table.columns[0].kind, table.frame["x"][0]) == (kind, first)


def test_cells_that_cannot_have_the_kind_are_named(load_column):
    table = load_column(["1", "2", "red"], kind={"x": "number"})
    assert "'red'" in " ".join(warned(table).values())


@pytest.mark.parametrize("stray", [999_999.0, -1.7e308])
def test_check_names_extreme_cells(stray):
    rows = mixed_table()
    rows.loc[::60, "noise"] = stray
    (found,) = (w for w in trialbook.check(rows).warnings if w.code == "extreme_values")
    assert found.column == "noise"
