"""What a team under review asks for: bound columns, a quantile, and few columns."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import mean_pinball_loss

import trialbook
from tests.support.fitting import context_of, trained
from trialbook.errors import InputError
from trialbook.features.bounds import Bound
from trialbook.fitting.monotone import check_monotone

pytestmark = pytest.mark.usefixtures("module_store")
BOUND = {"risk": 1, "age": -1, "garage": 1}


def policies(rows=500, seed=0):
    """The price dips as the risk rises, so a free model breaks the bound."""
    random = np.random.default_rng(seed)
    risk = random.uniform(0, 6, rows)
    age = random.uniform(18, 80, rows)
    garage = random.choice(["no", "yes"], rows)
    town = random.choice(["a", "b", "c"], rows)
    price = 100 + 8 * risk + 20 * np.sin(2 * risk) - age / 2 + 10 * (town == "a")
    price += np.where(garage == "yes", 8 * np.cos(risk), 0) + random.normal(0, 1 + 2 * risk)
    table = pd.DataFrame({"risk": risk, "age": age, "garage": garage, "town": town})
    table["other"] = np.where(random.random(rows) < 0.2, np.nan, random.normal(size=rows))
    return table.assign(price=price)


def steps(answer, column, values):
    """How an answer moves from each value of a column to the next, in 40 new rows."""
    rows = policies(40, seed=1)
    return np.diff([answer(rows.assign(**{column: value})) for value in values], axis=0)


RISKS = [-1e6, -20, *np.linspace(0, 6, 25), 20, 50, 1e6]


@pytest.mark.parametrize(
    ("family", "params"),
    [
        ("lightgbm", {"generated_columns": "arithmetic", "category_encoding": "pairs"}),
        ("xgboost", {"rounds": 20, "loss": "tweedie"}),
        ("forest", {"n_estimators": 10}),
        ("forest", {"n_estimators": 10, "kind": "random_forest"}),
        ("linear", {"number_encoding": "piecewise", "degree": 2, "target_transform": "log"}),
        ("gd", {"number_encoding": "piecewise"}),
    ],
)
def test_a_number_obeys_its_bounds_whatever_the_encoding(family, params):
    evaluated = trained(policies(), family, params, monotone=BOUND)
    predict = evaluated.model.predict
    assert steps(predict, "risk", RISKS).min() > -1e-4
    assert steps(predict, "age", [0, 20, 40, 60, 80, 900]).max() < 1e-4
    assert steps(predict, "garage", ["no", "yes"]).min() > -1e-4
    assert evaluated.metrics["test_r2"] > 0.3


@pytest.mark.parametrize("family", ["logistic", "gd", "xgboost", "lightgbm", "forest"])
@pytest.mark.parametrize("labels", [("dear", "fair"), ("yes", "no")])
def test_the_bound_is_on_the_positive_classs_probability(family, labels):
    table = policies()
    table["price"] = np.where(table["price"] > 110, *labels)
    model = trained(table, family, monotone={"risk": 1}).model
    positive = list(model.classes_).index(labels[0])
    moves = steps(lambda rows: model.predict_proba(rows)[:, positive], "risk", RISKS)
    assert moves.min() > -1e-6
    assert moves.sum(axis=0).mean() > 0.2


@pytest.mark.filterwarnings("ignore:.*has shifted")
def test_a_blend_and_its_intervals_obey_and_the_verdict_names_who_was_left_out():
    families = ["linear", "lightgbm", "svm", "mlp"]
    result = trialbook.compare(
        policies(), families=families, trials=1, folds=3, monotone=BOUND, coverage=0.9, plots=False
    )
    (blend,) = (row for row in result.leaderboard if row["family"] == "blend")
    rows = pd.concat([policies(40, seed=1).assign(risk=risk) for risk in RISKS[2:-3]])
    answers = trialbook.predict(blend["model_uri"], rows)
    for name in ("prediction", "prediction_low", "prediction_high"):
        assert np.diff(answers[name].to_numpy().reshape(-1, 40), axis=0).min() > -1e-6
    said = " ".join(result.summary().split())
    assert "cannot obey --monotone: mlp, svm" in said
    assert "without that rule the same settings give" in said


def test_the_check_refuses_a_model_that_disobeys():
    free = trained(policies(), "lightgbm")
    with pytest.raises(InputError, match="does not obey"):
        check_monotone(free.model, free.table, free.split.train, {"risk": Bound(1)})


@pytest.mark.parametrize(
    ("family", "options", "message"),
    [
        ("mlp", {"monotone": "risk=1"}, "cannot obey"),
        ("linear", {"monotone": "town=1"}, "two levels"),
        ("linear", {"monotone": "risk=up"}, "1 for rising"),
        ("linear", {"monotone": "rsk=1"}, "Did you mean 'risk'"),
        ("logistic", {"target": "town", "monotone": "risk=1"}, "two classes"),
        ("logistic", {"target": "town", "quantile": 0.9}, "is for a number"),
    ],
)
def test_what_cannot_hold_is_refused(family, options, message):
    with pytest.raises(ValueError, match=message):
        trialbook.train(family, policies(), plots=False, **options)


@pytest.mark.parametrize("family", ["lightgbm", "xgboost", "forest", "linear", "mlp"])
def test_nine_outcomes_in_ten_lie_below_the_quantile(family):
    params = {"forest": {"n_estimators": 20}, "xgboost": {"rounds": 30}}.get(family)
    evaluated = trained(policies(1500), family, params, quantile=0.9, test_size=0.1)
    new = policies(5000, seed=2)
    assert np.mean(new["price"] <= evaluated.model.predict(new)) == pytest.approx(0.9, abs=0.025)
    test = evaluated.test
    expected = mean_pinball_loss(test.labels, test.predicted, alpha=0.9)
    assert evaluated.metrics["test_pinball"] == pytest.approx(expected)


def test_the_linear_family_fits_a_quantiles_own_slope():
    table = policies(2000)[["risk"]]
    table["y"] = table["risk"] * np.random.default_rng(5).exponential(size=2000)
    evaluated = trained(table, "linear", {"alpha": 0.001}, quantile=0.9)
    train = table.iloc[evaluated.split.train]
    exact = QuantileRegressor(quantile=0.9, alpha=0).fit(train[["risk"]], train["y"])
    slope = np.diff(evaluated.model.predict({"risk": [2, 3]}))
    assert slope == pytest.approx(exact.coef_, rel=0.03)


@pytest.mark.parametrize("family", ["lightgbm", "linear", "mlp"])
def test_mae_fits_the_median(family):
    table = policies(2000)[["risk"]]
    table["y"] = table["risk"] + 30 * (np.random.default_rng(5).random(2000) < 0.2)
    by_median = trained(table, family, metric="mae").metrics["test_mae"]
    assert by_median < 0.8 * trained(table, family).metrics["test_mae"]


def test_counts_with_many_zeros_are_searched_with_their_own_losses():
    table = policies(600)
    table["price"] = np.random.default_rng(0).poisson(np.exp(table["risk"] - 4))
    options = {"task": "regression", "trials": 3, "folds": 2, "plots": False}
    result = trialbook.search("lightgbm", table, **options, vary=["loss"])
    assert result.trials["failed"] == 0
    counts = trained(table, "lightgbm", {"loss": "poisson"}, task="regression")
    assert counts.test.predicted.min() > 0
    assert counts.metrics["test_r2"] > 0.5


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("x")


def test_the_model_asks_only_for_the_columns_that_it_kept():
    table = noise(500, 20)
    table["twin"] = table["x0"] + 0.01 * table["x19"]
    table["y"] = 3 * table["x0"] + table["x1"] - table["x2"]
    options = {"families": ["linear", "lightgbm"], "trials": 1, "folds": 3, "plots": False}
    result = trialbook.compare(table, max_columns=3, coverage=0.9, **options)
    kept = [column.name for column in result.model.model_.columns]
    assert len(kept) == 3
    assert {"x1", "x2"} < set(kept)
    answers = trialbook.predict(result.model_uri, table[kept])
    assert np.corrcoef(answers["prediction"], table["y"])[0, 1] > 0.99
    assert "with all of them" in " ".join(result.summary().split())


def test_choosing_among_a_thousand_columns_of_noise_finds_no_skill():
    table = noise(200, 1000).assign(y=np.random.default_rng(1).integers(0, 2, 200))
    options = {"families": ["logistic"], "trials": 2, "folds": 2, "plots": False}
    result = trialbook.compare(table, max_columns=8, **options)
    assert "no_skill" in [notice.code for notice in result.warnings]


def test_no_test_row_sways_the_choice_of_columns():
    table = noise(300, 12).assign(y=lambda rows: rows["x0"])
    context = context_of(table, max_columns=3, split="random")
    table.loc[context.split.test, "y"] = 50 * table["x7"]
    spoiled = context_of(table, max_columns=3, split="random")
    assert spoiled.features() == context.features()


def test_the_score_without_a_rule_has_a_quantiles_shift_of_its_own():
    table = policies(1500)
    options = {"quantile": 0.9, "rounds": 30, "plots": False}
    free = trialbook.train("xgboost", table, **options)
    bound = trialbook.train("xgboost", table, monotone={"risk": -1}, **options)
    said = re.search(r"same settings give (\d+\.\d+)", " ".join(bound.summary().split()))
    assert float(said[1]) == pytest.approx(free.metrics["test_pinball"], rel=0.1)


def test_a_quantiles_baseline_is_that_quantile():
    evaluated = trained(policies(), "linear", quantile=0.9)
    prices = evaluated.table.labels[evaluated.split.train]
    guessed = evaluated.baseline.predicted
    assert np.mean(prices <= guessed[0]) == pytest.approx(0.9, abs=0.005)


def houses(rows):
    """The garden adds little, beside noise that is large and skewed."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"area": random.uniform(30, 250, rows), "n1": random.normal(size=rows)})
    table["n2"] = random.normal(size=rows)
    table["garden"] = random.choice(["yes", "no"], rows)
    table["w"] = random.choice([1, 1, 8], rows)
    usual = 2000 * table["area"] + 60_000 + 25_000 * (table["garden"] == "yes")
    spread = np.where(table["w"] == 8, 0.35, 0.1)
    return table.assign(price=usual * np.exp(random.normal(0, spread)))


def test_a_telling_yes_or_no_is_kept_before_noise_of_many_values():
    table = houses(3000).query("w == 1").drop(columns="w")
    kept = context_of(table, max_columns=2).features()
    assert [column.name for column in kept] == ["area", "garden"]


def test_a_bound_column_is_always_kept():
    kept = context_of(houses(500), max_columns=2, monotone={"n2": 1}).features()
    assert [column.name for column in kept] == ["area", "n2"]


def test_a_heavy_tail_does_not_hide_a_clear_lead_over_guessing():
    result = trialbook.train("linear", houses(3000), weight="w", quantile=0.9, plots=False)
    assert "clearly better than guessing" in result.summary()


def test_more_bound_columns_than_may_be_kept_are_refused():
    with pytest.raises(InputError, match="names 2 columns, and --max-columns keeps only 1"):
        context_of(houses(200), max_columns=1, monotone={"area": 1, "n2": 1}).features()
