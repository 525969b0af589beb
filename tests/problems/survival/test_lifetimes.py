"""A model of lifetimes, beside the truth and in use."""

import mlflow
import numpy as np
import pandas as pd
import pytest

import trialbook
from benchmarks.simulations.outcomes import lifetimes

pytestmark = pytest.mark.filterwarnings(r"ignore:\[.*\] :UserWarning")
QUESTION = {"target": "months", "event": "left"}
NEW = lifetimes(2000, seed=1)


@pytest.fixture(scope="module")
def result(module_store):
    families = ["cox", "forest", "lightgbm"]
    table = lifetimes(2000, seed=0).table
    return trialbook.compare(table, **QUESTION, at=[12, 24], families=families, trials=1, folds=3)


def test_with_most_rows_censored_the_answers_are_near_the_truth(result):
    answers = trialbook.predict(result.model_uri, NEW.table.drop(columns=["months", "left"]))
    means = NEW.means(result.horizon)
    assert answers["prediction"].mean() == pytest.approx(means.mean(), rel=0.03)
    assert np.corrcoef(answers["prediction"], means)[0, 1] > 0.9
    assert np.abs(answers["survival_24"] - NEW.survival(24)).mean() < 0.06
    assert (answers["survival_24"] <= answers["survival_12"]).all()


@pytest.mark.parametrize("family", ["xgboost", "logistic", "mlp"])
def test_any_classifier_learns_who_lasts(family, module_store):
    table = lifetimes(400, seed=0, censored=0.4).table
    model = trialbook.train(family, table, **QUESTION, features=["a"], plots=False).model
    assert np.corrcoef(model.predict(NEW.table), NEW.table["a"])[0, 1] < -0.6


def test_weights_count_in_the_curve_and_groups_stay_together(module_store):
    made = lifetimes(1500, seed=0, censored=0.4)
    weights = np.where(made.table["a"] > 0, 9.0, 1.0)
    table = made.table.assign(w=weights, shop=made.table.index // 5)
    options = {"features": ["h"], "weight": "w", "group": "shop", "plots": False}
    result = trialbook.train("cox", table, **QUESTION, **options)
    expected = np.average(made.means(result.horizon), weights=weights)
    assert result.model.predict(table).mean() == pytest.approx(expected, rel=0.1)
    assert made.means(result.horizon).mean() > 1.2 * expected
    assert (result.test_predictions["group"].value_counts() == 5).all()


def test_what_is_left_is_the_curve_from_where_a_row_stands(result):
    rows = NEW.table.head(20).assign(months=12.0, left=0)
    whole = trialbook.predict(result.model_uri, rows)
    left = trialbook.predict(result.model_uri, rows, so_far="months")
    np.testing.assert_allclose(left["survival_12"], whole["survival_24"] / whole["survival_12"])
    assert left["prediction"].between(0, result.horizon - 12, "neither").all()

    from_start = trialbook.predict(result.model_uri, rows.assign(months=0), so_far="months")
    np.testing.assert_allclose(from_start["prediction"], whole["prediction"])


def test_nothing_is_left_of_an_ended_row_and_nothing_is_claimed_beyond_the_data(result):
    rows = NEW.table.head(3).assign(months=[5, result.horizon - 15, 999], left=[1, 0, 0])
    with pytest.warns(UserWarning, match="beyond_the_data"):
        answers = trialbook.predict(result.model_uri, rows, so_far="months")
    shown = answers[["prediction", "survival_12", "survival_24"]]
    assert shown.iloc[0].tolist() == [0, 0, 0]
    assert shown[1:].isna().to_numpy().tolist() == [[False, False, True], [True, True, True]]


def test_a_server_gives_what_is_left_too(result):
    rows = NEW.table.head(20).drop(columns="left").assign(months=6.0)
    served = mlflow.pyfunc.load_model(result.model_uri).predict(rows, params={"so_far": "months"})
    expected = trialbook.predict(result.model_uri, rows, so_far="months")
    pd.testing.assert_frame_equal(served, expected[served.columns])


def test_the_top_rows_are_those_that_end_soonest_and_have_their_reasons(result):
    top = trialbook.predict(result.model_uri, NEW.table.head(300), top=10, explain=1)
    assert top["prediction"].is_monotonic_increasing
    assert top["reason_1"].str.startswith("a = ").mean() > 0.7
    assert (top["effect_1"] < 0).all()


def test_the_report_has_the_curves_by_risk(result):
    assert "survival_curves" in result.figures
    file = mlflow.artifacts.download_artifacts(f"runs:/{result.run_id}/survival_curves.csv")
    last = pd.read_csv(file).query("time < 30").groupby("group", sort=False).last()
    assert last["predicted"].is_monotonic_increasing
    np.testing.assert_allclose(last["predicted"], last["observed"], atol=0.15)


def test_rows_that_were_watched_for_less_long_are_set_beside_the_same_time_of_the_test(result):
    table = NEW.table
    young = table.assign(
        months=table["months"].clip(upper=10), left=table["left"] * (table["months"] <= 10)
    )
    later = trialbook.evaluate(result.model_uri, young, plots=False)
    assert later.verdict in ("holds", "unclear")
    assert "its test is scored up to there too" in later.conclusion


def test_breast_cancer_is_ranked_as_the_literature_has_it(tables, module_store):
    table = tables / "outcomes" / "GBSG2.arff"
    result = trialbook.train("cox", table, target="time", event="cens", plots=False)
    assert 0.63 < result.metrics["test_concordance"] < 0.75
    assert not result.warnings
