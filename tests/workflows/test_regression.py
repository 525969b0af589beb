"""A numeric target, through whole commands."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, root_mean_squared_error

import trialbook
from benchmarks.simulations.churn import houses
from tests.support.fitting import REGRESSORS, numeric_table
from trialbook.cli.main import run
from trialbook.pipeline.plan import Plan, Untracked
from trialbook.pipeline.searched import FamilyComparison
from trialbook.pipeline.steps import carry_out
from trialbook.settings import Settings

pytestmark = pytest.mark.usefixtures("module_store")
QUICK = {"trials": 2, "folds": 2, "plots": False}


@pytest.fixture(scope="module")
def result(module_store):
    houses().to_csv("houses.csv", index=False)
    return trialbook.compare("houses.csv", coverage=0.9, **QUICK)


def test_every_family_is_compared_in_the_targets_units(result, capsys):
    rows = houses(400, seed=1)
    assert {row["family"] for row in result.leaderboard} == {*REGRESSORS, "blend", "baseline"}
    assert result.leaderboard[-1]["family"] == "baseline"
    answers = trialbook.predict(result.model_uri, rows, explain=1)
    assert r2_score(rows["price"], answers["prediction"]) > 0.85
    inside = rows["price"].between(answers["prediction_low"], answers["prediction_high"])
    assert inside.mean() == pytest.approx(0.9, abs=0.06)
    assert answers["reason_1"].str.startswith("area = ").mean() > 0.5
    test = result.test_predictions
    assert result.metrics["test_rmse"] == pytest.approx(
        root_mean_squared_error(test["true"], test["prediction"])
    )
    assert f"off by {result.metrics['test_mae']:,.0f}" in str(result)
    assert "holds up" in trialbook.evaluate(result.model_uri, rows, plots=False).conclusion

    run(["rerun", result.run_id, "--no-plots"])
    assert "This reproduces the metrics" in capsys.readouterr().out


def test_the_folds_decide_on_the_logarithm():
    rows = houses()
    rows["area"] = np.log(rows["area"])
    added = rows.assign(
        price=np.exp(rows["age"] / 20).round() * 1000 + 3000 * rows["area"] + np.arange(600) % 7
    )
    added["age"] = np.exp(rows["age"] / 20).round()
    chosen = [
        trialbook.train("linear", each, plots=False).params["target_transform"]
        for each in (rows, added)
    ]
    assert chosen == ["log", "none"]


class KeepingTrials(Untracked):
    def watching(self, session, label):
        self.searches = session.searches
        return super().watching(session, label)


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_the_targets_unit_and_offset_change_no_choice(metric):
    def choices(factor, offset):
        rows = numeric_table(240)
        table = rows.assign(label=rows["label"] * factor + offset)
        settings = Settings(metric=metric, trials=7, folds=3, families=["linear", "xgboost", "svm"])
        observer = KeepingTrials()
        blend = carry_out(Plan(table, settings, FamilyComparison()), observer).rivals["blend"]
        trials = [(r.state, r.params) for search in observer.searches for r in search.records]
        return trials, [(fit.job.params, round(weight, 2)) for fit, weight in blend.fits]

    plain = choices(1, 0)
    assert "pruned" in {state for state, _ in plain[0]}
    assert choices(1e6, 0) == choices(1e-6, 0) == choices(1, 1e9) == plain


def test_a_study_resumes_on_workers():
    options = QUICK | {"study": "houses", "metric": "mae"}
    first = trialbook.search("lightgbm", houses(), **options)
    second = trialbook.search("lightgbm", houses(), **options | {"trials": 4}, workers=1)
    assert (second.run_id, second.trials["failed"]) == (first.run_id, 0)
    assert second.metrics["cv_mae"] <= first.metrics["cv_mae"]


def first_linear_error(table, **options):
    """Give the test error of `linear`, in a comparison that tries only its first setting."""
    board = trialbook.compare(
        table, target="price", families=["linear", "forest"], trials=1, plots=False, **options
    )
    (linear,) = (row for row in board.leaderboard if row["family"] == "linear")
    return linear["metrics"]["test_rmse"]


@pytest.mark.parametrize("option", [None, "weight", "group"])
def test_a_comparison_finds_the_line_in_a_table_with_little_noise(option):
    random = np.random.default_rng(2)
    table = pd.DataFrame(random.normal(size=(800, 6)), columns=list("abcdef"))
    table["region"] = random.choice(list("vwxyz"), 800)
    offsets = table["region"].map({"v": 0, "w": 200, "x": -150, "y": 80, "z": 400})
    table["price"] = 100 * table["a"] + 50 * table["b"] + offsets + random.normal(0, 10, 800)
    options = {}
    if option:
        table["batch"] = random.integers(20, 60, 800)
        options[option] = "batch"

    assert first_linear_error(table, **options) == pytest.approx(10, rel=0.12)


def test_linear_starts_with_a_strong_penalty_where_levels_are_nearly_as_many_as_rows():
    random = np.random.default_rng(1)
    codes = random.integers(20, size=(700, 20))
    table = pd.DataFrame(codes, columns=[f"part {number}" for number in range(20)])
    table = table.map("make {}".format)
    effects = sum(random.normal(size=20)[column] for column in codes.T)
    table["price"] = effects + random.normal(0, effects.std(), 700)

    weak = trialbook.train("linear", table, params={"alpha": 0.1}, plots=False)

    assert first_linear_error(table) < 0.8 * weak.metrics["test_rmse"]
