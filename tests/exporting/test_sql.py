"""An exported SELECT is held to the model on real rows, in each of the three databases."""

import os
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlalchemy

import trialbook
from benchmarks.durability import services
from tests.support.fitting import trained
from trialbook.errors import InputError
from trialbook.exporting.sql_file import trees
from trialbook.exporting.sql_file.writing import SQL_FAMILIES, as_sql

QUICK = {"target": "outcome", "split": "random"}
FEW_ROUNDS = {"rounds": 15}
CASES = [
    ("scorecard", "two", {}, {"cost": "fn=5,fp=1", "monotone": {"size": 1, "member": 1}}),
    ("scorecard", "several", {}, {"coverage": 0.9}),
    ("scorecard", "number", {}, {"quantile": 0.8}),
    ("logistic", "several", {"strategy": "ovo", "category_encoding": "pairs"}, {}),
    ("gd", "two", {"degree": 2, "number_encoding": "piecewise"}, {}),
    ("linear", "number", {"target_transform": "log"}, {"coverage": 0.8}),
    ("xgboost", "several", FEW_ROUNDS, {}),
    ("xgboost", "number", FEW_ROUNDS | {"category_encoding": "target", "loss": "tweedie"}, {}),
    ("lightgbm", "two", FEW_ROUNDS | {"generated_columns": "arithmetic"}, {"metric": "f1"}),
]


@pytest.fixture(scope="module")
def postgres():
    if not services.postgres_programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with services.postgres("scores") as (url,):
        engine = sqlalchemy.create_engine(services.with_driver(url))
        yield engine
        engine.dispose()


