"""A model of effects, beside the truth and in use."""

import mlflow
import numpy as np
import pandas as pd
import pytest

import trialbook
from benchmarks.simulations.outcomes import trial

pytestmark = [
    pytest.mark.filterwarnings(r"ignore:\[.*\] :UserWarning"),
    pytest.mark.usefixtures("module_store"),
]


def compare(table, **options):
    given = {"target": "bought", "treatment": "offer", "families": ["linear"], "trials": 1}
    return trialbook.compare(table, **given | {"folds": 3, "plots": False} | options)


def codes(result):
    return [notice.code for notice in result.warnings]


def artifact(result, name):
    return pd.read_csv(mlflow.artifacts.download_artifacts(f"runs:/{result.run_id}/{name}"))


def two_offers(rows, seed):
    """A coupon adds 2 `a`, and a call 1 for everyone. Few get a call."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    table["offer"] = random.choice(["none", "coupon", "call"], rows, p=[0.5, 0.35, 0.15])
    effects = 2 * table["a"] * (table["offer"] == "coupon") + (table["offer"] == "call")
    return table.assign(bought=table["b"] + effects + random.normal(size=rows))


def test_where_an_offer_helps_some_and_harms_others_targeting_pays():
    made = trial(6000, seed=0, effect="step", treated=0.3)
    result = compare(made.table, families=["lightgbm"], plots=True)
    assert result.conclusion.startswith("“offer” ")
    assert "Targeting by the model beats" in result.conclusion
    new = trial(5000, seed=1, effect="step")
    is_treated = result.model.predict(new.table) > 0
    assert np.mean(is_treated == (new.effects > 0)) > 0.8
    truth = np.mean(is_treated * new.effects) - new.effects.mean()
    assert result.metrics["test_policy_gain_low"] < truth < result.metrics["test_policy_gain_high"]

    assert {"qini_curve", "effect_by_tenth"} <= set(result.figures)
    assert artifact(result, "responding_groups.csv")["column"][0] == "a"
    tenths = artifact(result, "effect_by_tenth.csv")
    assert tenths["observed"][:4].mean() > 0 > tenths["observed"][-4:].mean()


@pytest.mark.parametrize(("effect", "average"), [("none", 0), ("same", 0.3), ("half", 0.3)])
def test_where_nobody_is_harmed_targeting_does_not_pay(effect, average):
    result = compare(trial(3000, seed=0, effect=effect, is_amount=True).table)
    assert "no_skill" in codes(result)
    (found,) = result.average_effects
    assert found["low"] < average < found["high"] < found["low"] + 0.2


def test_a_price_makes_it_pay_to_leave_out_those_whom_an_offer_does_not_move():
    table = trial(6000, seed=0, effect="half", is_amount=True).table
    assert "no_skill" not in codes(compare(table, cost=0.3))


def test_each_row_gets_the_offer_that_is_worth_most_after_its_price():
    result = compare(two_offers(3000, seed=0), cost="coupon=0,call=0.5")
    rows = pd.DataFrame({"a": [-1.0, 0.1, 1.0], "b": 0.0})
    answers = trialbook.predict(result.model_uri, rows, explain=1)
    assert answers["treatment"].tolist() == ["call", "call", "coupon"]
    np.testing.assert_allclose(answers["effect_coupon"], [-2, 0.2, 2], atol=0.3)
    np.testing.assert_allclose(answers["prediction"], [1, 1, 2], atol=0.3)
    assert answers["reason_1"][2].startswith("a = ")
    served = mlflow.pyfunc.load_model(result.model_uri).predict(rows)
    pd.testing.assert_frame_equal(served, answers[served.columns])

    later = two_offers(1000, seed=1)
    tables = (later, later.replace("none", ""))
    scores = [trialbook.evaluate(result.model_uri, rows, plots=False).metrics for rows in tables]
    assert scores[0] == scores[1]


def test_a_trial_that_was_not_random_says_so_first():
    result = compare(trial(2000, seed=0, effect="same", is_amount=True, confounding=1).table)
    assert "may not be causal" in result.conclusion.partition("Targeting")[0]


def test_the_verdict_names_the_columns_that_it_takes_to_have_come_later():
    table = trial(600, seed=0, effect="same").table
    result = compare(table.assign(clicked=table["offer"] * (table["c"] > 0)))
    assert "only if clicked came after the treatment" in result.conclusion


def test_a_price_beyond_any_chance_is_refused():
    with pytest.raises(ValueError, match="divided by what one success is worth"):
        compare(trial(600, seed=0, effect="same").table, cost=5)


def test_weights_count_in_the_average_effect_and_a_groups_rows_count_as_one():
    table = two_offers(1500, seed=0).query("offer != 'call'").reset_index(drop=True)
    weights = np.where(table["a"] > 0, 9.0, 1.0)
    (weighted,) = compare(table.assign(w=weights), weight="w").average_effects
    assert weighted["low"] < np.average(2 * table["a"], weights=weights) < weighted["high"]

    (single,) = compare(table).average_effects
    copies = table.assign(shop=table.index).loc[table.index.repeat(4)]
    (grouped,) = compare(copies, group="shop").average_effects
    assert grouped["high"] - grouped["low"] == pytest.approx(single["high"] - single["low"], 0.15)


def test_a_model_that_knows_less_does_not_take_the_alias():
    table = trial(4000, seed=0, effect="linear", is_amount=True).table
    compare(table, register="offer@live", refit=False)
    assert "alias_not_moved" in codes(compare(table.drop(columns="a"), register="offer@live"))
