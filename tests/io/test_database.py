"""Tables in SQLite and in a real PostgreSQL: types, streaming, no writing, and no password kept."""

import datetime
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy
from pyarrow import parquet

import trialbook
from benchmarks.durability import services
from benchmarks.simulations.churn import customers
from trialbook.errors import InputError
from trialbook.io import database, read_only
from trialbook.io.cells import as_text
from trialbook.io.formats import read_grids
from trialbook.io.grid import Expectation
from trialbook.io.options import ReadOptions
from trialbook.io.writing import write_pieces

CUSTOMERS = customers(200)
EVERY_ROW = "SELECT * FROM customers"


@pytest.fixture(scope="module")
def postgres():
    if not services.postgres_programs():
        pytest.skip("PostgreSQL is not installed")
    with services.postgres("shop") as (url,):
        yield filled(url)


@pytest.fixture(scope="module")
def sqlite(tmp_path_factory):
    return filled(f"sqlite:///{tmp_path_factory.mktemp('database')}/shop.db")


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue(request.param)


def filled(url):
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    CUSTOMERS.to_sql("customers", engine, index=False)
    services.execute(
        url,
        "CREATE TABLE orders (zip VARCHAR(5), price NUMERIC(8, 2), items INTEGER, placed DATE, "
        "state TEXT)",
    )
    services.execute(
        url,
        "INSERT INTO orders VALUES ('10001', 9.5, NULL, '2024-01-31', 'paid'), "
        "('20002', 120.25, 3, NULL, 'open'), ('10001', NULL, 4, '2024-03-02', 'paid')",
    )
    return url


def test_a_query_gives_the_table_that_was_stored(url):
    table = trialbook.load_table(url, query=f"-- all; of them\n{EVERY_ROW} WHERE '5%:a' LIKE '5%';")
    assert table.digest == trialbook.load_table(CUSTOMERS).digest


def test_types_come_from_the_database(url):
    table = trialbook.load_table(url, query="SELECT * FROM orders")
    assert [column.kind for column in table.columns] == ["category", "number", "number", "date"]
    assert table.frame.iloc[1, :3].tolist() == ["20002", 120.25, 3]
    assert table.frame["placed"][0] == datetime.datetime(2024, 1, 31)


def test_rows_come_in_pieces_and_join_to_the_same_table(url, monkeypatch):
    query = "SELECT * FROM orders"
    whole = trialbook.load_table(url, query=query).digest
    monkeypatch.setattr(database, "_PIECE_CELLS", 5)
    grids = read_grids(url, ReadOptions(query=query), Expectation(in_pieces=True))
    assert [grid.row_numbers.tolist() for grid in grids] == [[1], [2], [3]]
    assert trialbook.load_table(url, query=query).digest == whole


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM orders",
        "SELECT 1; COMMIT; DELETE FROM orders",
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM orders RETURNING *",
        "SELECT * INTO copied FROM orders",
    ],
)
def test_a_query_cannot_write(url, query):
    with pytest.raises(InputError, match="--query"):
        trialbook.load_table(url, query=query)
    assert len(trialbook.load_table(url, query="SELECT * FROM orders")) == 3


@pytest.mark.parametrize(
    ("query", "message"),
    [
        (None, "2 tables .*'customers'.* --query"),
        ("SELECT nothing_here FROM orders", "nothing_here.*Correct --query"),
        (f"{EVERY_ROW} WHERE 1 = 0", "no rows"),
    ],
)
def test_a_fault_of_the_query_is_named(url, query, message):
    with pytest.raises(InputError, match=message):
        trialbook.load_table(url, query=query)


def test_a_sqlite_file_of_one_table_needs_no_url_or_query(plants, is_plants, tmp_path):
    with closing(sqlite3.connect(tmp_path / "my plants?.db")) as connection:
        plants.astype(str).to_sql("all plants", connection, index=False)
    is_plants(trialbook.load_table(tmp_path / "my plants?.db"))


