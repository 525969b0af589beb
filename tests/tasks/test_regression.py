import numpy as np
import pytest
from sklearn import metrics as reference

import trialbook
from benchmarks.simulations.churn import houses
from tests.support.fitting import trained
from tests.support.orders import codes
from trialbook.errors import InputError
from trialbook.tasks.predictions import Predictions
from trialbook.tasks.registry import load_table
from trialbook.tasks.regression.metrics import REGRESSION_METRICS


@pytest.mark.parametrize("weights", [None, np.arange(1.0, 201)])
def test_metrics_are_scikit_learns(weights):
    truth, said = np.random.default_rng(0).lognormal(size=(2, 200)).cumsum(axis=0)
    answers = Predictions(truth, said[:, None], said, weights=weights)
    theirs = {
        "rmse": reference.root_mean_squared_error,
        "mae": reference.mean_absolute_error,
        "r2": reference.r2_score,
        "rmsle": reference.root_mean_squared_log_error,
    }
    for name, metric in REGRESSION_METRICS.items():
        assert metric(answers) == pytest.approx(theirs[name](truth, said, sample_weight=weights))
        low, high = metric.interval(answers)
        assert low < metric(answers) < high


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200", "$35.50", "", "$2,000,000"], [1200, 35.5, 2e6]),
        (["3,5", "1.234,25", "n/a", "7"], [3.5, 1234.25, 7]),
    ],
)
def test_a_target_is_read_like_any_number(cells, values, saved):
    text = "x\ty\n" + "".join(f"{at % 7}\t{cell}\n" for at, cell in enumerate(cells * 5))
    table = load_table(saved(text), task="regression")
    assert table.labels.tolist() == values * 5
    assert "unlabelled_rows" in [warning.code for warning in table.warnings]


def test_a_targets_small_returns_are_negative(saved):
    amounts = [*range(-9, 0), *range(10, 400, 7)]
    cells = [f"{-amount}-" if amount < 0 else amount for amount in amounts]
    table = load_table(saved("x,y\n" + "".join(f"{at % 7},{y}\n" for at, y in enumerate(cells))))
    assert table.labels.tolist() == amounts


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"positive": "1"}, "--positive is for classes"),
        ({"threshold": 0.3}, "--threshold is for classes"),
        ({"cost": "fn=1,fp=2"}, "--cost is for classes"),
        ({"metric": "accuracy"}, "cannot score this regression"),
        ({"target": "town", "task": "regression"}, "'town'"),
        ({"target": "town", "metric": "rmse"}, "no metric 'rmse' for classification"),
    ],
)
def test_a_flag_of_the_other_task_is_refused(options, reason):
    with pytest.raises(InputError, match=reason):
        trained(houses(), "baseline", **options)


def test_columns_that_add_up_to_the_target_are_a_leak():
    rows = houses()
    share = np.random.default_rng(0).random(len(rows))
    rows = rows.assign(land=(rows["price"] * share).round())
    rows = rows.assign(building=rows["price"] - rows["land"])
    found = trialbook.check(rows, target="price").warnings
    assert [each.column for each in found if each.code == "target_leak"] == ["land", "building"]
    assert "target_leak" not in codes(trialbook.check(houses()))


def test_the_bikes_two_counts_are_the_answer(tables):
    found = trialbook.check(tables / "wider" / "bike_hourly.csv", target="demand").warnings
    leaks = " ".join(each.message for each in found if each.code == "target_leak")
    assert all(name in leaks for name in ("casual", "registered"))


@pytest.mark.parametrize(("shift", "reaches_below_zero"), [(0, False), (-1, True)])
def test_intervals_stay_at_or_above_zero_where_the_target_does(shift, reaches_below_zero):
    rows = houses()
    size = rows.select_dtypes("number").iloc[:, 0].rank(pct=True)
    rows[rows.columns[-1]] = np.random.default_rng(0).poisson(8 * size.fillna(0) ** 4) + shift
    params = {"target_transform": "none"}
    model = trained(rows, "linear", params, task="regression", coverage=0.9).model
    typed = model.read(rows)[0]
    answers = model.output_columns(typed, model.outputs(typed))
    assert (answers["prediction_low"] <= answers["prediction"]).all()
    assert (answers["prediction_low"] < 0).any() == reaches_below_zero
