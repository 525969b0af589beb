"""Binary formats are read or named, and nested records are the same columns in any of them."""

import gzip
import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from trialbook.data.conform import conform
from trialbook.data.loading import frame_of, read_new_rows
from trialbook.errors import InputError
from trialbook.io.options import ReadOptions
from trialbook.tasks.registry import load_table


def to_arrow_stream(frame, path):
    table = pa.table(frame)
    with pa.ipc.new_stream(str(path), table.schema) as stream:
        stream.write(table)


def to_spss(frame, path):
    pyreadstat.write_sav(frame, str(path))


def to_sas_transport(frame, path):
    pyreadstat.write_xport(frame, str(path), file_format_version=5)


@pytest.mark.parametrize(
    "write",
    [
        pd.DataFrame.to_feather,
        pd.DataFrame.to_orc,
        to_arrow_stream,
        lambda frame, path: frame.to_stata(path, write_index=False),
        lambda frame, path: frame.to_stata(path, write_index=False, version=118),
        to_spss,
        to_sas_transport,
    ],
    ids=["Feather", "ORC", "Arrow", "Stata 114", "Stata 118", "SPSS", "SAS"],
)
def test_it_is_read_whatever_its_extension(write, plants, is_plants, tmp_path):
    write(plants, tmp_path / "plants.table")
    is_plants(load_table(tmp_path / "plants.table"))


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (pickle.dumps([1, 2]), "a Python pickle"),
        (gzip.compress(b"X\n\0\0\0\x03\0\x04"), "an R data file"),
        (b"\x89HDF\r\n\x1a\n", "an HDF5 file"),
        (b"%PDF-1.7\n", "a PDF"),
        (b"<stata_dta><header>", "cannot be read as Stata"),
        (np.random.default_rng(0).bytes(3000), "no table of a known format"),
    ],
    ids=range(6),
)
def test_the_rest_is_named(content, what, saved):
    with pytest.raises(InputError, match=what):
        load_table(saved(content))


RECORDS = [
    {"meter": {"volts": at / 2, "site": {"town": "ab"[at % 2]}}, "fault": "xy"[at % 2]}
    for at in range(12)
]


def test_nested_records_are_the_same_table_in_json_parquet_and_a_frame(saved, tmp_path):
    pd.DataFrame(RECORDS).to_parquet(tmp_path / "meters.parquet")
    sources = [saved(json.dumps(RECORDS)), tmp_path / "meters.parquet", pd.DataFrame(RECORDS)]
    tables = [load_table(source) for source in sources]
    assert {table.header for table in tables} == {("meter.volts", "meter.site.town", "fault")}
    assert len({table.digest for table in tables}) == 1


def test_a_request_may_be_nested_and_a_null_record_is_missing():
    columns = load_table(pd.DataFrame(RECORDS)).features
    assert conform(pd.DataFrame(RECORDS[3:4]), columns)[0]["meter.volts"] == [1.5]
    assert np.isnan(conform(pd.DataFrame([{"meter": None}]), columns)[0]["meter.volts"])
    with pytest.raises(InputError, match=r"lack 'meter\.volts'"):
        conform(pd.DataFrame([{"meter": {"volt": 1, "site": None}}]), columns)


@pytest.mark.parametrize("target", ["y", 0, 2])
def test_a_frames_numbered_columns_are_found_again(target):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)))
    rows[target] = ["a", "b"] * 15
    table = load_table(rows, target=target)
    new = rows.drop(columns=target)
    (grid,) = read_new_rows(new, ReadOptions(), table.header, table.target)
    typed = conform(frame_of(grid), table.features)[0]
    np.testing.assert_array_equal(typed.to_frame(), new)
