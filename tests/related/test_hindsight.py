import numpy as np
import pandas as pd

from tests.support.logs import codes_of, dataset_of, snapshots, tables


def left_out(dataset):
    return {column for code, column in codes_of(dataset) if code == "knows_the_future"}


def test_what_was_written_today_is_left_out_whatever_its_name_and_traits_stay():
    orders, related = tables(800)
    names = {"is_active": "aktiv", "last_order": "zuletzt", "spent": "umsatz"}
    customers = related["customers"].rename(columns=names)
    by_customer = orders.groupby("customer")
    customers["stufe"] = pd.qcut(by_customer.size().to_numpy(), 3, labels=["c", "b", "a"])
    customers["grund"] = np.where(customers["aktiv"], None, "moved")
    customers["age"] = np.random.default_rng(0).integers(18, 80, len(customers))
    dataset = dataset_of(orders, related={"customers": customers}, derive="x = umsatz / age")
    assert left_out(dataset) == {"aktiv", "zuletzt", "umsatz", "stufe", "grund"}
    looked_up = {f.column for f in dataset.memory.design.features.values() if f.history is None}
    kept = {"customers.plan", "customers.region", "customers.signup", "customers.age"}
    assert looked_up - {None} == kept


def test_features_overrules_that():
    orders, related = tables()
    dataset = dataset_of(orders, related=related, features=["is_active", "amount"])
    names = [column.name for column in dataset.table.features]
    assert "is_active" in names
    assert not [name for name in names if "plan" in name or "channel" in name]
    assert "is_active" not in left_out(dataset)


def test_what_a_ticket_gets_when_it_is_closed_is_left_out():
    orders, related = tables()
    tickets = related["tickets"]
    is_closed = np.random.default_rng(0).random(len(tickets)) < 0.8
    tickets.insert(0, "closed", (tickets["opened"] + pd.Timedelta(days=20)).where(is_closed))
    tickets["state"] = np.where(is_closed, "done", "open")
    tickets["rating"] = pd.Series(tickets.index % 5).where(is_closed)
    dataset = dataset_of(orders, related={"tickets": tickets})
    assert left_out(dataset) == {"state", "rating"}
    assert dataset.memory.design.layout.logs["tickets"].time == "opened"


def test_the_same_columns_are_found_in_a_flat_export():
    orders, related = tables(800)
    customers = related["customers"].rename(columns={"id": "customer", "is_active": "aktiv"})
    assert left_out(dataset_of(orders.merge(customers))) == {"aktiv", "spent"}


def test_an_outcome_that_is_filled_in_later_has_no_labels_until_then():
    orders, _ = tables()
    random = np.random.default_rng(0)
    days = pd.Series(random.integers(1, 50, len(orders)))
    paid_on = orders["date"] + pd.to_timedelta(days, "D")
    is_paid = paid_on <= orders["date"].max()
    orders = orders.assign(
        paid_on=paid_on.where(is_paid),
        tage=days.where(is_paid),
        offen=orders["amount"] * ~is_paid,
        mahnungen=days // 15,
    )
    dataset = dataset_of(orders, outcome="bool_or(tage > 40)")
    assert left_out(dataset) == {"tage", "offen", "mahnungen"}
    last_window_ends = dataset.table.frame["as_of"].max() + pd.Timedelta(days=60)
    assert is_paid[orders["date"] < last_window_ends].mean() > 0.999


def test_a_months_sum_is_known_only_when_the_month_is_over():
    orders, _ = tables(100)
    months = orders["date"].dt.strftime("%Y-%m").rename("month")
    monthly = orders.groupby(["customer", months])["amount"].sum().reset_index()
    found = snapshots(orders, related={"monthly": monthly})["mean amount in monthly so far"]
    for cutoff, values in found.dropna().groupby("as_of"):
        finished = monthly[monthly["month"] < f"{cutoff:%Y-%m}"].groupby("customer")["amount"]
        np.testing.assert_allclose(values, finished.mean(), rtol=1e-5)


def test_a_reason_that_only_some_leavers_gave_is_found():
    orders, related = tables(800)
    customers = related["customers"]
    has_told = ~customers["is_active"] & (customers.index % 2 == 0)
    customers = customers[["id", "plan", "region"]].assign(grund=np.where(has_told, "price", None))
    assert left_out(dataset_of(orders, related={"customers": customers})) == {"grund"}


def test_a_status_that_is_changed_in_place_is_no_feature_and_gives_no_early_label():
    orders, _ = tables()
    age = (orders["date"].max() - orders["date"]).dt.days
    random = np.random.default_rng(0)
    days_to_pay = np.where(random.random(len(orders)) < 0.9, random.uniform(3, 25, len(age)), 999)
    orders["stand"] = np.where(days_to_pay < age, "paid", "open")
    assert left_out(dataset_of(orders)) == {"stand"}

    cutoffs = dataset_of(orders, outcome="bool_or(stand = 'open')").table.frame["as_of"]
    unlabelled = orders["date"].max() - cutoffs.max() - pd.Timedelta(days=60)
    assert 20 <= unlabelled.days <= 50


def test_a_column_that_moves_with_the_calendar_is_not_taken_for_one_that_is_changed():
    orders, _ = tables(800)
    orders["month"] = orders["date"].dt.month_name()
    orders["is_weekend"] = orders["date"].dt.day_of_week > 4
    orders["by_app"] = np.random.default_rng(0).random(len(orders)) < orders.index / len(orders)
    is_lately = orders["date"] > orders["date"].max() - pd.Timedelta(days=20)
    orders["fee"] = np.where(is_lately, 2.5, 2.0)
    assert not left_out(dataset_of(orders))


def test_labels_wait_for_the_slowest_change_although_a_due_date_comes_sooner():
    orders, _ = tables(800)
    age = (orders["date"].max() - orders["date"]).dt.days
    is_lost = np.random.default_rng(0).random(len(orders)) < 0.1
    orders["due"] = orders["date"] + pd.Timedelta(days=14)
    orders["status"] = np.where(is_lost & (age > 70), "written off", "sent")
    dataset = dataset_of(orders, outcome="bool_or(status = 'written off')", horizon="30d")
    assert 70 <= dataset.memory.design.settling <= 150


def test_what_is_derived_from_a_later_date_is_no_feature():
    orders, _ = tables()
    orders["shipped"] = orders["date"] + pd.to_timedelta(orders.index % 9, "D")
    dataset = dataset_of(orders, derive="wait = shipped - date")
    assert left_out(dataset) == {"shipped"}
    assert not [name for name in dataset.table.frame if "wait" in name]