def test_a_file_takes_no_query(saved):
    with pytest.raises(InputError, match="is no database"):
        trialbook.load_table(saved("a,b\n1,2\n"), query=EVERY_ROW)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
def test_a_mistyped_path_makes_no_file(dialect, tmp_path):
    with pytest.raises(InputError, match=f"There is no database .*absent.db. Write {dialect}:///"):
        trialbook.load_table(f"{dialect}:///{tmp_path}/absent.db", query=EVERY_ROW)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("query", ["VACUUM INTO '{}'", "ATTACH '{}' AS other"])
def test_nor_does_a_query(sqlite, query, tmp_path):
    with pytest.raises(InputError, match="--query"):
        trialbook.load_table(sqlite, query=query.format(tmp_path / "new.db"))
    assert not list(tmp_path.iterdir())


def test_another_database_is_sent_only_one_select(sqlite, monkeypatch):
    monkeypatch.setattr(read_only, "_SELF_GUARDING", ())
    assert cells_of(sqlite, "/* a; b */ SELECT 'it''s;' AS \"a;\"; -- end") == [["it's;"]]
    with pytest.raises(InputError, match="2 statements"):
        cells_of(sqlite, "SELECT '--'; DELETE FROM orders")
    with pytest.raises(InputError, match="starts with 'DELETE'"):
        cells_of(sqlite, "-- SELECT\nDELETE FROM orders")


def cells_of(url, query):
    (grid,) = read_grids(url, ReadOptions(query=query), Expectation())
    return [[as_text(cell) for cell in column] for column in grid.cells]


def test_postgres_is_sent_the_text_as_written(postgres):
    query = r"SELECT 5 # 3, $a$;--$a$, E'\';', '%s :a' /* x /* ; */ y */; -- end"
    assert cells_of(postgres, query) == [["6"], [";--"], ["';"], ["%s :a"]]


def test_postgres_quotes_only_the_users_words(postgres):
    with pytest.raises(InputError, match=r"LINE 1: SELECT nothing\. Correct"):
        cells_of(postgres, "SELECT nothing")


def test_a_list_may_be_long(url):
    items = ", ".join(map(str, range(4, 12_000)))
    assert cells_of(url, f"SELECT zip FROM orders WHERE items IN ({items})") == [["10001"]]


def test_no_driver_lets_a_second_statement_through(postgres):
    with pytest.raises(InputError, match="multiple commands"):
        cells_of(services.with_driver(postgres), "SELECT 1; COMMIT; DELETE FROM orders; COMMIT")


@pytest.mark.parametrize("piece_cells", [1, 100])
@pytest.mark.parametrize("long", [2**53 + 1, 2**63 + 1, 10**20 - 1, -(10**19) - 1])
def test_long_ids_keep_their_digits(postgres, long, piece_cells, monkeypatch, tmp_path):
    monkeypatch.setattr(database, "_PIECE_CELLS", piece_cells)
    query = f"SELECT id::numeric(20) FROM (VALUES (7), (NULL), ({long})) AS ids (id)"
    assert cells_of(postgres, query) == [["7", "", str(long)]]

    grids = read_grids(postgres, ReadOptions(query=query), Expectation(in_pieces=True))
    write_pieces((grid.cells[0].to_frame("id") for grid in grids), tmp_path / "ids.parquet")
    assert str(parquet.read_table(tmp_path / "ids.parquet")["id"][2]) == str(long)


@pytest.mark.parametrize("type_name", ["date", "timestamp", "timestamptz"])
def test_an_infinite_date_is_missing(postgres, type_name):
    rows = "('infinity', 'a'), ('2024-01-31 00:00Z', 'b'), ('-infinity', 'a'), ('2020-01-01', 'b')"
    query = f"SELECT until::{type_name}, y FROM (VALUES {rows}) AS rows (until, y)"
    table = trialbook.load_table(postgres, query=query)
    assert table.frame["until"][:3].tolist() == [pd.NaT, datetime.datetime(2024, 1, 31), pd.NaT]


