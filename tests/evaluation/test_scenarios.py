"""Where either question could be the user's, the result answers both."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error

import trialbook
from tests.support.fitting import trained
from trialbook.evaluation.other_questions import scenarios_of


def test_new_speakers_score_much_lower_and_the_result_says_so(tables, store):
    result = trialbook.train("svm", tables / "Vowel.csv", plots=False)
    (scenario,) = json.loads(json.dumps(result.to_dict()))["scenarios"]
    assert result.split["kind"] == "random"
    assert (scenario["kind"], scenario["columns"]) == ("new_groups", ["V1"])
    assert scenario["low"] < scenario["value"] < scenario["high"]
    assert scenario["high"] < result.metrics["test_accuracy_low"]
    assert scenario["value"] == pytest.approx(0.61, abs=0.08)


def test_a_suspected_leak_gets_the_score_of_the_table_without_it():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(400, 2)), columns=["a", "b"])
    price = frame["a"] + random.normal(size=400)
    frame = frame.assign(tax=price / 5, price=price)
    (scenario,) = scenarios_of(trained(frame, "linear"))
    assert (scenario.kind, scenario.columns) == ("without_columns", ["tax"])
    assert scenario.value == pytest.approx(trained(frame, "linear", drop="tax").metrics["test_mae"])


def test_a_hiring_date_gets_the_score_on_the_latest_hires():
    random = np.random.default_rng(0)
    days = np.sort(random.choice(8000, 600, replace=False))
    frame = pd.DataFrame(
        {"hired": np.datetime64("2000-01-01") + days.astype("m8[D]"), "a": random.normal(size=600)}
    )
    frame["pay"] = 90 - days / 200 + frame["a"] + random.normal(size=600)
    (scenario,) = scenarios_of(trained(frame, "xgboost", {"rounds": 40}))
    assert (scenario.kind, scenario.columns) == ("later_rows", ["hired"])
    early = trained(frame[:420], "xgboost", {"rounds": 40}, test_data=frame[420:]).model
    error = mean_absolute_error(frame["pay"][420:], early.predict(frame[420:]))
    assert scenario.value == pytest.approx(error, rel=0.02)


def test_a_changed_split_tells_what_a_random_one_would_report_if_there_is_time():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(200, 4))).assign(label=random.integers(0, 2, 200))
    evaluated = trained(pd.concat([frame] * 3), "forest")
    (scenario,) = scenarios_of(evaluated)
    assert scenario.kind == "random_rows"
    assert evaluated.metrics["test_accuracy_low"] < 0.5 < 0.85 < scenario.value
    assert scenarios_of(evaluated, seconds=0) == []


def test_the_random_split_has_the_column_that_the_groups_took_away():
    random = np.random.default_rng(0)
    who = random.integers(30, size=400)
    frame = pd.DataFrame({"patient": [f"P{at}" for at in who], "a": random.normal(size=400)})
    frame["ill"] = who % 2
    evaluated = trained(frame, "logistic")
    (scenario,) = scenarios_of(evaluated)
    at_random = trained(frame, "logistic", split="random").metrics["test_accuracy"]
    assert evaluated.metrics["test_accuracy"] < 0.7 < scenario.value == at_random
