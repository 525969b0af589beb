import io
import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.support.new_rows import conformed_frame, rows_for
from trialbook.data.conform import conform
from trialbook.data.table import Column
from trialbook.errors import InputError
from trialbook.tasks.registry import load_table

TEXT = "cost;share;day;job;y\n" + "1.234,5;12%;13/02/2024; Private;a\n2,5;?;01/02/2024;7;b\n" * 2
NUMBER, CATEGORY, DATE = Column("x", "number"), Column("x", "category"), Column("x", "date")


def conformed(cells, column):
    return conformed_frame(pd.DataFrame({"x": cells}), [column])["x"].tolist()


def test_raw_rows_give_the_training_frame(load):
    table = load(TEXT)
    columns = [replace(c, spelling=json.loads(json.dumps(c.spelling))) for c in table.columns]
    for reading in ({"dtype": str, "keep_default_na": False}, {}, {"dtype": "category"}):
        raw = pd.read_csv(io.StringIO(TEXT), sep=";", **reading).iloc[:, ::-1]
        pd.testing.assert_frame_equal(
            conformed_frame(raw.set_axis([7, 7, 1, 0]), columns), table.frame
        )


def test_one_row_is_read_by_the_saved_spelling(load):
    row = pd.DataFrame([{"Cost ": "1.234", "share": 12, "day": "01/02/2024", "job": 7.0}])
    expected = [1234, 12, pd.Timestamp("2024-02-01"), "7"]
    assert conformed_frame(row, load(TEXT).columns).iloc[0].tolist() == expected


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("dtype", [object, float, "str", "category", "Int64", "boolean", "M8[ns]"])
def test_an_empty_column_of_any_type(dtype, rows):
    frame = pd.DataFrame({"x": pd.Series([None] * rows, dtype=dtype)})
    for column, kind in ((NUMBER, "float64"), (CATEGORY, "category"), (DATE, "datetime64[us]")):
        typed = conformed_frame(frame, [column])["x"]
        assert (typed.dtype.name, typed.isna().sum()) == (kind, rows)


def test_typed_cells():
    np.testing.assert_equal(
        conformed([1, True, "2.5", None, np.inf], NUMBER), [1, 1, 2.5, np.nan, np.nan]
    )
    assert conformed([7, 7.5, "München ", False], CATEGORY) == ["7", "7.5", "München", "False"]
    day = pd.Timestamp("2024-01-31")
    assert conformed([day.date(), "2024-01-31T00:00:00.000", 1706659200000], DATE) == [day] * 3


def test_numbered_columns_stand_for_those_of_a_headerless_file():
    frame = pd.DataFrame([[1, 2, 3]])
    assert conformed_frame(frame, [Column("column_2", "number")])["column_2"].tolist() == [2]


def test_a_missing_or_repeated_feature_is_named():
    with pytest.raises(InputError, match="lack 'x'"):
        conformed_frame(pd.DataFrame({"z": [1]}), [NUMBER])
    with pytest.raises(InputError, match="2 columns are named 'x'"):
        conformed_frame(pd.DataFrame([[1, 2]], columns=["x", "x"]), [NUMBER])


@pytest.mark.parametrize(
    ("column", "cells", "message"),
    [
        (NUMBER, ["1", "tall"], "'tall' is not a number"),
        (DATE, ["2024-01-01", "soon"], "'soon' is not a date"),
        (DATE, ["2024-01-01", "01/02/2024"], "'01/02/2024' .*--date-order"),
        (
            Column("x", "date", spelling={"order": "dmy"}),
            ["1/2/2024", "1/13/2024"],
            ".*--date-order",
        ),
        (Column("x", "number", spelling={"decimal": ","}), ["1", "1.234"], "'1.234' .*--decimal"),
    ],
)
def test_an_unreadable_cell_is_named(column, cells, message):
    with pytest.raises(InputError, match=f"Column 'x', row 2: {message}"):
        conformed(cells, column)


def test_plain_numbers_for_a_model_trained_on_decimal_commas():
    column = Column("x", "number", spelling={"decimal": ",", "thousands": True})
    assert conformed(["1.234", "0.5"], column) == [1.234, 0.5]


def test_a_word_that_was_missing_in_training_is_missing_again(load_column):
    column = load_column([*map(str, range(30)), "unknown"]).columns[0]
    np.testing.assert_equal(conformed(["unknown", "3"], column), [np.nan, 3])


def test_it_needs_no_other_library():
    script = (
        "import sys, pandas, pyarrow; before = set(sys.modules); import trialbook.data.conform; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert set(result.stdout.split()) - sys.stdlib_module_names - {"pyarrow"} == {"trialbook"}


def test_iris_can_be_named_as_the_rows_to_predict():
    table = load_table()
    rows = rows_for(table, "iris")
    pd.testing.assert_frame_equal(conformed_frame(rows, table.columns), table.frame)


def test_rows_are_read_alike_without_arrow(monkeypatch):
    cells = {
        "price": [f"{at * 1000.5:,}" for at in range(300)],
        "sold": [f"2024-01-{at % 28 + 1:02}T08:00:00Z" for at in range(300)],
        "town": [["Köln", " Oslo", "NA"][at % 3] for at in range(300)],
    }
    columns = [Column("price", "number"), Column("sold", "date"), Column("town", "category")]
    expected = conform(pd.DataFrame(cells), columns)[0].to_frame()
    for module in ("cells", "dates", "numerals"):
        monkeypatch.setattr(f"trialbook.io.{module}.has_arrow", lambda: False)
    pd.testing.assert_frame_equal(conform(pd.DataFrame(cells), columns)[0].to_frame(), expected)


def test_a_request_may_have_points_between_the_thousands_of_whole_numbers():
    def read(*texts, usual=(800, 1400)):
        rows, _ = conform(pd.DataFrame({"x": texts}), [whole], {"x": usual})
        return rows["x"].tolist()

    whole = Column("x", "number", spelling={"whole": True})
    assert read("950", "1.120") == [950, 1120]
    assert read("2", "2.333", usual=(0, 5)) == [2, 2.333]
    assert read("2", "2.500", usual=(0, 5)) == [2, 2.5]
    with pytest.raises(InputError, match=r"'1\.125' can be read two ways"):
        read("1.125")
