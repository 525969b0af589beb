"""A working folder that commit c18a053 left, unpacked in another place."""

from pathlib import Path

import pandas as pd
import pytest

import trialbook
from benchmarks.durability.study_audit import Audit
from tests.compatibility.format_3.make_store import deliveries, visitors
from tests.tracking.cases import assert_same_answers
from trialbook.families.linear import Linear
from trialbook.families.parameters import Range
from trialbook.tracking.fetching import fetch_run

HERE = Path(__file__).parent / "format_3"


@pytest.mark.parametrize("name", ["deliveries", "late", "visitors"])
def test_a_model_gives_its_old_answers(results, name):
    answers = trialbook.predict(results[name]["model_uri"], f"{name}.csv")
    assert_same_answers(answers, pd.read_csv(f"{name}_answers.csv"), within=1e-6)


@pytest.mark.parametrize(("noise", "verdict"), [(1, "holds"), (1.5, "worse")])
def test_a_model_is_judged_by_the_predictions_that_its_run_stored(results, noise, verdict):
    later = deliveries(300, 1, noise)
    assert trialbook.evaluate("models:/deliveries@live", later, plots=False).verdict == verdict


@pytest.mark.parametrize("noise_after", [None, 300])
def test_a_forecast_is_judged_by_the_interval_that_it_stored(results, noise_after):
    later = visitors(440, noise_after)
    evaluation = trialbook.evaluate(results["visitors"]["model_uri"], later, plots=False)
    assert (evaluation.verdict == "worse") == bool(noise_after)


def test_a_comparison_resumes_and_is_paired_with_the_old_one(results):
    options = {"families": ["linear", "lightgbm"], "coverage": 0.9, "folds": 3, "plots": False}
    again = trialbook.compare("deliveries.csv", trials=2, **options)
    assert trialbook.diff(results["deliveries"]["run_id"], again.run_id).verdict == "tied"
    trialbook.compare("deliveries.csv", study="deliveries", trials=3, **options)
    assert Audit.of_folder(Path.cwd(), "deliveries").finished() == 3 * 2


@pytest.mark.parametrize("name", ["deliveries", "late"])
def test_a_run_is_reproduced_and_not_refitted(results, name):
    again = trialbook.rerun(results[name]["run_id"], plots=False)
    assert "This reproduces the metrics" in str(again)
    assert "trialbook.refit" not in fetch_run(again.run_id).tags


@pytest.mark.parametrize("name", ["deliveries", "late", "visitors"])
def test_a_model_is_retrained_on_all_rows(results, name):
    again = trialbook.retrain(results[name]["model_uri"], f"{name}.csv", plots=False)
    assert fetch_run(again.run_id).tags["trialbook.refit"] == "true"


def test_a_resumed_study_keeps_its_ranges(results, monkeypatch):
    monkeypatch.setattr(Linear, "space", lambda *_: {"alpha": Range(1e7, 1e8, log=True)})
    options = {"coverage": 0.9, "folds": 3, "plots": False}
    trialbook.compare("deliveries.csv", study="deliveries", trials=4, **options)
    trials = Audit.of_folder(Path.cwd(), "deliveries").trials()
    ranges = [trials["deliveries/linear", number].distributions["alpha"] for number in range(4)]
    assert len(set(ranges)) == 1


def test_a_forecasts_study_goes_on_under_another_name_and_keeps_its_metric(results):
    options = {"time": "day", "horizon": 7, "folds": 3, "plots": False}
    again = trialbook.forecast("visitors.csv", study="visitors", trials=1, **options)
    assert "rules_changed" in [notice.code for notice in again.warnings]
    assert "cv_mase" in again.metrics
    assert Audit.of_folder(Path.cwd(), "visitors-rescored").finished()
