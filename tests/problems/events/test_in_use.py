import json
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import trialbook
from benchmarks.simulations.shop import shop
from tests.support.logs import LAPSE, tables
from tests.support.serving import served_model
from trialbook.cli.main import run

pytestmark = pytest.mark.filterwarnings(r"ignore:\[.*\] :UserWarning")  # of drift
THEN = "2023-03-01"
FILES = ["customers.csv", "products.csv", "tickets.csv"]
LIVE = "models:/lapse@live"


@pytest.fixture(scope="module")
def result(module_store):
    orders, related = tables(800)
    for name, table in ({"orders": orders} | related).items():
        table.to_csv(f"{name}.csv", index=False)
    options = {"families": ["lightgbm"], "trials": 1, "cost": "fn=3,fp=1", "coverage": 0.9}
    options |= {"related": FILES, "as_of": THEN, "by": "plan", "register": "lapse@live"}
    return trialbook.compare("orders.csv", **LAPSE, **options)


@pytest.fixture(scope="module")
def answers(result):
    return trialbook.predict(LIVE, "orders.csv", related=FILES, as_of=THEN)


def test_the_baseline_is_as_good_as_recency_and_the_model_is_better(result):
    evaluated = result._report.evaluated
    recency = evaluated.table.frame["days without orders"][evaluated.split.test].dropna()
    by_recency = roc_auc_score(evaluated.table.labels[recency.index], recency)
    baseline = result._report.rivals["baseline"]
    assert baseline.metrics["test_roc_auc"] == pytest.approx(by_recency, abs=0.03)
    np.testing.assert_allclose(evaluated.baseline.outputs, baseline.test.outputs)
    assert result.metrics["test_log_loss"] < baseline.metrics["test_log_loss"]
    assert "going by recency" in result.summary()
    assert {segment["value"] for segment in result.segments} == {"basic", "plus"}
    assert "picture_failed" not in [notice.code for notice in result.warnings]


def test_the_call_list_has_the_likeliest_with_their_reasons(result):
    command = ["predict", LIVE, "orders.csv", "--related", *FILES]
    assert run([*command, "--top", "30", "--explain", "2", "--output", "calls.xlsx"]) == 0
    calls = pd.read_excel("calls.xlsx", engine="openpyxl")
    everyone = result.model.predict("orders.csv", related=FILES)
    orders, _ = tables(800)
    assert set(everyone["customer"]) == set(orders["customer"])
    assert list(calls.columns[:3]) == ["customer", "as_of", "prediction"]
    assert (calls["as_of"] == orders["date"].max() + pd.Timedelta(days=1)).all()
    assert set(calls["customer"]) == set(everyone.nlargest(30, "probability_True")["customer"])
    assert calls["reason_1"].str.contains("orders|tickets|customers").all()
    with pytest.raises(ValueError, match=r"would overwrite orders\.csv"):
        run([*command, "--output", "orders.csv"])


def test_tables_may_come_under_other_names_and_without_the_columns_that_know_too_much(answers):
    orders, related = tables(800)
    related["customers"] = related["customers"].drop(columns=["is_active", "last_order"])
    found = trialbook.predict(LIVE, orders, related=[*related.values()][::-1], as_of=THEN)
    pd.testing.assert_frame_equal(found, answers)
    with pytest.raises(ValueError, match="also learned from 'tickets'"):
        trialbook.predict(LIVE, "orders.csv", related=FILES[:2])
    with pytest.raises(ValueError, match="Give the whole log"):
        trialbook.predict(LIVE, orders[orders["date"] > "2023-04-01"], related=FILES)


def test_a_server_answers_for_one_customer_as_for_all(answers, tmp_path):
    orders, related = tables(800)
    customer = answers["customer"].iloc[5]
    related["tickets"] = related["tickets"][related["tickets"]["customer_id"] == customer]
    related["orders"] = orders[orders["customer"] == customer]
    inputs = {
        name: json.loads(t.to_json(orient="records", date_format="iso"))
        for name, t in related.items()
    }
    first_order_only = inputs | {"orders": inputs["orders"][:1]}
    example = Path(mlflow.artifacts.download_artifacts(LIVE)) / "example_request.json"
    bodies = [
        json.dumps({"inputs": inputs, "params": {"as_of": THEN}}),
        json.dumps({"inputs": first_order_only}),
        example.read_text(),
    ]
    with served_model(Path(sys.executable).parent, LIVE, tmp_path) as post:
        replies = [post(body, "application/json").json() for body in bodies]
    (dated,), (undated,), (_,) = [reply["predictions"] for reply in replies]
    assert dated["probability_True"] == pytest.approx(answers["probability_True"].iloc[5])
    assert undated["as_of"].startswith(THEN)


