"""Run, change, run again."""

import sqlite3
from contextlib import closing
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import trialbook
from benchmarks.simulations.churn import customers, houses
from tests.support.orders import codes
from trialbook.tracking.location import sqlite_file
from trialbook.tracking.messages import KIND_TAG, TEST_ROWS_TAG

pytestmark = pytest.mark.usefixtures("module_store")
ROWS = customers(900)
QUICK = {"plots": False, "target": "churn"}


def search(rows, **options):
    return trialbook.search("logistic", rows, trials=1, **QUICK, **options)


def changed(found):
    return {each["what"]: (each["a"], each["b"]) for each in found.changes}


@pytest.fixture(scope="module")
def without_price(module_store):
    return search(ROWS.drop(columns="price"), name="before", note="no price yet", tag="step=1")


@pytest.fixture(scope="module")
def with_price(without_price):
    return search(ROWS, name="after", tag={"step": 2})


def test_a_helpful_column_is_settled_on_the_folds(without_price, with_price):
    found = trialbook.diff("before", with_price.run_id[:8])
    assert (found.verdict, found.same_test_rows) == ("b_better", True)
    assert changed(found)["column price"] == (None, "number")
    gap = with_price.metrics["cv_log_loss"] - without_price.metrics["cv_log_loss"]
    assert (found.difference["on"], found.difference["value"]) == ("folds", pytest.approx(gap))
    assert found.difference["low"] < gap < found.difference["high"] < 0
    assert trialbook.diff(with_price, without_price).verdict == "a_better"
    assert trialbook.diff(with_price, with_price).verdict == "tied"


def test_a_parameter_is_judged_on_the_test_rows_and_names_its_run(module_store):
    a, b = (trialbook.train("logistic", ROWS, C=c, **QUICK) for c in (100, 0.001))
    found = trialbook.diff(a, b)
    assert (changed(found), found.verdict) == ({"parameter C": (100, 0.001)}, "a_better")
    gap = b.metrics["test_log_loss"] - a.metrics["test_log_loss"]
    assert (found.difference["on"], found.difference["value"]) == ("test_rows", pytest.approx(gap))
    assert "C=100" in module_store.get_run(a.run_id).info.run_name


def test_sorting_moves_the_split_unless_the_rows_have_an_id(with_price):
    ordered = ROWS.sort_values("price")
    moved = trialbook.diff(with_price, search(ordered))
    assert (moved.same_test_rows, moved.difference["on"]) == (False, "test_rows")
    assert "--id" in moved.conclusion

    kept = trialbook.diff(*(search(rows, id="customer") for rows in (ROWS, ordered)))
    assert (kept.same_test_rows, kept.verdict, kept.difference["on"]) == (True, "tied", "folds")


def test_where_nothing_can_be_paired_it_says_how_to_get_there(with_price):
    found = trialbook.diff(with_price, search(customers(300, seed=1)))
    assert (found.verdict, found.difference) == ("not_comparable", None)
    assert "--id" in found.conclusion


def test_runs_lists_sorts_and_filters(without_price, with_price):
    listed = trialbook.runs(sort="cv_log_loss").runs
    assert "trial" not in {run["kind"] for run in listed}
    losses = [run["metrics"]["cv_log_loss"] for run in listed if "cv_log_loss" in run["metrics"]]
    assert losses == sorted(losses)
    (run,) = trialbook.runs(tag="step=1").runs
    assert run.keys() == {"run_id", "name", "kind", "family", "table", "started", "metrics", "note"}
    assert (run["name"], run["note"], run["family"]) == ("before", "no price yet", "logistic")
    assert run["run_id"] == without_price.run_id


