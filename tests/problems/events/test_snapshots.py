"""Labels and features, beside the same worked out in pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.logs import assert_same_rows, dataset_of, snapshots, tables
from trialbook.settings import Settings

DAY = pd.Timedelta(days=1)


@pytest.mark.parametrize(
    ("outcome", "horizon", "of_window", "of_nothing"),
    [
        ("count(*) = 0", 60, lambda rows: False, True),
        (
            "sum(amount) FILTER (channel = 'web')",
            30,
            lambda rows: rows.amount[rows.channel == "web"].sum(),
            0,
        ),
        ("avg(Amount)", "2 months", lambda rows: rows.amount.mean(), None),
        ("bool_or(category = 'toys')", 30, lambda rows: (rows.category == "toys").any(), None),
    ],
)
def test_a_label_is_the_outcome_of_the_window_after_its_cutoff(
    outcome, horizon, of_window, of_nothing
):
    orders, related = tables(60)
    is_days = isinstance(horizon, int)
    found = snapshots(
        orders,
        outcome=outcome,
        horizon=f"{horizon}d" if is_days else horizon,
        related=related["products"],
    )["label"]
    orders = orders.merge(related["products"])
    expected = {}
    for cutoff in found.index.unique("as_of"):
        end = cutoff + (horizon * DAY if is_days else pd.DateOffset(months=2))
        assert end <= orders["date"].max()
        windows = dict(
            list(orders[orders["date"].between(cutoff, end, "left")].groupby("customer"))
        )
        for customer in orders["customer"][orders["date"] < cutoff].unique():
            label = of_window(windows[customer]) if customer in windows else of_nothing
            if label is not None:
                expected[customer, cutoff] = label
    assert found.to_dict() == pytest.approx(expected, rel=1e-5)


def test_features_are_what_their_names_say():
    orders, related = tables()
    found = snapshots(orders, related=related, outcome="sum(amount)")
    cutoff = found.index.unique("as_of")[-1]
    found = found.xs(cutoff, level="as_of")
    past = orders[orders["date"] < cutoff].merge(related["products"])
    past["ago"] = (cutoff - past["date"]).dt.days
    tickets = related["tickets"].query("opened < @cutoff and topic == 'complaint'")

    def each(values, rows=past):
        return values.groupby(rows["customer"])

    visits = past.drop_duplicates(["customer", "date"])
    customers = related["customers"].set_index("id")
    expected = {
        "days without events": each(past["ago"]).min(),
        "days since events began": each(past["ago"]).max(),
        "events in the last 20 days": each(past["ago"] <= 20).sum(),
        "days with events in the last 180 days": each(visits["ago"] <= 180, visits).sum(),
        "usual days between events": each(visits["ago"], visits).agg(
            lambda ago: ago.sort_values().diff().mean()
        ),
        "amount in events in the last 60 days": each(past["amount"] * (past["ago"] <= 60)).sum(),
        "mean amount in events so far": each(past["amount"]).mean(),
        "new values of product_id in events so far": each(past["product_id"]).nunique(),
        "share of events with products.category toys so far": each(
            past["category"] == "toys"
        ).mean(),
        "days without tickets with topic complaint": (
            cutoff - tickets.groupby("customer_id")["opened"].max()
        ).dt.days,
        "days since customers.signup": (cutoff - customers["signup"]).dt.days,
    }
    buyers = found.index.intersection(past["customer"].unique())
    for name, values in expected.items():
        np.testing.assert_allclose(found[name][buyers], values.reindex(buyers), 1e-5, err_msg=name)
    assert found["plan"].tolist() == customers["plan"][found.index].tolist()


@pytest.fixture(scope="module")
def trained():
    orders, related = tables(100)
    return dataset_of(orders, related=related, outcome="max(amount) > 40").memory


def features_at(memory, orders, related, cutoff):
    with memory.opened(orders, Settings(related=related)) as log:
        subjects = log.subjects_at(np.array([cutoff, cutoff + 40]))
        features = log.features(subjects, memory.design.features)
    return features[subjects["cutoff"] == cutoff]


@settings(max_examples=8)
@given(days=st.integers(100, 450), seed=st.integers(0, 99))
def test_changing_any_row_from_a_cutoff_on_changes_no_feature_at_it(trained, days, seed):
    orders, related = tables(100)
    cutoff = trained.first + days
    moment = trained.design.clock.times([cutoff])[0]
    random = np.random.default_rng(seed)

    def changed(log, time):
        later = log[log[time] >= moment].sample(frac=1.5, replace=True, random_state=random)
        later = later.apply(random.permutation).astype(log.dtypes)
        later[time] = moment + random.choice([0, 0, 1, 30], len(later)) * DAY
        return pd.concat([later, log[log[time] < moment]])

    expected = features_at(trained, orders, related, cutoff)
    related["tickets"] = changed(related["tickets"], "opened")
    assert_same_rows(features_at(trained, changed(orders, "date"), related, cutoff), expected)


def test_no_fitted_window_reaches_a_scored_cutoff():
    dataset = dataset_of(tables()[0])
    cutoffs = dataset.table.frame["as_of"]
    assert len(dataset.folds) >= 3
    for fitted, held in [*dataset.folds.rows, (dataset.split.train, dataset.split.test)]:
        assert cutoffs[fitted].max() + 60 * DAY <= cutoffs[held].min()


def test_rows_from_as_of_on_are_as_good_as_absent():
    orders, related = tables()
    found = dataset_of(orders, related=related["tickets"], as_of="1 Feb 2023")
    tickets = related["tickets"].query("opened < '2023-02-01'")
    expected = dataset_of(orders.query("date < '2023-02-01'"), related=tickets, as_of="2023-02-01")
    assert found.table.digest == expected.table.digest
    assert found.table.frame["as_of"].max() == pd.Timestamp("2023-02-01") - 60 * DAY


def test_a_derived_column_may_read_a_lookup_and_be_the_outcome():
    orders, related = tables()
    products = related["products"].assign(margin=np.linspace(0.1, 0.4, 30))
    derived = snapshots(
        orders, related=products, derive="profit = amount * margin", outcome="sum(profit)"
    )
    orders["profit"] = orders["amount"] * orders.merge(products, "left")["margin"]
    given = snapshots(orders, outcome="sum(profit)")
    names = ["label", "profit in events in the last 60 days"]
    assert_same_rows(derived[names], given[names])


def test_a_log_of_more_subjects_than_needed_keeps_the_same_entities_throughout(monkeypatch):
    monkeypatch.setattr("trialbook.problems.events.schedule.MOST_SUBJECTS", 1000)
    orders, _ = tables()
    found = snapshots(orders)
    assert 500 < len(found) < 1500
    at_last = found.xs(found.index.unique("as_of")[-1], level="as_of").index
    assert set(found.index.unique("customer")) == set(at_last)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"outcome": "amount > 5"}, "is no aggregate"),
        ({"outcome": "sum(amount) + amount"}, "Give an aggregate"),
        ({"outcome": "sum(amout)"}, "Did you mean 'amount'"),
        ({"outcome": 'bool_or(channel = "web")'}, "single quotes"),
        ({"outcome": "bool_or(channel = 1)"}, "cannot be worked out"),
        ({"outcome": "bool_or(channel = 'Web')"}, "'False' for every entity"),
        ({"outcome": "max(date)"}, "gives a time"),
        ({"outcome": None}, "also needs --outcome"),
        ({"horizon": "300d"}, r"too short a history .* at most 1\d\d days"),
        ({"horizon": 90}, "needs a unit"),
        ({"horizon": "6h"}, "whole days"),
        ({"entity": "custmer"}, "Did you mean 'customer'"),
        ({"time": "channel"}, "holds text"),
        ({"as_of": "soon"}, "is no time"),
        ({"as_of": "2001-01-01"}, "no row .* before --as-of"),
        ({"gap": "7d"}, "less than the horizon"),
        ({"split": "random"}, "overlap"),
        ({"target": "amount"}, "--outcome does that"),
        ({"drop": "colour"}, "not a column"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        dataset_of(tables(60)[0], **options)
