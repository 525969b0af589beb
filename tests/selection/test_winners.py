"""Which models stand for a trial in a blend."""

import re

import mlflow
import numpy as np
import pandas as pd
import pytest

import trialbook
from trialbook.cli.main import run

pytestmark = pytest.mark.usefixtures("store")


def blend_of(table, families, **options):
    """The blend's run, and the members in its recipe."""
    table.to_csv("table.csv", index=False)
    result = trialbook.compare("table.csv", families=families, folds=3, plots=False, **options)
    (run_id,) = (row["run_id"] for row in result.leaderboard if row["family"] == "blend")
    return run_id, mlflow.artifacts.load_dict(f"runs:/{run_id}/run.json")["members"]


def checkerboard():
    """No linear model can follow it, so a booster takes nearly all the weight."""
    x = np.random.default_rng(0).uniform(-1, 2, (400, 2))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "label": x[:, 0] * x[:, 1] > 0})


def noisy_slope():
    """A linear model is the truth, so boosters take little of the weight."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    label = x.sum(axis=1) + (x[:, 0] > 1) + rng.normal(0, 0.5, 400)
    return pd.DataFrame(x, columns=list("abc")).assign(label=label)


@pytest.mark.parametrize(("limit", "effort"), [({}, 3), ({"seconds": 600}, 6)])
def test_a_blends_booster_takes_smaller_steps_and_goes_further(limit, effort, capsys):
    run_id, members = blend_of(checkerboard(), ["logistic", "xgboost"], trials=1, **limit)
    (booster,) = (each for each in members if each["family"] == "xgboost")
    params, tuned = booster["params"], booster["tuned"]
    assert params["rounds"] == effort * tuned["rounds"]
    assert params["eta"] * params["rounds"] == pytest.approx(1.5 * tuned["eta"] * tuned["rounds"])
    assert sum(each["weight"] for each in members) == pytest.approx(1)
    run(["rerun", run_id, "--no-plots"])
    assert f"This reproduces the metrics of run {run_id}" in capsys.readouterr().out


@pytest.mark.parametrize("limit", [{}, {"seconds": 600}], ids=["no limit", "time to spare"])
def test_lighter_trials_are_refitted_on_all_training_rows(limit):
    _, members = blend_of(noisy_slope(), ["linear", "xgboost", "lightgbm"], trials=2, **limit)
    assert {each["family"] for each in members} > {"linear"}
    assert not any(each["on_folds"] or each["rows"] for each in members)


def test_the_folds_models_serve_where_a_refit_would_take_too_long(monkeypatch):
    monkeypatch.setattr("trialbook.tuning.final_fits.FinalFits.of_member", lambda *_: None)
    _, members = blend_of(checkerboard(), ["logistic", "xgboost"], trials=1, seconds=600)
    assert [each["on_folds"] for each in members if each["family"] == "xgboost"] == [True]


def test_the_choice_is_said_before_any_model_is_fitted_again(capsys, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("trialbook.pipeline.searched.evaluate_rows", stop)
    with pytest.raises(KeyboardInterrupt):
        blend_of(checkerboard(), ["forest"], trials=1)
    said = r"The folds choose forest: its log loss is 0\.[0-2]\d+ against the baseline's 0\.6\d+\."
    assert re.search(said, capsys.readouterr().err)


@pytest.mark.parametrize("family", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("names", ["ab", "abc"])
def test_a_boosters_first_setting_learns_how_a_few_columns_act_together(family, names):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({name: random.uniform(-1, 1, 1000) for name in names})
    rows["y"] = rows["a"] * rows["b"]
    result = trialbook.search(family, rows, target="y", trials=1, plots=False)
    assert result.metrics["test_r2"] > 0.9