def test_only_a_large_store_is_analyzed_and_a_busy_one_is_listed_all_the_same(
    without_price, with_price, module_store, monkeypatch
):
    with closing(sqlite3.connect(sqlite_file(module_store.tracking_uri))) as other:

        def analyzed():
            return other.execute("SELECT 1 FROM sqlite_master WHERE name='sqlite_stat1'").fetchall()

        expected = trialbook.runs(sort="cv_log_loss").runs
        assert not analyzed()
        monkeypatch.setattr("trialbook.tracking.store._LARGE_BYTES", 0)
        other.execute("BEGIN IMMEDIATE")
        assert trialbook.runs(sort="cv_log_loss").runs == expected
        other.rollback()
        assert trialbook.runs(sort="cv_log_loss").runs == expected
        assert analyzed()


def test_predictions_are_stored_with_their_rows_keys(with_price, module_store):
    for name, rows in (("test_predictions", 270), ("oof_predictions", 630)):
        stored = pd.read_parquet(
            module_store.download_artifacts(with_price.run_id, f"{name}.parquet")
        )
        pd.testing.assert_frame_equal(stored, getattr(with_price, name))
        assert stored["row"].nunique() == rows
        assert stored["true"].tolist() == ROWS["churn"].iloc[stored["row"] - 1].tolist()
    test = with_price.test_predictions
    assert log_loss(test["true"], test["probability_yes"]) == pytest.approx(
        with_price.metrics["test_log_loss"]
    )


def test_many_runs_on_the_same_test_rows_are_warned_of(with_price, module_store):
    key = module_store.get_run(with_price.run_id).data.tags[TEST_ROWS_TAG]
    assert "test_rows_reused" not in codes(with_price)
    for _ in range(20):
        made = module_store.create_run("0", tags={TEST_ROWS_TAG: key, KIND_TAG: "train"})
        module_store.set_terminated(made.info.run_id)
    assert "test_rows_reused" in codes(trialbook.train("logistic", ROWS, **QUICK))
    assert "test_rows_reused" not in codes(trialbook.train("logistic", ROWS, seed=1, **QUICK))


@pytest.mark.parametrize("metric", [None, "accuracy"])
def test_a_threshold_is_judged_by_the_decisions_that_it_changes(metric):
    a, b = [
        trialbook.train("logistic", ROWS, threshold=t, metric=metric, **QUICK) for t in (0.5, 0.05)
    ]
    found = trialbook.diff(a, b)
    assert (found.verdict, found.difference["metric"]) == ("a_better", "accuracy")
    gap = b.metrics["test_accuracy"] - a.metrics["test_accuracy"]
    assert found.difference["value"] == pytest.approx(gap)


def test_a_fits_seed_names_no_winner_and_a_better_family_still_wins():
    random = np.random.default_rng(3)
    rows = pd.DataFrame(random.normal(size=(3000, 4)), columns=list("abcd"))
    rows["y"] = 3 * np.cos(rows["a"]) + rows["b"] * rows["c"] + random.normal(0, 0.3, 3000)
    options = {"test_data": rows[1000:], "plots": False}
    nets = [trialbook.train("mlp", rows[:1000], seed=seed, **options) for seed in range(4)]
    verdicts = [trialbook.diff(a, b).verdict for a, b in combinations(nets, 2)]
    assert verdicts.count("tied") + verdicts.count("unclear") >= 5
    line = trialbook.train("linear", rows[:1000], **options)
    assert trialbook.diff(line, nets[0]).verdict == "b_better"


def test_runs_are_sorted_by_the_direction_of_the_users_own_metric():
    def shortfall(y_true, y_pred):
        return float(np.mean(np.abs(y_true - y_pred)))

    def error_free_share(y_true, y_pred):
        return float(np.mean(np.abs(y_true - y_pred) < 20_000))

    for metric, is_loss in ((shortfall, True), (error_free_share, False)):
        name = metric.__name__
        for alpha in (300, 1, 3000):
            trialbook.train(
                "linear", houses(), alpha=alpha, metric=metric, experiment=name, plots=False
            )
        scores = [run["metrics"][f"test_{name}"] for run in trialbook.runs(name, sort=name).runs]
        assert scores == sorted(set(scores), reverse=not is_loss)
