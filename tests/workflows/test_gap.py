"""A gap holds from the first run to those that repeat it."""

import pytest

import trialbook
from tests.support.snapshots import snapshots


@pytest.mark.usefixtures("store")
def test_chance_is_not_predicted_and_the_gap_is_kept():
    table = snapshots(count=100)
    options = {"families": ["lightgbm"], "trials": 1, "folds": 2, "plots": False, "refit": False}
    first = trialbook.compare(table, time="date", **options)
    assert first.metrics["test_roc_auc"] < 0.58
    assert "A gap of 6 weeks" in first.split["reason"]
    again = trialbook.rerun(first.run_id, table, plots=False)
    assert again.metrics["test_roc_auc"] == first.metrics["test_roc_auc"]
    retrained = trialbook.retrain(first.model_uri, snapshots(ahead=1, count=30), plots=False)
    assert "A gap of 6 weeks" in retrained.split["reason"]