def as_frame(cursor):
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def in_sqlite(query, rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        rows.to_sql("input_rows", connection, index=False)
        return as_frame(connection.execute(query))


def in_duckdb(query, rows):
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'Asia/Kolkata'")
        connection.from_df(rows).create("input_rows")
        return as_frame(connection.execute(query))


@pytest.fixture(scope="module")
def databases(postgres):
    def in_postgres(query, rows):
        rows.to_sql("input_rows", postgres, index=False, if_exists="replace")
        with closing(postgres.raw_connection()) as connection, connection.cursor() as cursor:
            cursor.execute("SET jit = off; SET TimeZone = 'America/St_Johns'")
            cursor.execute(query)
            return as_frame(cursor)

    return [in_sqlite, in_duckdb, in_postgres]


def answers_of(model, rows):
    typed, _ = model.read(rows)
    return pd.DataFrame(model.output_columns(typed, model.outputs(typed)))


def assert_same(found, expected):
    assert list(found)[-len(expected.columns) :] == list(expected)
    for name, values in expected.items():
        if values.dtype.kind == "f":
            np.testing.assert_allclose(found[name].to_numpy(float), values, rtol=1e-5, atol=1e-6)
        else:
            assert found[name].tolist() == values.tolist()


def test_every_family_that_it_takes_has_a_case():
    assert {family for family, *_ in CASES} == set(SQL_FAMILIES)


@pytest.mark.parametrize(("family", "target", "params", "options"), CASES)
def test_a_familys_query_answers_as_it_does(orders, databases, family, target, params, options):
    rows = orders[target]
    model = trained(rows, family, params, **QUICK, **options).model
    query = as_sql(model).content.decode()
    for run in databases:
        assert_same(run(query, rows), answers_of(model, rows))


def test_a_blend_follows_the_rows_own_columns_as_in_predict(orders, databases, store):
    rows = orders["two"].assign(order=[f"A{number}" for number in range(400)])[::-1]
    families = ["scorecard", "logistic", "lightgbm"]
    result = trialbook.compare(rows, families=families, trials=1, folds=2, plots=False, **QUICK)
    (uri,) = (row["model_uri"] for row in result.leaderboard if row["family"] == "blend")
    exported = trialbook.export(uri, "model.sql")
    expected = trialbook.predict(uri, rows)
    assert "SQLite's and DuckDB's answers" in exported.summary()
    with open("model.sql", encoding="utf-8") as file:
        query = file.read()
    for run in databases:
        found = run(f"SELECT * FROM ({query}) AS scored", rows)
        assert list(found.drop(columns="input_row")) == list(expected)
        assert found["order"].tolist() == rows["order"].tolist()
        assert_same(found, expected[exported.outputs])


def test_names_and_labels_stay_text(databases):
    levels = ["O'Brien", "'); DROP TABLE input_rows; --", "a\\", "{0} %s :x $1 ?", "/* é\nb"]
    labels = ['it\'s "so"', "no'; --"]
    codes = np.arange(200) % 5
    rows = pd.DataFrame(
        {
            'sel"ect; --': np.array(levels)[codes],
            "v0": np.sin(np.arange(200)),
            "outcome": np.array(labels)[codes % 2],
        }
    )
    model = trained(rows, "scorecard", **QUICK, coverage=0.9).model
    query = as_sql(model).content.decode()
    assert model.predict(rows).tolist() == rows["outcome"].tolist()
    for run in databases:
        assert_same(run(query, rows), answers_of(model, rows))


def test_cells_are_read_as_predict_reads_them_whatever_their_type(orders, databases):
    rows = orders["number"].assign(member=lambda rows: rows["member"] == "yes")
    rows["placed"] = rows["placed"].dt.tz_localize("UTC") + pd.Timedelta(seconds=7.25)
    model = trained(rows, "linear", **QUICK).model
    query = as_sql(model).content.decode()
    retyped = rows.assign(
        plan=" " + rows["plan"].str.upper(),
        size=rows["size"].fillna(np.inf),
        shipped=rows["shipped"].dt.strftime("%Y-%m-%dT%H:%M"),
    )
    for run in databases:
        assert_same(run(query, retyped), answers_of(model, rows))


def test_a_value_on_an_edge_keeps_its_bin_in_single_precision_and_as_text(databases):
    length = np.arange(300, 400).repeat(4) / 10
    rows = pd.DataFrame({"length": length, "outcome": 10 * (length >= 34.8) + np.sin(range(400))})
    model = trained(rows, "scorecard", **QUICK).model
    assert 34.8 in model.members[0].native.edges[0]
    assert float(np.float32(34.8)) < 34.8
    query = as_sql(model).content.decode()
    for run in databases:
        assert_same(run(query, rows.astype({"length": str})), answers_of(model, rows))
    for run in databases[1:]:  # SQLite has no such type
        assert_same(run(query, rows.astype({"length": np.float32})), answers_of(model, rows))


def test_sqlite_gives_no_answer_for_a_cell_that_it_would_misread(orders):
    model = trained(orders["number"], "linear", **QUICK).model
    query = as_sql(model).content.decode()
    rows = orders["number"][1:9].astype({"size": object, "placed": str})
    rows["size"] = ["1.5", "", "1,5", "2", "-2e-1", "1.2.3", "1-2", "5%"]
    rows.loc[4, "placed"] = "31/12/2021"
    found = in_sqlite(query, rows)["prediction"]
    assert found.isna().tolist() == [False, False, True, True, False, True, True, True]
    assert found[:2].tolist() == pytest.approx(model.predict(rows[:2]))
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_sqlite(query, rows.drop(columns="city"))


def test_sqlites_work_grows_in_step_with_the_rows(orders):
    query = as_sql(trained(orders["two"], "scorecard", **QUICK).model).content.decode()

    def instructions(count):
        ticks = []
        with closing(sqlite3.connect(":memory:")) as connection:
            rows = orders["two"].sample(count, replace=True, random_state=0)
            rows.to_sql("input_rows", connection, index=False)
            connection.set_progress_handler(lambda: ticks.append(1), 1000)
            connection.execute(query).fetchall()
        return len(ticks)

    assert instructions(2000) < 4.2 * instructions(500)


def test_a_query_that_splits_a_hair_off_is_not_written(orders, monkeypatch):
    model = trained(orders["two"], "xgboost", FEW_ROUNDS, **QUICK).model
    monkeypatch.setattr(trees, "_in_double_precision", lambda thresholds: thresholds + 1e-6)
    with pytest.raises(InputError, match="not written: in SQLite"):
        as_sql(model)


def test_a_deep_tree_suits_sqlites_parser():
    rows = pd.DataFrame({"x": np.arange(600) / 7, "outcome": np.sin(np.arange(600) ** 1.5 / 40)})
    params = {"rounds": 2, "num_leaves": 200, "min_child_samples": 1}
    model = trained(rows, "lightgbm", params, **QUICK).model
    assert model.members[0].native.trees_to_dataframe()["node_depth"].max() > 25
    assert as_sql(model).largest_difference < 1e-8


def test_another_family_is_refused_with_the_remedy(orders):
    model = trained(orders["two"], "forest", {"n_estimators": 3}, **QUICK).model
    with pytest.raises(InputError, match=r"cannot carry forest.*--families scorecard logistic"):
        as_sql(model)
