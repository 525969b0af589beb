import numpy as np
import pandas as pd

from tests.support.logs import codes_of, dataset_of, tables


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
