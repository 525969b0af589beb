"""Tables in SQLite and in a real PostgreSQL: types, streaming, no writing, and no password kept."""

import datetime
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy

import trialbook
from benchmarks.durability import services
from benchmarks.simulations.churn import customers
from trialbook.errors import InputError
from trialbook.io import database
from trialbook.io.formats import read_grids
from trialbook.io.grid import Expectation
from trialbook.io.options import ReadOptions
from trialbook.io.urls import masked, public_url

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


def test_a_missing_file_is_not_created_and_a_file_takes_no_query(tmp_path, saved):
    with pytest.raises(InputError, match="There is no database"):
        trialbook.load_table(f"sqlite:///{tmp_path}/absent.db", query=EVERY_ROW)
    assert not (tmp_path / "absent.db").exists()
    with pytest.raises(InputError, match="is no database"):
        trialbook.load_table(saved("a,b\n1,2\n"), query=EVERY_ROW)


@pytest.mark.parametrize(
    ("given", "public"),
    [
        ("postgresql://me:se@cr/et@host:5432/shop", "postgresql://me@host:5432/shop"),
        ("postgresql://me:se cr#et?@host/shop", "postgresql://me@host/shop"),
        ("postgresql://host/shop?password=secret&user=me", "postgresql://host/shop?user=me"),
        ("postgresql://host:5432/shop?user=me@firm", "postgresql://host:5432/shop?user=me@firm"),
    ],
)
def test_a_url_is_stored_without_its_password(given, public):
    assert public_url(given) == public
    assert "password=" in given or "cr" not in masked(f"table={given}")


@pytest.mark.parametrize("wrong", ["not-hunter2", "not@hunter2", "not hunter2/"])
def test_a_wrong_password_is_not_repeated(postgres, wrong):
    with pytest.raises(InputError, match=r"authentication failed.*PGPASSWORD") as refusal:
        trialbook.load_table(postgres.replace(services.PASSWORD, wrong), query=EVERY_ROW)
    assert "hunter2" not in str(refusal.value)


def test_a_job_runs_from_the_database_and_keeps_no_password(postgres, store, monkeypatch):
    flags = ("--query", EVERY_ROW, "--trials", 1, "--folds", 2, "--json")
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
    monkeypatch.setenv("PGPASSWORD", services.PASSWORD)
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
    assert services.PASSWORD not in said
    files = [file for file in Path.cwd().rglob("*") if file.is_file()]
    assert not [file for file in files if services.PASSWORD.encode() in file.read_bytes()]
