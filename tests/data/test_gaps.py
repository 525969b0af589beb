"""Labels that look ahead get a gap between fitted and scored rows, and `--gap` sets one."""

import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulations import related_tables
from benchmarks.simulations.snapshots import daily_sales, monthly_sales
from tests.support.snapshots import snapshots
from trialbook.errors import InputError
from trialbook.fitting.dataset import prepare_dataset
from trialbook.fitting.precedent import Precedent
from trialbook.settings import Settings

WEEK = np.timedelta64(7, "D")


def dataset_of(table, **options):
    return prepare_dataset(table, Settings.of({"target": "y"} | options))


def distances(dataset, times):
    """From the last fitted row to the first scored one, for the test and for each fold."""
    times = np.asarray(times)
    parts = [(dataset.split.train, dataset.split.test), *dataset.folds.rows]
    return [times[scored].min() - times[fitted].max() for fitted, scored in parts]


def features(dataset):
    return [column.name for column in dataset.table.features]


@pytest.mark.parametrize("label", ["lapses", "spend", "cancels"])
@pytest.mark.parametrize("ahead", [4, 9])
def test_the_gap_is_as_long_as_the_labels_look_ahead(label, ahead):
    table = snapshots(label, ahead).sample(frac=1, random_state=0)
    dataset = dataset_of(table)
    assert dataset.folds.forward
    assert set(distances(dataset, table["date"])) == {ahead * WEEK}
    assert features(dataset) == ["date", "age", "income"]
    assert f"A gap of {ahead} weeks is left before the test rows and in each fold" in (
        dataset.split.reason
    )
    assert "does not use 'customer'" in dataset.split.reason
    assert len(dataset.all_rows) == len(table)


