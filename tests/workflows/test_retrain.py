import sqlite3
from contextlib import closing

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import trialbook
from benchmarks.simulations.churn import customers
from trialbook.errors import InputError
from trialbook.tracking.location import studies_folder
from trialbook.tuning.storage import open_storage

pytestmark = pytest.mark.usefixtures("module_store")
ROWS = customers(500)
GROWN = pd.concat([ROWS, customers(100, seed=1)])


def retrain(result, table=GROWN, **options):
    return trialbook.retrain(result.model_uri, table, plots=False, **options)


def first_trial(study, family=None):
    with open_storage(study, None, studies_folder()) as (storage, _):
        name = f"{study}/{family}" if family else study
        return optuna.load_study(study_name=name, storage=storage).trials[0].params


def test_a_comparison_is_repeated_with_its_options_from_its_best_settings(module_store):
    options = {
        "cost": "fn=5,fp=1",
        "metric": "cost",
        "positive": "no",
        "drop": "region",
        "folds": 2,
    }
    families = ["logistic", "svm", GaussianNB()]
    first = trialbook.compare(ROWS, families=families, trials=6, plots=False, **options)

    again = retrain(first, GROWN.drop(columns="region"))

    assert {row["family"] for row in again.leaderboard} >= {"logistic", "svm", "GaussianNB"}
    assert len(again.leaderboard) <= len(families) + 2
    assert len(again.test_predictions) == 180
    assert (again.model.model_.task.positive, again.model.model_.task.costs) == (
        0,
        first.model.model_.task.costs,
    )
    (row,) = [row for row in first.leaderboard if row["family"] == "logistic"]
    best = module_store.get_run(row["run_id"]).data.tags["best.C"]
    assert first_trial(again.study, "logistic")["C"] == pytest.approx(float(best))
    tags = module_store.get_run(again.run_id).data.tags
    assert (tags["trialbook.retrained_from"], tags["trialbook.metric"]) == (first.run_id, "cost")


def test_a_search_keeps_what_was_fixed_and_varied():
    given = {"C": "0.001:0.01", "vary": "C", "class_weight": "balanced"}
    first = trialbook.search("logistic", ROWS, trials=4, folds=2, plots=False, **given)
    again = retrain(first)
    assert sum(again.trials.values()) == sum(retrain(again).trials.values()) == 2
    with pytest.raises(ValueError, match="came from search, which has no families"):
        retrain(first, families="svm")
    assert first_trial(again.study) == {"C": first.params["C"]}
    assert again.params["class_weight"] == "balanced"


@pytest.mark.parametrize("model", ["logistic", GaussianNB(var_smoothing=0.1)])
def test_one_setting_is_fitted_again(model):
    params = {"C": 0.05} if model == "logistic" else {}
    first = trialbook.train(model, ROWS, params=params, seed=3, plots=False)
    fresh = trialbook.train(model, GROWN, params=params, seed=3, plots=False)
    assert retrain(first).metrics["test_log_loss"] == fresh.metrics["test_log_loss"]


def test_a_split_by_group_stays_though_the_new_rows_would_not_call_for_it():
    def visits(one_label_each, seed):
        random = np.random.default_rng(seed)
        patient = np.arange(60).repeat(6)
        state = random.normal(size=60)[patient]
        sign = state + random.normal(0, 0.5, 360)
        is_ill = state > 0 if one_label_each else sign + random.normal(0, 0.7, 360) > 0
        columns = {"patient_id": [f"p{number}" for number in patient], "sign": sign, "ill": is_ill}
        return pd.DataFrame(columns).sample(frac=1, random_state=0)

    first = trialbook.compare(visits(True, 0), families="logistic", trials=1, plots=False)
    assert trialbook.check(visits(False, 1)).split["kind"] == "random"
    assert retrain(first, visits(False, 1)).split["kind"] == first.split["kind"] == "group"


def test_the_positive_class_stays_until_a_third_class_appears():
    first = trialbook.train("logistic", ROWS.replace({"yes": "left", "no": "kept"}), plots=False)
    swapped = ROWS.replace({"yes": "kept", "no": "left"})
    assert retrain(first, swapped).model.model_.task.positive_class == "left"
    third = swapped.assign(churn=swapped["churn"].mask(swapped["tenure"] < 8, "moved"))
    assert retrain(first, third).classes == ["kept", "left", "moved"]


def test_an_option_that_no_longer_suits_is_said_to_be_the_first_runs():
    first = trialbook.train("logistic", ROWS, threshold=0.3, plots=False)
    third = ROWS.assign(churn=ROWS["churn"].mask(ROWS["tenure"] < 8, "moved"))
    with pytest.raises(ValueError, match="retrain takes --threshold from the model's run"):
        retrain(first, third)


def test_a_tables_model_has_no_forecast_to_write():
    first = trialbook.train("logistic", ROWS, plots=False)
    with pytest.raises(InputError, match="--output writes a forecast"):
        retrain(first, output="next.csv")
    with pytest.raises(InputError, match="--totals is for a model made by `forecast`"):
        retrain(first, totals="totals.csv")


def test_a_log_is_learned_up_to_its_latest_row():
    """Its level rose by 30 within the test period, and only a fit with those rows can know."""
    random = np.random.default_rng(0)
    days = pd.date_range("2021-01-01", periods=1100)
    log = pd.DataFrame({"day": days, "x": random.normal(size=1100)})
    log["y"] = 10 * log["x"] + random.normal(size=1100) + 30 * (log.index >= 800)
    first = trialbook.train("lightgbm", log[:800], time="day", plots=False)

    def error(**options):
        later = log[1000:]
        return (
            (retrain(first, log[:1000], **options).model.predict(later) - later["y"]).abs().mean()
        )

    assert error() < 3
    assert error(refit=False) > 27


def test_a_test_table_of_ones_own_is_learned_only_if_that_is_asked(module_store):
    def is_refitted(**options):
        options |= {"test_data": customers(100, seed=1), "trials": 1, "plots": False}
        run_id = trialbook.search("logistic", ROWS, **options).run_id
        return "trialbook.refit" in module_store.get_run(run_id).data.tags

    assert not is_refitted()
    assert is_refitted(refit=True)


def test_the_query_is_kept():
    def save(rows):
        with closing(sqlite3.connect("shop.db")) as connection:
            rows.to_sql("customers", connection, if_exists="replace", index=False)

    save(ROWS)
    query = "SELECT * FROM customers WHERE region != 'west'"
    first = trialbook.train("logistic", "sqlite:///shop.db", query=query, plots=False)
    save(GROWN)
    tested = retrain(first, "sqlite:///shop.db").test_predictions
    assert len(tested) == pytest.approx(0.3 * (GROWN["region"] != "west").sum(), abs=1)
    assert len(retrain(first).test_predictions) == 180


def test_a_metric_that_was_a_function_is_asked_for():
    def hits(y_true, y_pred):
        return (y_true == y_pred).mean()

    first = trialbook.train("logistic", ROWS, metric=hits, plots=False)
    with pytest.raises(ValueError, match="a function of yours"):
        retrain(first)
    assert "test_hits" in retrain(first, metric=hits).metrics
