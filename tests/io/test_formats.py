import bz2
import datetime
import gzip
import io
import json
import lzma
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from openpyxl import Workbook

from trialbook.errors import InputError
from trialbook.io.options import ReadOptions
from trialbook.tasks.registry import load_table


def zipped(data, names=("folder/plants.csv", "__MACOSX/._plants.csv")):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return packed.getvalue()


PACKERS = [
    gzip.compress,
    bz2.compress,
    lzma.compress,
    zipped,
    lambda d: pa.compress(d, "zstd", True),
]


@pytest.mark.parametrize("pack", PACKERS)
def test_compression_is_told_by_content(pack, plants, load, is_plants):
    packed = pack(plants.to_csv(index=False).encode())
    is_plants(load(packed))
    with pytest.raises(InputError, match="cannot be read"):
        load(packed[:-30])


def test_an_archive_of_several_files(load):
    with pytest.raises(InputError, match="holds 2 files"):
        load(zipped(b"x,y", ["train.csv", "test.csv"]))


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_as_pandas_writes_it(orient, plants, load, is_plants):
    no_index = {"index": False} if orient == "table" else {}
    is_plants(load(plants.to_json(orient=orient, indent=1, **no_index)))


def test_json_in_other_shapes(plants, load, is_plants):
    is_plants(load(plants.to_json(orient="records", lines=True)))
    is_plants(load(json.dumps(plants.to_dict("list"))))
    is_plants(load(json.dumps({"count": 40, "results": plants.to_dict("records")})))
    is_plants(load(plants.to_json(orient="values")), named=False)


def test_nested_and_uneven_records(load):
    records = [{"at": {"x": 1}, "tags": ["a"], "y": 1}, {"y": 2, "at": {"x": 2.5}}, {"y": None}]
    table = load(json.dumps(records * 2), target="y")
    assert table.frame["at.x"].tolist() == [1, 2.5, 1, 2.5]
    assert (table.classes, table.label_type) == (("1", "2"), "int")


@pytest.mark.parametrize("text", ['[{"x": 1},]', '```json\n[{"x": 1}]\n```', '[{"x": 1}, 2]'])
def test_broken_json(text, load):
    with pytest.raises(InputError, match="not a table in JSON"):
        load(text)


ARFF = """% Weka's comment
@RELATION the weather
@ATTRIBUTE 'wind speed' INTEGER [0, 9]
@attribute grade {1, 2, 3}
@attribute day DATE "yyyy-MM-dd"
@attribute play{'not now',yes}
@inputs a, b
@DATA
1.5,1,2024-01-31,'not now'
?,3,2024-02-01,yes
% between rows
3,2,?,yes
4,2,?,?
"""


def test_arff(load):
    table = load(ARFF)
    assert [column.kind for column in table.columns] == ["number", "category", "date"]
    np.testing.assert_equal(table.frame["wind speed"].to_numpy(), [1.5, np.nan, 3])
    assert table.classes == ("not now", "yes")
    assert [warning.code for warning in table.warnings] == ["unlabelled_rows"]
    with pytest.raises(InputError, match=r"not valid ARFF.*50%.*line 10"):
        load(ARFF.replace("?,3,", "?,50%,"))


def test_parquet(plants, load, is_plants):
    is_plants(load(plants.to_parquet()))
    is_plants(load(plants.set_index("height").to_parquet()))
    with pytest.raises(InputError, match="cannot be read"):
        load(plants.to_parquet()[:-20])


