"""The same tables give the same rows, however they are stored."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from tests.support.logs import dataset_of, tables
from trialbook.io import limits


def as_csv(folder, named):
    for name, table in named.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder / "events.csv", {"related": [folder / f"{name}.csv" for name in named]}


def as_people_save_them(folder, named):
    named["events"]["date"] = named["events"]["date"].dt.strftime("%Y%m%d")
    named["events"] = named["events"].sample(frac=1, random_state=0)
    named["tickets"]["customer_id"] = named["tickets"]["customer_id"].map("{:05}".format)
    for name, table in named.items():
        text = table.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
        (folder / f"{name}.csv").write_text(f"Export of {name}\n\n{text}\n\n")
    return folder / "events.csv", {"related": [folder / f"{name}.csv" for name in named][1:]}


def as_parquet(folder, named):
    for name, table in named.items():
        table.to_parquet(folder / f"{name}.parquet")
    return folder / "events.parquet", {"related": [folder / f"{n}.parquet" for n in named][1:]}


def as_sheets(folder, named):
    with pd.ExcelWriter(folder / "shop.xlsx") as book:
        for name, table in named.items():
            table.to_excel(book, sheet_name=name, index=False)
    return folder / "shop.xlsx", {"sheet": "events", "related": [*named][1:]}


def as_database(folder, named):
    with closing(sqlite3.connect(folder / "shop.db")) as connection:
        for name, table in named.items():
            table.to_sql(name, connection, index=False)
    options = {"query": "SELECT * FROM events", "related": [*named][1:]}
    return f"sqlite:///{folder / 'shop.db'}", options


@pytest.fixture(scope="module")
def expected():
    orders, related = tables(100)
    return dataset_of(orders, related=related, outcome="sum(amount)").table


@pytest.mark.parametrize("save", [as_csv, as_people_save_them, as_parquet, as_sheets, as_database])
def test_every_form_gives_the_same_rows(save, expected, tmp_path):
    orders, related = tables(100)
    log, options = save(tmp_path, {"events": orders} | related)
    found = dataset_of(log, outcome="sum(amount)", **options).table
    assert (found.header, found.digest) == (expected.header, expected.digest)


def test_parquet_comes_in_pieces_and_has_no_limit_of_rows(expected, tmp_path, monkeypatch):
    orders, related = tables(100)
    log, options = as_parquet(tmp_path, {"events": orders} | related)
    monkeypatch.setattr("trialbook.io.binary._BATCH_ROWS", 100)
    monkeypatch.setattr("trialbook.related.store._TYPING_CELLS", 1000)
    monkeypatch.setattr(limits, "PIECE_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    assert dataset_of(log, outcome="sum(amount)", **options).table.digest == expected.digest


def test_a_table_that_is_not_there_is_named(tmp_path):
    orders, related = tables(100)
    log, options = as_database(tmp_path, {"events": orders} | related)
    with pytest.raises(ValueError, match=r"no such table\. Did you mean 'tickets'"):
        dataset_of(log, **options | {"related": "tikets"})