@pytest.mark.parametrize(
    ("times", "gap"),
    [
        (lambda step: pd.date_range("2019-01-31", periods=40, freq="ME")[step], "6 months"),
        (lambda step: (2019 + step // 12) * 100 + step % 12 + 1, "6 months"),
        (lambda step: [f"{2010 + at // 4}Q{at % 4 + 1}" for at in step], "18 months"),
        (lambda step: step + 1, "6"),
        (lambda step: pd.period_range("2019-01", periods=40, freq="M")[step], "6 months"),
        (
            lambda step: pd.date_range("2019", periods=40, freq="MS").strftime("%b-%y")[step],
            "6 months",
        ),
    ],
)
def test_the_gap_is_in_the_times_own_unit(times, gap):
    table = snapshots()
    step = table.pop("date").rank(method="dense").to_numpy(int) - 1
    dataset = dataset_of(table.assign(stichtag=times(step)))
    assert dataset.split.plan.gap == gap
    assert set(distances(dataset, step)) == {6}


def test_an_unnamed_number_is_no_feature_unless_it_is_asked_for():
    table = snapshots()
    table["customer"] = table["customer"].str[1:].astype(int) * 7919
    table = table.rename(columns={"customer": "kdnr"})
    assert features(dataset_of(table, time="date")) == ["date", "age", "income"]
    asked = dataset_of(table, features=["kdnr", "age"])
    assert (features(asked), asked.split.plan.gap) == (["kdnr", "age"], "6 weeks")


def test_an_income_in_whole_numbers_is_no_identifier():
    table = snapshots().round({"income": 0})[["income", "customer", "date", "y"]]
    assert features(dataset_of(table)) == ["income", "date"]


def test_with_no_identifier_a_trait_tells_the_customers_apart():
    dataset = dataset_of(snapshots().drop(columns="customer"))
    assert (dataset.split.plan.gap, features(dataset)) == ("6 weeks", ["date", "age", "income"])


def test_a_few_shops_with_long_histories_stay_a_feature():
    dataset = dataset_of(snapshots("spend", count=4, weeks=300))
    assert dataset.split.plan.gap == "6 weeks"
    assert "customer" in features(dataset)


def test_folds_with_no_room_for_the_gap_keep_each_customer_whole():
    table = snapshots(weeks=15)
    dataset = dataset_of(table)
    assert distances(dataset, table["date"])[0] == 6 * WEEK
    for fitted, held in dataset.folds.rows:
        assert not set(table["customer"][fitted]) & set(table["customer"][held])
    assert "keep each 'customer' whole" in dataset.split.reason


def test_a_test_table_that_follows_gets_the_gap_too():
    table = snapshots()
    dataset = dataset_of(table[:4500], test_data=table[4500:])
    assert set(distances(dataset, table["date"])) == {6 * WEEK}


def test_a_test_table_that_shares_a_date_gets_the_gap_too():
    table = snapshots()
    dataset = dataset_of(table[:4500], test_data=table[4350:], gap="6w")
    times = pd.concat([table["date"][:4500], table["date"][4350:]])
    assert distances(dataset, times)[0] == 6 * WEEK
    assert "is left before the test rows" in dataset.split.reason


def test_a_test_table_of_the_same_period_is_said_to_have_no_gap():
    table = snapshots().sample(frac=1, random_state=0)
    dataset = dataset_of(table[:5000], test_data=table[5000:])
    assert len(dataset.split.train) == 5000
    assert "is left in each fold. There is no gap before the test rows" in dataset.split.reason
    assert "likely too good" in dataset.split.reason
    with pytest.raises(InputError, match="cannot be left before --test-data"):
        dataset_of(table[:5000], test_data=table[5000:], gap="6w")


@pytest.mark.parametrize("options", [{}, {"time": "date"}, {"gap": "13w"}])
@pytest.mark.parametrize(("label", "weeks"), [("lapses", 4), ("lapses", 12), ("spend", 5)])
def test_a_table_with_no_room_for_the_gap_holds_out_whole_customers(label, weeks, options):
    table = snapshots(label, ahead=13, count=400, weeks=weeks)
    dataset = dataset_of(table, **options)
    for fitted, held in [(dataset.split.train, dataset.split.test), *dataset.folds.rows]:
        assert not set(table["customer"][fitted]) & set(table["customer"][held])
    assert "customer" not in features(dataset)
    assert "too short a time for a gap" in dataset.split.reason
    if "time" in options:
        assert distances(dataset, table["date"])[0] == WEEK
    if "gap" in options:
        assert dataset.split.plan.window == "13 weeks"


@pytest.mark.parametrize(("gap", "is_said"), [(0, True), ("2w", True), ("40d", False)])
def test_a_gap_that_is_clearly_too_short_is_said_to_be(gap, is_said):
    assert ("score is too good" in dataset_of(snapshots(), gap=gap).split.reason) == is_said


def test_a_tenure_that_grows_is_not_extreme():
    table = snapshots()
    table["tenure"] = table["date"].rank(method="dense") * 7
    assert "extreme_values" not in [n.code for n in dataset_of(table, gap="26w").warnings]
    table.loc[5999, "tenure"] = 999_999
    assert "extreme_values" in [n.code for n in dataset_of(table, gap="26w").warnings]


@pytest.mark.parametrize(
    "make", [related_tables.panel, related_tables.log, daily_sales, monthly_sales]
)
@pytest.mark.parametrize("seed", range(2))
def test_other_panels_and_logs_get_no_gap(make, seed):
    table, _ = make(np.random.default_rng(seed))
    assert dataset_of(table).split.plan.looks_ahead is None


def test_labels_whose_windows_do_not_overlap_get_no_gap():
    assert dataset_of(snapshots(ahead=1), time="date").split.plan.gap is None


@pytest.mark.parametrize(
    ("gap", "weeks"),
    [(0, 1), ("15d", 3), ("2 Weeks", 2), ("2 months", 9), ("4 steps", 4), (timedelta(21), 3)],
)
def test_the_option_overrules_the_evidence(gap, weeks):
    table = snapshots()
    assert distances(dataset_of(table, gap=gap), table["date"])[0] == weeks * WEEK


def test_a_gap_asks_for_a_split_by_time():
    table = snapshots(ahead=1)
    assert dataset_of(table).split.kind == "random"
    assert set(distances(dataset_of(table, gap="3w"), table["date"])) == {3 * WEEK}
    table["date"] = table["date"].rank(method="dense") / 10
    assert distances(dataset_of(table, time="date", gap=0.3), table["date"]) == pytest.approx(
        [0.3] * 6
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"gap": "3m"}, "such as 90d"),
        ({"gap": -1}, "such as 90d"),
        ({"gap": "1.5 months"}, "whole ones"),
        ({"gap": 5}, "needs a unit"),
        ({"gap": "5d", "time": "age"}, "needs dates"),
        ({"gap": "2y"}, "no row to train on"),
        ({"gap": "9" * 12 + "d"}, "shorter one"),
        ({"gap": "5d", "split": "random"}, "but --split random asks"),
        ({"gap": "5d", "group": "customer"}, "but --group 'customer' asks"),
    ],
)
def test_a_gap_that_cannot_be_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        dataset_of(snapshots(count=20), **options)


def test_a_stored_split_stays_as_it_is_unless_there_are_new_rows():
    def gap_of(table, plan, **precedent):
        kept = Precedent(split_plan=json.loads(json.dumps(plan)), **precedent)
        return prepare_dataset(table, Settings(), kept).split.plan.gap

    assert gap_of(snapshots(ahead=1), dataset_of(snapshots()).split.plan.to_dict()) == "6 weeks"
    of_format_3 = {"group": None, "time": ["date"], "copies": None, "found": True, "questions": []}
    assert gap_of(snapshots(), of_format_3) is None
    assert gap_of(snapshots(), of_format_3, has_new_rows=True) == "6 weeks"
    of_short_table = dataset_of(snapshots(weeks=6)).split.plan.to_dict()
    assert of_short_table["group"] == "customer"
    assert gap_of(snapshots(), of_short_table) is None
    assert gap_of(snapshots(), of_short_table, has_new_rows=True) == "6 weeks"
