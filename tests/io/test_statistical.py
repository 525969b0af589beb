"""Stata, SPSS and SAS: value labels, missing values, times, and new rows read as in training."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from trialbook.data.conform import conform
from trialbook.data.loading import frame_of, read_new_rows
from trialbook.errors import InputError
from trialbook.io.formats import read_grid
from trialbook.io.grid import Expectation
from trialbook.io.options import ReadOptions
from trialbook.io.value_labels import with_plain_cells
from trialbook.tasks.classification.labels import match_labels
from trialbook.tasks.registry import load_table

LABELS = {
    "trust": {1: "none", 2: "2", 7: "full", 8: "Don't know", 99: "keine Angabe"},
    "region": {1: "north", 2: "south", 3: "south"},
    "mood": {1: "low", 5: "high"},
}
SURVEY = pd.DataFrame(
    {
        "trust": np.resize([1, 2, 3, 4, 5, 6, 7, 8, 99], 90),
        "region": np.resize([1, 2, 3, 1], 90),
        "mood": np.resize([1, 2, 3, 4, 5], 90),
    }
)


@pytest.fixture(params=["dta", "sav"])
def written(request, tmp_path):
    def write(frame, labels=LABELS):
        path = tmp_path / f"survey.{request.param}"
        getattr(pyreadstat, f"write_{request.param}")(frame, path, variable_value_labels=labels)
        return path

    return write


def cells_of(path):
    grid = read_grid(path, ReadOptions(), Expectation())
    return dict(zip(grid.names, grid.cells, strict=True))


def new_rows(path, table):
    (grid,) = read_new_rows(path, ReadOptions(), table.header, table.target)
    return grid


def test_a_scale_is_its_numbers_and_categories_are_their_labels(written):
    table = load_table(written(SURVEY))
    np.testing.assert_array_equal(table.frame["trust"], SURVEY["trust"].where(SURVEY["trust"] < 8))
    assert table.frame["region"][:4].tolist() == ["north", "south", "south", "north"]
    assert (len(table), table.classes) == (90, ("1", "2", "3", "4", "5"))


def test_the_ends_of_a_scale_are_no_codes_for_no_answer(written):
    rows = pd.DataFrame({"side": [-9, 0, 4, 9] * 3, "age": [20, 50, 70, 99] * 3, "y": [0, 1] * 6})
    table = load_table(written(rows, {"side": {-9: "left", 9: "right"}, "age": {99: "99+"}}))
    np.testing.assert_array_equal(table.frame, rows[["side", "age"]])


def test_codes_for_no_answer_are_known_in_any_language(written):
    rows = pd.DataFrame({"five": [1, 2, 3, 5, 8, 9] * 3, "nine": [1, 2, 3, 5, 8, 9] * 3})
    ends = {1: "gar nicht", 5: "sehr", 8: "weiß nicht", 9: "keine Angabe"}
    labels = {"five": ends, "nine": {1: "links", 5: "Mitte", 9: "rechts"}}
    table = load_table(written(rows.assign(y=range(18)), labels))
    assert table.frame.max().tolist() == [5, 9]


def test_a_stray_code_leaves_a_column_categories(written):
    table = load_table(written(SURVEY.assign(region=[4, *SURVEY["region"][1:]])))
    assert table.frame["region"][:2].tolist() == ["4", "south"]


def test_flags_choose_between_codes_and_labels(written):
    options = ReadOptions(kind={"region": "number", "trust": "category"})
    frame = load_table(written(SURVEY), options=options).frame
    assert frame["region"][:3].tolist() == [1, 2, 3]
    assert frame["trust"][:3].tolist() == ["none", "2", "3"]
    assert load_table(written(SURVEY), target="region").classes == ("north", "south")
    amounts = load_table(written(SURVEY), target="region", task="regression").labels
    assert amounts.tolist() == SURVEY["region"].tolist()


def test_the_same_file_is_read_again_as_in_training(written):
    table = load_table(written(SURVEY))
    cells = frame_of(new_rows(written(SURVEY), table))
    for frame in (conform(cells, table.features)[0].to_frame(), with_plain_cells(cells)):
        np.testing.assert_array_equal(frame["trust"].astype(float), table.frame["trust"])
        assert frame["region"].tolist() == table.frame["region"].tolist()


def test_so_are_rows_that_alone_would_look_otherwise(written):
    table = load_table(written(SURVEY))
    few = pd.DataFrame({"trust": [7, 1, 99], "region": [3, 4, 5], "mood": [5, 1, 5]})
    grid = new_rows(written(few), table)
    typed = conform(frame_of(grid), table.features)[0].to_frame()
    np.testing.assert_array_equal(typed["trust"], [7, 1, np.nan])
    assert typed["region"].tolist() == ["south", "4", "5"]
    assert match_labels(grid, "mood", table.classes, "few").labels.tolist() == [4, 0, 4]


def test_declared_missing_values_are_missing(tmp_path):
    rows = pd.DataFrame({"pay": [10.5, -1, 950], "town": ["A", "X", "B"]})
    declared = {"pay": [-1, {"lo": 900, "hi": 999}], "town": ["X"]}
    pyreadstat.write_sav(rows, tmp_path / "pay.sav", missing_ranges=declared)
    cells = cells_of(tmp_path / "pay.sav")
    assert cells["pay"].isna().tolist() == [False, True, True]
    assert "X" not in cells["town"].tolist()

    rows = pd.DataFrame({"pay": [10, "a", 12]})
    pyreadstat.write_dta(rows, tmp_path / "pay.dta", missing_user_values={"pay": ["a"]})
    assert cells_of(tmp_path / "pay.dta")["pay"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_has_its_zero_its_dates_and_its_letters(version, tmp_path):
    path = tmp_path / "visits.xpt"
    rows = pd.DataFrame({"dose": [0, 2.5], "day": [0, 23_406], "town": ["Koln", "Ulm"]})
    pyreadstat.write_xport(
        rows, path, file_format_version=version, variable_format={"day": "DATE9"}
    )
    path.write_bytes(path.read_bytes().replace(b"Koln", "Köln".encode("latin1")))
    cells = cells_of(path)
    assert cells["dose"].tolist() == [0, 2.5]
    assert cells["day"].tolist() == [pd.Timestamp("1960-01-01"), pd.Timestamp("2024-01-31")]
    assert cells["town"].tolist() == ["Köln", "Ulm"]

    whole = path.read_bytes()
    for content, fault in [(whole[:-50], "cut short"), (whole + whole[240:], "several tables")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=fault):
            cells_of(path)


@pytest.mark.parametrize(
    ("kind", "display", "number", "meant"),
    [
        ("dta", "%tdDD/NN/CCYY", 23_406, pd.Timestamp("2024-01-31")),
        ("dta", "%tc", 90_000_500, pd.Timestamp("1960-01-02 01:00:00.5")),
        ("dta", "%tw", 53, pd.Timestamp("1961-01-08")),
        ("dta", "%tm", -1, pd.Timestamp("1959-12-01")),
        ("dta", "%tq", 257, pd.Timestamp("2024-04-01")),
        ("dta", "%ty", 2024, pd.Timestamp("2024-01-01")),
        ("sav", "MOYR8", 18 * 86_400, pd.Timestamp("1582-11-01")),
        ("sav", "TIME8", 30 * 3600, pd.Timedelta(hours=30)),
        ("xport", "MONYY7", 31, pd.Timestamp("1960-02-01")),
        ("xport", "DATETIME20", 3600, pd.Timestamp("1960-01-01 01:00")),
        ("xport", "DOLLAR8", 31, 31),
    ],
)
def test_a_format_says_what_time_a_number_is(kind, display, number, meant, tmp_path):
    rows = pd.DataFrame({"when": [number, np.nan], "y": [1.0, 2.0]})
    getattr(pyreadstat, f"write_{kind}")(rows, tmp_path / "t", variable_format={"when": display})
    cells = cells_of(tmp_path / "t")["when"]
    assert cells[0] == meant
    assert pd.isna(cells[1])
