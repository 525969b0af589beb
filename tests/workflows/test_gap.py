"""A gap holds from the first run to those that repeat it."""

import pytest

import trialbook
from tests.support.snapshots import snapshots
from trialbook.errors import InputError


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


@pytest.mark.usefixtures("store")
def test_rows_within_a_models_gap_are_not_scored():
    table = snapshots(count=60)
    weeks = (table["date"] - table["date"].min()).dt.days // 7
    options = {"plots": False, "rounds": 5, "gap": "6w"}
    holder = trialbook.train(
        "lightgbm", table[weeks < 24], register="m@live", force=True, **options
    )

    with pytest.raises(InputError, match=r"gap of 6 weeks .* 'date' is 2023-07-24 or later"):
        trialbook.promote(holder.model_uri, "m@other", table[weeks.between(20, 28)])
    scored = trialbook.evaluate(holder.model_uri, table, plots=False)
    assert "300 of the 2,400 labelled rows are left out. They lie within" in scored.conclusion
    beyond = trialbook.evaluate(holder.model_uri, table[weeks >= 29], plots=False)
    assert scored.metrics["test_log_loss"] == beyond.metrics["test_log_loss"]

    others = table[weeks == 25].assign(customer=lambda rows: "new " + rows["customer"])
    assert trialbook.diff(holder, holder, on=others).warnings == []

    # Its test rows are weeks 22 to 30, of which the holder may answer the last two.
    rival = trialbook.train("lightgbm", table[weeks < 31], register="m@live", **options)
    (stayed,) = [notice for notice in rival.warnings if notice.code == "alias_not_moved"]
    assert "on 120 of its run's test rows" in stayed.message
