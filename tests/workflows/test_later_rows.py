"""Which rows `evaluate` scores, and by which weights and labels."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

import trialbook
from benchmarks.simulations.churn import customers
from tests.support.orders import codes
from trialbook.cli.main import run

pytestmark = pytest.mark.usefixtures("module_store")


def policies(seed):
    """The light rows are noisy, so that the weights matter."""
    random = np.random.default_rng(seed)
    age = random.normal(size=400)
    exposure = random.choice([1, 100], 400)
    cost = 10 * age + random.normal(size=400) * np.where(exposure == 1, 8, 1)
    policy = [f"{number:05}" for number in range(9800, 10_200)]
    return pd.DataFrame({"policy": policy, "age": age, "exposure": exposure, "cost": cost})


LATER = policies(1)


def evaluate(result, rows, **options):
    return trialbook.evaluate(result.model_uri, rows, plots=False, **options)


@pytest.fixture(scope="module")
def weighted(module_store):
    return trialbook.train("linear", policies(0), weight="exposure", drop="policy", plots=False)


def test_the_weights_are_found_in_any_case_and_beside_the_labels(weighted):
    predicted = weighted.model.predict(LATER)
    expected = root_mean_squared_error(LATER["cost"], predicted, sample_weight=LATER["exposure"])
    outcomes = LATER[["policy", "exposure", "cost"]][::-1]
    for found in (
        evaluate(weighted, LATER.rename(columns=str.upper)),
        evaluate(weighted, LATER[["policy", "age"]], labels=outcomes, id="policy"),
    ):
        assert found.metrics["test_rmse"] == pytest.approx(expected)
        assert "holds up" in found.conclusion


def test_without_the_weights_it_is_compared_with_its_unweighted_test(weighted):
    found = evaluate(weighted, LATER.drop(columns="exposure"))
    test = weighted.test_predictions
    assert "holds up" in found.conclusion
    assert (
        f"was {root_mean_squared_error(test['true'], test['prediction']):.2f}" in found.conclusion
    )
    assert "weights_absent" in codes(found)


def test_identifiers_that_lost_their_zeros_still_match(weighted):
    outcomes = LATER[["policy", "cost"]].astype({"policy": int})
    found = evaluate(weighted, LATER.drop(columns="cost"), labels=outcomes, id="policy")
    assert found.metrics == evaluate(weighted, LATER).metrics

    outcomes["policy"] = [f"P{policy}" if policy % 2 else policy for policy in outcomes["policy"]]
    found = evaluate(weighted, LATER.drop(columns="cost"), labels=outcomes, id="policy")
    assert "unmatched_labels" in codes(found)


def test_another_column_is_never_taken_for_the_labels(weighted):
    with pytest.raises(ValueError, match="needs the columns 'policy' and 'cost'"):
        evaluate(weighted, LATER.drop(columns="cost"), labels=LATER[["policy", "age"]], id="policy")


def test_on_its_own_table_a_model_gets_its_test_scores(weighted):
    found = evaluate(weighted, policies(0))
    assert found.metrics == pytest.approx({name: weighted.metrics[name] for name in found.metrics})
    assert "280 of the 400 labelled rows are left out" in found.conclusion
    training = policies(0).drop(weighted.test_predictions["row"] - 1)
    with pytest.raises(ValueError, match="Too few rows are new"):
        evaluate(weighted, training)


def test_strict_exits_with_3_and_the_version_shows_each_evaluation(module_store):
    trialbook.train("logistic", customers(), register="watched@live", plots=False)
    later = customers(seed=1)
    later.to_csv("same.csv", index=False)
    later.assign(price=later["price"][::-1].to_numpy()).to_csv("broken.csv", index=False)
    command = ["evaluate", "models:/watched@live", "--no-plots"]

    assert run([*command, "same.csv", "--strict"]) == 0
    assert run([*command, "broken.csv"]) == 0
    assert run([*command, "broken.csv", "--strict"]) == 3

    tags = module_store.get_model_version("watched", "1").tags
    assert tags["trialbook.evaluation.verdict"] == "worse"
    assert module_store.get_run(tags["trialbook.evaluation.run"]).info.status == "FINISHED"
    lines = [line for key, line in tags.items() if key.startswith("trialbook.evaluations.")]
    assert sorted(line.partition(",")[0] for line in lines) == ["holds", "worse", "worse"]
