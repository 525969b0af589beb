import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import trialbook
from trialbook.cli.launched import return_to_caller

DERIVE = ["monthly = total / tenure", "dear = Monthly > 50 AND NOT paused"]


def customers(seed, rows=200):
    random = np.random.default_rng(seed)
    tenure = random.integers(1, 60, rows)
    monthly = random.uniform(10, 90, rows)
    paused = random.random(rows) < 0.2
    y = 2 * monthly + 30 * ((monthly > 50) & ~paused)
    return pd.DataFrame({"total": monthly * tenure, "tenure": tenure, "paused": paused, "y": y})


@pytest.fixture(scope="module")
def result(module_store):
    customers(0).to_csv("customers.csv", index=False)
    options = {"derive": DERIVE, "drop": ["total", "tenure", "paused"], "alpha": 1e-6}
    return trialbook.train("linear", "customers.csv", plots=False, **options)


def test_the_model_takes_raw_rows_by_every_way(result):
    rows = customers(1)
    expected = rows.pop("y")
    answers = trialbook.predict(result.model_uri, rows, explain=1)
    served = mlflow.pyfunc.load_model(result.model_uri)
    refitted = clone(result.model).fit(rows, expected)
    for found in (
        answers["prediction"],
        served.predict(rows.to_dict("records"))["prediction"],
        result.model.predict(rows),
        refitted.predict(rows),
    ):
        np.testing.assert_allclose(found, expected, rtol=1e-4)
    assert answers["reason_1"].str.match("monthly = |dear = ").all()
    assert set(served.metadata.metadata["columns"]) == {"total", "tenure", "paused"}
    with pytest.raises(ValueError, match="lack 'tenure'"):
        trialbook.predict(result.model_uri, rows.drop(columns="tenure"))
    with pytest.raises(ValueError, match="An export cannot carry the SQL of 'monthly'"):
        trialbook.export(result.model_uri, "model.onnx")


def test_later_commands_work_the_columns_out_again(result):
    later = customers(2)
    assert trialbook.evaluate(result.model_uri, later, plots=False).metrics["test_rmse"] < 0.01
    assert trialbook.retrain(result.model_uri, later, plots=False).metrics["test_rmse"] < 0.01
    again = trialbook.rerun(result.run_id, test_data=later, plots=False)
    assert again.metrics["test_rmse"] < 0.01


def test_each_kind_of_value_makes_a_column():
    rows = customers(0, 30).assign(start=pd.date_range("2024-01-01", periods=30))
    rows.loc[0, "tenure"] = 0
    derive = {
        "monthly": "total / tenure",
        "band": "CASE WHEN tenure > 30 THEN 'old' ELSE 'new' END",
        "due": "start + INTERVAL 3 DAY",
        "wait": "due - start",
    }
    frame = trialbook.load_table(rows, target="y", derive=derive).frame
    assert frame["monthly"].isna().tolist() == [True] + [False] * 29
    assert (frame["band"] == "old").tolist() == (rows["tenure"] > 30).tolist()
    assert (frame["due"] - frame["start"] == pd.Timedelta(days=3)).all()
    assert (frame["wait"] == 3).all()


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("x = y / tenure", "reads the target"),
        ("x = totl / 2", "Did you mean 'total'"),
        ("x = total - avg(total)", "one row's columns"),
        ("x = lower(total)", "cannot be worked out"),
        ("x = [total]", r"gives DOUBLE\[\]"),
        ("x = 1", "reads no column"),
        ("Total = tenure", "a column already"),
    ],
)
def test_a_bad_formula_is_refused(formula, cause):
    with pytest.raises(ValueError, match=cause):
        trialbook.load_table(customers(0, 30), derive=formula)


def test_mlflow_run_parts_formulas_only_between_them(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trialbook.cli.launched.callers_folder", lambda: tmp_path)
    options = {"derive": ["a=round(x, 1),b=y = 'c,d'"], "related": ["c.csv,d.csv"]}
    return_to_caller(options)
    assert options == {"derive": ["a=round(x, 1)", "b=y = 'c,d'"], "related": ["c.csv", "d.csv"]}
