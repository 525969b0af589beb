"""A working folder that commit 0f6d470 left, unpacked in another place."""

from pathlib import Path

import mlflow
import pandas as pd
import pytest

import trialbook
from benchmarks.durability.study_audit import Audit
from tests.tracking.cases import assert_same_answers
from trialbook.tracking.fetching import fetch_run

HERE = Path(__file__).parent / "format_2"
RUNS = ["compare", "costs", "amounts", "forward"]
QUICK = {"table": "claims.csv", "plots": False, "folds": 2}
AMOUNTS = QUICK | {"target": "amount", "coverage": 0.8}


@pytest.mark.parametrize("name", RUNS)
def test_a_model_gives_its_old_answers(results, name):
    found = trialbook.predict(results[name]["model_uri"], "claims.csv")
    assert_same_answers(found, pd.read_csv(f"{name}.csv"), within=1e-6)


def test_the_loader_inside_each_model_works(results):
    folders = [file.parent for file in Path("mlruns").rglob("artifacts/MLmodel")]
    assert len(folders) > 20
    rows = pd.read_csv("claims.csv")
    for folder in folders:
        assert len(mlflow.pyfunc.load_model(folder).predict(rows)) == len(rows)


@pytest.mark.parametrize("name", ["compare", "costs"])
def test_a_model_is_not_scored_on_the_rows_that_it_was_fitted_on(results, name):
    found = trialbook.evaluate(results[name]["model_uri"], "claims.csv", plots=False)
    assert "fitted_rows" in [notice.code for notice in found.warnings]
    assert found.metrics["test_log_loss"] == pytest.approx(
        results[name]["metrics"]["test_log_loss"]
    )


def test_a_comparison_is_retrained(results):
    again = trialbook.retrain(results["amounts"]["model_uri"], "claims.csv", trials=1, plots=False)
    assert "test_coverage" in again.metrics


@pytest.mark.parametrize("name", RUNS)
def test_a_run_reruns_on_the_rows_and_split_that_it_had(results, name):
    again = trialbook.rerun(results[name]["run_id"], plots=False)
    loss = "test_log_loss" if again.classes else "test_rmse"
    assert "rules_changed" in [notice.code for notice in again.warnings]
    assert again.metrics[loss] == pytest.approx(results[name]["metrics"][loss], rel=0.5)
    stored = fetch_run(results[name]["run_id"]).test
    if "weight" in stored:  # today's rules leave out rows of weight 0
        stored = stored[stored["weight"] > 0]
    assert sorted(again.test_predictions["row"]) == sorted(stored["row"])
    assert "This reproduces the metrics" in str(trialbook.rerun(again.run_id, plots=False))


def test_a_comparison_goes_on_with_none_of_its_scores(results):
    result = trialbook.compare(**QUICK, trials=3, study="claims", weight="exposure")
    assert (result.study, result.split["kind"]) == ("claims-rescored", "random")
    assert Audit.of_folder(Path.cwd(), "claims").finished() == 2 * 7
    assert Audit.of_folder(Path.cwd(), "claims-rescored").finished() == 3 * 7


def test_a_search_on_forward_folds_resumes(results):
    result = trialbook.search("lightgbm", **AMOUNTS, time="filed", trials=4, study="forward")
    assert sum(result.trials.values()) == 4


def test_a_changed_option_still_refuses_a_resume(results):
    with pytest.raises(ValueError, match="--seed was 42 and is now 7"):
        trialbook.compare(**AMOUNTS, trials=3, study="amounts", seed=7)