def test_the_password_is_blamed_for_nothing_else(postgres):
    closed = f"postgresql://team@127.0.0.1:{services.free_port()}/shop"
    for url, query, cause in [
        (postgres, "SELECT date '12000-01-01'", "too large.*--query"),
        (postgres, "SELECT 1 / (3 - n) FROM generate_series(1, 5) AS n", "by zero.*--query"),
        (f"{postgres}s", EVERY_ROW, '"shops" does not exist'),
        (closed, EVERY_ROW, "refused.*server is running"),
    ]:
        with pytest.raises(InputError, match=cause) as refusal:
            cells_of(url, query)
        assert "password" not in str(refusal.value)


@pytest.mark.parametrize("wrong", ["not-hunter2", "not@hunter2", "not hunter2/"])
def test_a_wrong_password_is_not_repeated(postgres, wrong):
    with pytest.raises(InputError, match=r"authentication failed.*PGPASSWORD") as refusal:
        trialbook.load_table(postgres.replace(services.PASSWORD, wrong), query=EVERY_ROW)
    assert "hunter2" not in str(refusal.value)


def test_a_job_runs_from_the_database_and_keeps_no_password(postgres, store, monkeypatch):
    password, key = "7/Qx3@B9 k=", "Qx3-of-the-key"
    services.execute(postgres, f"CREATE ROLE ana SUPERUSER LOGIN PASSWORD '{password}'")
    services.execute(postgres, "CREATE DATABASE studies")
    server = postgres.replace(f"team:{services.PASSWORD}", f"ana:{password}").removesuffix("/shop")
    postgres = f"{server}/shop?application_name=ana@firm&sslpassword={key}"
    flags = ("--query", EVERY_ROW, "--trials", 1, "--folds", 2, "--json")
    flags += ("--storage", f"{server}/studies", "--note", postgres, "--tag", f"from={postgres}")
    with services.trialbook(Path.cwd(), "search", "logistic", postgres, *flags) as search:
        search.succeed()
        said = search.output
    run = json.JSONDecoder().raw_decode(said, said.index("{"))[0]
    answers = trialbook.predict(run["model_uri"], postgres, query=EVERY_ROW)
    expected = trialbook.predict(run["model_uri"], CUSTOMERS)
    pd.testing.assert_series_equal(answers["probability_yes"], expected["probability_yes"])

    with pytest.raises(InputError, match="PGPASSWORD"):
        trialbook.rerun(run["run_id"], plots=False)
    again = trialbook.rerun(run["run_id"], postgres, plots=False)
    monkeypatch.setenv("PGPASSWORD", password)
    unaided = trialbook.rerun(run["run_id"], plots=False)
    assert again.metrics["test_log_loss"] == pytest.approx(run["metrics"]["test_log_loss"])
    assert unaided.metrics["test_log_loss"] == again.metrics["test_log_loss"]

    others = "SELECT * FROM customers WHERE 1 = 1"
    tested = trialbook.train(
        "logistic", customers(150, seed=5), test_data=postgres, query=others, plots=False
    )
    evaluated = trialbook.evaluate(tested.model_uri, postgres, query=others, plots=False)
    assert evaluated.metrics["test_log_loss"] == pytest.approx(tested.metrics["test_log_loss"])

    said += json.dumps([result.to_dict() for result in (again, tested, evaluated)])
    said += str(cells_of(f"{server}/studies", "SELECT * FROM study_user_attributes"))
    assert "Qx3" not in said
    files = [file for file in Path.cwd().rglob("*") if file.is_file()]
    assert "report.html" in [file.name for file in files]
    assert not [file for file in files if re.search(rb"Qx3(@B9|%40B9|-of)", file.read_bytes())]