def test_evaluate_takes_its_labels_from_the_log(result, answers):
    orders, _ = tables(800)
    later = trialbook.evaluate(LIVE, "orders.csv", related=FILES, as_of="2023-04-30", by="region")
    assert len(later.segments) == 3
    buyers = orders["customer"][orders["date"].between(THEN, "2023-04-29")]
    expected = roc_auc_score(~answers["customer"].isin(buyers), answers["probability_True"])
    assert later.metrics["test_roc_auc"] == pytest.approx(expected)
    assert "picture_failed" not in [notice.code for notice in later.warnings]
    with pytest.raises(ValueError, match="goes past 2023-04-30"):
        trialbook.evaluate(LIVE, "orders.csv", related=FILES, as_of="2023-04-20")


def test_a_run_is_repeated_and_paired_with_one_of_fewer_tables(result):
    assert "reproduces" in trialbook.rerun(result.run_id, plots=False).summary()
    question = LAPSE | {"outcome": "COUNT(*)=0", "as_of": THEN, "cost": "fn=3,fp=1"}
    alone = trialbook.train("logistic", "orders.csv", plots=False, **question)
    assert trialbook.diff(alone, result).difference
    assert trialbook.diff(alone, result, on="orders.csv", related=FILES).difference


def test_an_amount_is_learned_as_a_ratio_that_survives_saving_and_is_never_negative(module_store):
    orders, _ = tables()
    question = LAPSE | {"outcome": "sum(amount)"}
    result = trialbook.search("lightgbm", orders, trials=1, plots=False, **question)
    (member,) = result.model.members
    assert member.preparation.encoding.ratio_to
    answers = trialbook.predict(result.model_uri, orders, explain=99)
    np.testing.assert_allclose(answers["prediction"], result.model.predict(orders)["prediction"])
    assert answers["prediction"].min() >= 0
    assert np.ptp(answers["prediction"] - answers.filter(like="effect_").sum(axis=1)) < 2
    assert result.metrics["test_r2"] > 0.2


def test_a_log_obeys_the_options_that_shape_a_model(module_store):
    orders, _ = tables()
    recency = "days without events"
    options = {"quantile": 0.9, "max_columns": 3, "monotone": {recency: -1}, "plots": False}
    result = trialbook.train("xgboost", orders, **LAPSE | {"outcome": "sum(amount)"}, **options)
    assert len(result._report.evaluated.model.columns) == 3
    tested = result.test_predictions
    assert 0.85 < (tested["true"] <= tested["prediction"] + 0.01).mean() < 0.97

    rows = result._report.evaluated.table.frame.tail(200)
    model = result._report.evaluated.model
    sooner, later = (model.outputs(model.read(rows.assign(**{recency: d}))[0]) for d in (5, 200))
    assert (later <= sooner).all()
    assert (later < sooner).any()


def test_an_outcome_may_be_a_text(module_store):
    orders, _ = tables()
    orders["channel"] = orders["channel"].mask(orders["customer"] % 3 == 0, "phone")
    question = LAPSE | {"outcome": "mode(channel)"}
    result = trialbook.train("logistic", orders, plots=False, **question)
    answers = trialbook.predict(result.model_uri, orders)
    assert ((answers["prediction"] == "phone") == (answers["customer"] % 3 == 0)).mean() > 0.98


@pytest.fixture(scope="module")
def with_peaks():
    """Customers spend four times as much in November and December."""
    orders = shop(0, 300, days=1090, visits=0.15)["orders"]
    orders["amount"] *= np.where(orders["date"].dt.month >= 11, 4, 1)
    return orders


@pytest.mark.parametrize("options", [{}, {"quantile": 0.8}], ids=str)
def test_a_foreseen_peak_does_not_make_the_model_worse_nor_hide_a_fault(
    module_store, with_peaks, options
):
    orders = with_peaks
    question = LAPSE | {"outcome": "sum(amount)", "horizon": "30d", "as_of": "2024-11-10"}
    result = trialbook.search("lightgbm", orders, trials=1, plots=False, **question, **options)
    is_next = orders["date"].between("2024-11-10", "2024-12-09")
    if not options:
        expected = result.model.predict(orders, as_of="2024-11-10")["prediction"].sum()
        assert expected == pytest.approx(orders["amount"][is_next].sum(), rel=0.3)

    def evaluated(log):
        return trialbook.evaluate(result.model_uri, log, as_of="2024-12-10", plots=False)

    later = evaluated(orders)
    assert later.metrics["test_mae"] > 1.5 * result.metrics["test_mae"]
    assert later.verdict != "worse"
    mixed_up = orders.assign(customer=orders["customer"].mask(is_next, 301 - orders["customer"]))
    assert evaluated(mixed_up).verdict == "worse"


def test_only_a_fit_on_a_whole_year_reads_the_day_of_the_year(module_store):
    result = trialbook.train("logistic", tables(100)[0], plots=False, **LAPSE)
    evaluated = result._report.evaluated
    for model, knows_seasons in [(evaluated.model, False), (evaluated.logged_model, True)]:
        rows = evaluated.table.frame.tail(50)
        spring, autumn = (
            model.outputs(model.read(rows.assign(**{"day of the year": day}))[0])
            for day in (100, 280)
        )
        assert (spring != autumn).any() == knows_seasons