@pytest.mark.parametrize("through_parquet", [False, True])
def test_typed_columns(through_parquet, load):
    frame = pd.DataFrame(
        {
            "nullable": pd.array([1, None, 3, 4], "Int64"),
            "money": [Decimal("1.5"), Decimal("2.5"), None, Decimal(4)],
            "flag": [True, False, True, False],
            "grade": pd.Categorical(["3", "1", "3", "2"]),
            "account": [2**60, 2**60 + 1, 2**60, 2**60],
            "day": [datetime.date(2024, 1, day) for day in (1, 2, 3, 4)],
            "zoned": pd.date_range("2024-01-01", periods=4, tz="Asia/Tokyo"),
            "wait": pd.to_timedelta([1, 2, 3, 4], "min"),
            "y": [1.0, 2.0, 1.0, 2.0],
        },
        index=[9, 9, 2, 1],
    )
    before = frame.copy()
    table = load(frame.to_parquet()) if through_parquet else load_table(frame)
    assert [column.kind[0] for column in table.columns] == list("nncccddn")
    assert table.frame.iloc[1].tolist()[1:] == [
        *(2.5, "False", "1", str(2**60 + 1)),
        *(pd.Timestamp("2024-01-02"), pd.Timestamp("2024-01-01 15:00"), 120),
    ]
    assert (table.classes, table.label_type) == (("1", "2"), "int")
    pd.testing.assert_frame_equal(frame, before)


def test_a_frame_without_names(plants, is_plants):
    table = load_table(pd.DataFrame(plants.to_numpy()), target=3)
    is_plants(table, named=False)
    assert (table.target, table.name, table.path) == ("column_4", "DataFrame", None)


def workbook(sheets, merged=()):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def rows_of(frame):
    return [list(frame.columns), *frame.to_numpy().tolist()]


def test_a_sheet_with_a_title_margins_and_notes(plants, load, is_plants):
    rows = [[], ["Plant survey"], [], *rows_of(plants), ["Total", 170], [], ["Source: a garden"]]
    notes = [["About"], ["height", "in cm"]]
    table = load(workbook({"Notes": notes, "Data": [[None, *row] for row in rows]}))
    is_plants(table, "skipped_rows")
    assert table.row_numbers[0] == 5


def test_an_opendocument_sheet(plants, load, is_plants):
    content = io.BytesIO()
    plants.to_excel(content, engine="odf", index=False)
    is_plants(load(content.getvalue()))


def test_choosing_a_sheet(plants, load, is_plants):
    content = workbook({"May": rows_of(plants[:30]), "June": rows_of(plants)})
    table = load(content)
    assert (len(table), table.warnings[0].code) == (30, "several_sheets")
    is_plants(load(content, sheet="june"))
    is_plants(load(content, sheet="2"))
    with pytest.raises(InputError, match=r"no sheet 'Jume'\. Did you mean 'June'"):
        load(content, sheet="Jume")


def test_a_sheet_with_mixed_and_merged_cells(load):
    rows = [["x", "day", "y"], [1.234, datetime.date(2024, 1, 2), 1], ["2,5", "2024-01-03", None]]
    rows += [["#DIV/0!", datetime.datetime(2024, 1, 4, 12), 2], [4, None, 2]]
    table = load(workbook({"Data": rows}, merged=["C2:C3"]))
    np.testing.assert_equal(table.frame["x"].to_numpy(), [1.234, 2.5, np.nan, 4])
    assert table.frame["day"].dt.day.tolist()[:3] == [2, 3, 4]
    assert (table.labels.tolist(), table.classes, table.label_type) == (
        [0, 0, 1, 1],
        ("1", "2"),
        "int",
    )


def test_an_empty_workbook(load):
    with pytest.raises(InputError, match="is empty"):
        load(workbook({"Data": []}))
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        load(b"\xd0\xcf\x11\xe0" + bytes(600))


def test_things_that_are_no_table(load, saved, tmp_path):
    for source, message in [
        (tmp_path, "is a folder"),
        (tmp_path / "absent.csv", "There is no file"),
        ("https://example.invalid/a.csv", "not a URL"),
        (np.zeros((3, 3)), "a path, a database's URL or a DataFrame"),
        (pd.DataFrame(), "no rows"),
        (saved("<!DOCTYPE html>\n<p>Sign in</p>", "page.csv"), "web page"),
        (saved(b"\x89PNG\r\n\x1a\n", "image.csv"), "is a picture"),
    ]:
        with pytest.raises(InputError, match=message):
            load_table(source)
    with pytest.raises(InputError, match="has no sheets"):
        load_table(saved("x,y\n1,a\n"), options=ReadOptions(sheet="Data"))
