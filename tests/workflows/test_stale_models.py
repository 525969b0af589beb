"""Real changes that `evaluate` must notice, and the columns that it must tie them to."""

import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.fitting import numeric_table

pytestmark = pytest.mark.usefixtures("module_store")


def line(rows, seed, noise):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"a": random.normal(size=rows), "b": random.normal(size=rows)})
    return table.assign(y=10 * table["a"] + 3 * table["b"] + noise(random, rows))


def heavy_tails(random, rows):
    return random.standard_t(3, rows)


def test_concrete_with_another_unit_of_water_is_worse_because_of_water(tables):
    table = pd.read_csv(tables / "wider" / "concrete.csv").sample(frac=1, random_state=0)
    model = trialbook.train("lightgbm", table[:730], coverage=0.9, plots=False)
    later = table[730:]
    assert trialbook.evaluate(model.model_uri, later, plots=False).verdict == "holds"
    wetter = later.assign(water=1.25 * later["water"])
    evaluation = trialbook.evaluate(model.model_uri, wetter, plots=False, strict=True)
    assert (evaluation.verdict, evaluation.exit_status) == ("worse", 3)
    assert "The larger errors come from water" in evaluation.summary()


def test_larger_errors_are_tied_to_the_rows_that_lost_a_value():
    model = trialbook.train("linear", line(600, 0, heavy_tails), plots=False)
    later = line(400, 1, heavy_tails)
    later.loc[:99, "a"] = np.nan
    summary = trialbook.evaluate(model.model_uri, later, plots=False).summary()
    assert "The larger errors go with a: without the 100 rows" in summary


def test_a_column_that_merely_changed_is_not_blamed():
    model = trialbook.train("linear", numeric_table(), plots=False)
    later = numeric_table(seed=1)
    later = later.assign(noise=later["noise"] + 1, label=later["label"] + 100)
    summary = trialbook.evaluate(model.model_uri, later, plots=False).summary()
    assert "The typical noise rose" in summary
    assert "No such change was found to account for the larger errors" in summary


@pytest.mark.parametrize("seed", range(2))
def test_a_new_bias_counts_though_the_errors_are_hardly_larger(seed):
    model = trialbook.train("linear", line(1000, seed, heavy_tails), plots=False)
    later = line(1000, seed + 50, heavy_tails)
    evaluation = trialbook.evaluate(model.model_uri, later.eval("y = y + 0.6"), plots=False)
    assert evaluation.verdict == "worse"
    assert "predicts too low" in evaluation.conclusion


def test_ranges_that_stop_holding_count_though_the_errors_are_no_larger():
    def even(random, rows):
        return random.uniform(-1, 1, rows)

    def all_or_nothing(random, rows):
        return random.choice([-1, 0, 0, 0, 0, 0, 1], rows) * 1.02

    model = trialbook.train("linear", line(2000, 0, even), coverage=0.9, plots=False)
    evaluation = trialbook.evaluate(model.model_uri, line(600, 1, all_or_nothing), plots=False)
    assert evaluation.metrics["test_rmse"] < model.metrics["test_rmse"]
    assert evaluation.verdict == "worse"
    assert "hold the truth far less often" in evaluation.summary()


def test_a_forecast_whose_errors_double_is_worse():
    steps = np.random.default_rng(0).normal(size=(20, 256))
    steps[:, 200:] *= 2
    days = pd.date_range("2024-01-01", periods=256)
    walks = pd.DataFrame(100 + steps.cumsum(axis=1).T, index=days.rename("day"))
    table = walks.melt(var_name="shop", value_name="y", ignore_index=False).reset_index()
    options = {"time": "day", "series": ["shop"], "horizon": 14, "families": ["linear"]}
    model = trialbook.forecast(table[table["day"] < days[200]], **options, trials=1, plots=False)
    assert trialbook.evaluate(model.model_uri, table, plots=False).verdict == "worse"


def test_one_mistyped_label_is_pointed_at_before_a_new_model_is_advised():
    model = trialbook.train("linear", numeric_table(1000), plots=False)
    later = numeric_table(300, seed=1)
    later.loc[0, "label"] = 1e6
    evaluation = trialbook.evaluate(model.model_uri, later, plots=False)
    assert "First check the true label of its worst rows" in str(evaluation)
    assert "comes from 1 row." in str(evaluation)


def test_a_few_easy_rows_cast_no_doubt_on_a_sound_model():
    model = trialbook.train("linear", numeric_table(1000), plots=False)
    later = numeric_table(3, seed=1)
    errors = model.metrics["test_mae"] * np.array([0.9, -0.8, 0.7])
    later["label"] = trialbook.predict(model.model_uri, later)["prediction"].to_numpy() + errors
    evaluation = trialbook.evaluate(model.model_uri, later, plots=False)
    assert evaluation.verdict == "unclear"
    assert "It looks no worse so far." in str(evaluation)
    assert "do not show that it" not in str(evaluation)
