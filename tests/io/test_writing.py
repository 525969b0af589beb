import csv
import datetime
import io
from decimal import Decimal
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from trialbook.errors import InputError
from trialbook.io.writing import check_destination, write_table

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1"]
HARMLESS = ["-1.5", "+3", "-1.234,5", "-5%", "-", "a=b", "a\r=1", "#N/A", "007", "東京"]


@pytest.mark.parametrize("name", ["out.csv", "out.TSV", "out.xlsx", "out.parquet"])
def test_values_come_back_exactly(name, plants, tmp_path):
    plants["p"] = np.random.default_rng(0).random(40)
    plants.loc[1, ["height", "soil"]] = None
    path = tmp_path / name
    write_table(plants, path)
    if name.endswith(("csv", "TSV")):
        back = pd.read_csv(path, sep="," if "csv" in name else "\t")
    else:
        back = pd.read_excel(path, engine="openpyxl") if "xlsx" in name else pd.read_parquet(path)
    pd.testing.assert_frame_equal(back, plants, check_exact=True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_no_formula_in_csv(dtype, capsys):
    frame = pd.DataFrame({"=name": pd.Series(FORMULAS + HARMLESS, dtype=dtype), "n": -1})
    before = frame.copy()
    write_table(frame, None)
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out, newline="")))
    assert [row[0] for row in rows] == ["'=name", *(f"'{text}" for text in FORMULAS), *HARMLESS]
    pd.testing.assert_frame_equal(frame, before)


def test_no_formula_in_excel(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "#N/A", "007"]
    write_table(pd.DataFrame({"=name": texts}), tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in cells] == [(t, "s") for t in ["=name", *texts]]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_awkward_cells(name, tmp_path):
    read_excel = partial(pd.read_excel, engine="openpyxl")
    frame = pd.DataFrame(
        {
            "mixed": [1, "a\x07"],
            "nested": [[1], {"a": 2}],
            "zoned": pd.to_datetime(["2024-01-01", None], utc=True),
            "long": [2**60 + 1, 1],
            "endless": [np.inf, 1],
            "flag": pd.array([True, None]),
        }
    )
    write_table(frame, tmp_path / name)
    read = {"csv": pd.read_csv, "xlsx": read_excel, "parquet": pd.read_parquet}[name[4:]]
    back = read(tmp_path / name)
    assert (back.shape, back["long"][0], back["endless"][0]) == ((2, 6), 2**60 + 1, np.inf)


def test_a_failure_leaves_the_old_file(plants, saved, monkeypatch):
    def fill_the_disk(self, file, **options):
        file.write("half a ro")
        raise OSError(28, "No space left on device")

    path = saved("good")
    monkeypatch.setattr(pd.DataFrame, "to_csv", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        write_table(plants, path)
    assert (path.read_text(), list(path.parent.iterdir())) == ("good", [path])


def test_a_private_file_stays_private(plants, saved):
    path = saved("old")
    path.chmod(0o600)
    write_table(plants, path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_bad_destinations(tmp_path):
    (tmp_path / "folder.csv").mkdir()
    for name, message in [
        ("a.doc", "extension"),
        ("folder.csv", "a folder"),
        ("no/a.csv", "no folder"),
    ]:
        with pytest.raises(InputError, match=message):
            check_destination(tmp_path / name)
    with pytest.raises(InputError, match="too long for a sheet"):
        write_table(pd.DataFrame({"x": ["a" * 40_000]}), tmp_path / "a.xlsx")


def test_a_sheet_gives_back_what_it_cannot_hold_in_its_own_types(tmp_path):
    texts = ["a_x0020_b", "_x000D__x0041_", "end\ufffe", "bell\x07"]
    others = [Decimal("12345678901234561"), Decimal("0.12345678901234567"), Decimal("1.50")]
    dates = [datetime.date(1854, 3, 1), pd.Timestamp("1899-12-31 08:00"), datetime.date(1901, 1, 2)]
    write_table(pd.DataFrame({"cell": [*texts, *others, *dates]}), tmp_path / "out.xlsx")
    book = CalamineWorkbook.from_path(str(tmp_path / "out.xlsx"))
    sheet = book.get_sheet_by_index(0, load_merged_cells=False)
    assert [cell for (cell,) in sheet.to_python()[1:]] == [
        *texts,
        *("12345678901234561", "0.12345678901234567", 1.5),
        *("1854-03-01", "1899-12-31 08:00:00", datetime.date(1901, 1, 2)),
    ]
