import pandas as pd
import pytest

from tests.support.logs import assert_same_rows, codes_of, dataset_of, snapshots, tables


def joins_of(dataset):
    return [note for note in dataset.table.notes if "Joined" in note]


def test_it_says_what_was_joined_and_what_was_not():
    orders, related = tables(100)
    related["products"] = related["products"][:20]
    related["weather"] = pd.DataFrame({"id": range(100), "rain": 1.5})
    dataset = dataset_of(orders, related=related)
    rows = len(orders)
    matched = (orders["product_id"] <= 20).sum()
    tickets = len(related["tickets"])
    assert joins_of(dataset) == [
        f"Joined events.customer=customers.id: {rows} of {rows} rows match.",
        f"Joined events.product_id=products.product_id: {matched} of {rows} rows match.",
        f"tickets is a log, timed by opened. Joined tickets.customer_id=events.customer: {tickets} "
        f"of {tickets} rows match.",
    ]
    (warning,) = [notice for notice in dataset.warnings if notice.code == "table_not_joined"]
    assert warning.message.startswith("weather is not used: no key")


def test_keys_of_other_names_are_found_by_their_texts_or_by_join():
    orders, related = tables(100)
    tickets = related["tickets"].rename(columns={"customer_id": "who"})
    name = "tickets in the last 60 days"
    expected = snapshots(orders, related={"tickets": related["tickets"]})[name]
    assert name not in snapshots(orders, related={"tickets": tickets})
    stated = snapshots(orders, related={"tickets": tickets}, join="orders.customer=tickets.who")
    assert stated[name].equals(expected)
    orders["customer"] = orders["customer"].map("C{:03}".format)
    tickets["who"] = tickets["who"].map("C{:03}".format)
    assert snapshots(orders, related={"tickets": tickets})[name].tolist() == expected.tolist()


def test_lines_get_their_entity_and_time_from_their_order():
    orders, _ = tables(100)
    heads = orders[["customer", "date"]].rename_axis("id").reset_index()
    lines = pd.concat([orders[["amount"]] / 2] * 2).rename_axis("order_id").reset_index()
    expected = snapshots(orders, outcome="sum(amount)")
    of_lines = snapshots(lines, related={"orders": heads}, outcome="sum(amount)")
    assert_same_rows(of_lines[["label"]], expected[["label"]])
    heads = heads.rename(columns={"id": "order_id"})
    found = snapshots(heads, related={"lines": lines})["amount in lines in the last 60 days"]
    assert found.tolist() == expected["amount in events in the last 60 days"].tolist()


def test_a_return_counts_from_its_own_date_and_not_from_its_orders():
    orders, _ = tables()
    orders = orders.rename_axis("order_id").reset_index()
    returned = orders[::3].assign(date=lambda rows: rows["date"] + pd.Timedelta(days=25))
    returns = returned[["order_id", "date", "amount"]].rename(columns={"date": "sent_back"})
    found = snapshots(orders, related={"returns": returns})
    assert not [name for name in found if "returns." in name]
    cutoff = found.index.unique("as_of")[-1]
    known = returned[returned["date"] < cutoff]
    expected = (cutoff - known.groupby("customer")["date"].max()).dt.days
    found = found["days without returns"].xs(cutoff, level="as_of").dropna()
    assert found.to_dict() == expected.to_dict()


@pytest.mark.parametrize("keys", [["order_id"], ["customer"], ["order_id", "customer"]])
def test_a_return_that_carries_its_orders_date_counts_from_its_own_too(keys):
    orders = tables(100)[0].rename_axis("order_id").reset_index()
    returns = orders[::4].assign(sent_back=lambda rows: rows["date"] + pd.Timedelta(days=25))
    expected = snapshots(orders, related={"returns": returns[[*keys, "sent_back"]]})
    found = snapshots(orders, related={"returns": returns[[*keys, "date", "sent_back"]]})
    assert "days without returns" in found
    assert_same_rows(found, expected)


@pytest.mark.parametrize("further", ["contract_start", "closed", "closed_if_so", "pulled"])
def test_a_further_date_does_not_move_a_logs_rows(further):
    orders, related = tables(100)
    tickets = related["tickets"][["customer_id", "opened"]]
    first = tickets.groupby("customer_id")["opened"].transform("min")
    closed = tickets["opened"] + pd.to_timedelta(tickets.index % 9, "D")
    dates = {
        "contract_start": first - pd.Timedelta(days=40),
        "closed": closed,
        "closed_if_so": closed.where(tickets.index % 5 > 0),
        "pulled": pd.Timestamp("2024-01-01"),
    }
    found = snapshots(orders, related={"tickets": tickets.assign(**{further: dates[further]})})
    assert_same_rows(found, snapshots(orders, related={"tickets": tickets}))


@pytest.mark.parametrize(
    ("table", "days", "expected"),
    [
        ("calls", {"applied": 0, "rung": 40}, "rung"),
        ("returns", {"ship_date": 2, "order_date": 1, "return_date": 20}, "return_date"),
        ("bills", {"period_start": 1, "period_end": 30, "bill_date": 33, "due": 60}, "bill_date"),
        ("usage", {"period_start": 1, "period_end": 30}, "period_end"),
        ("payments", {"invoice_date": 1, "paid_on": 20, "due_date": 30}, "paid_on"),
        ("incidents", {"incident_date": 1, "reported": 9}, "reported"),
        ("disputed_payments", {"payment_date": 1, "disputed_on": 80}, "disputed_on"),
        ("contracts", {"start_date": 1, "end_date": 365}, "start_date"),
        ("invoices", {"issued": 1, "paid": 20}, "issued"),
        ("orders_2024", {"Order Date": 1, "Ship Date": 4}, "Order Date"),
        ("calls", {"rung": 1, "last_modified": 40}, "rung"),
    ],
)
def test_a_log_goes_by_its_latest_date_unless_another_is_named_as_its_own(table, days, expected):
    orders, _ = tables(100)
    log = orders[::3].drop_duplicates("customer", keep="last")[["customer", "date"]]
    log = pd.concat([log, orders[1::9][["customer", "date"]]], ignore_index=True)
    for name, later in days.items():
        log[name] = log["date"] + pd.Timedelta(days=later + 1)
    log.loc[::40, expected] = pd.NaT
    (note,) = joins_of(dataset_of(orders, related={table: log.drop(columns="date")}))
    assert note.startswith(f"{table} is a log, timed by {expected}, and not by ")


@pytest.mark.parametrize("dropped", ["opened", "Tickets.Opened"])
def test_a_log_is_not_timed_by_a_dropped_date(dropped):
    orders, related = tables(100)
    tickets = related["tickets"].assign(closed=lambda rows: rows["opened"] + pd.Timedelta(days=9))
    found = snapshots(orders, related={"tickets": tickets}, drop=dropped)
    assert_same_rows(found, snapshots(orders, related={"tickets": tickets.drop(columns="opened")}))


def test_a_list_of_cases_that_have_ended_goes_by_their_end():
    orders, related = tables()
    cases = related["tickets"].assign(lost=lambda rows: rows["opened"] + pd.Timedelta(days=60))
    for listed, expected in [(cases["lost"] <= orders["date"].max(), "lost"), (..., "opened")]:
        (note,) = joins_of(dataset_of(orders, related={"cases": cases.loc[listed]}))
        assert note.startswith(f"cases is a log, timed by {expected},")


def test_invoices_with_their_own_number_are_a_log_though_few_customers_have_two():
    orders, _ = tables(100)
    last = orders.drop_duplicates("customer", keep="last")
    invoices = pd.concat([last, orders[:3]], ignore_index=True)[["customer", "date"]]
    invoices = invoices.rename_axis("invoice_no").reset_index()
    (note,) = joins_of(dataset_of(orders, related={"unpaid": invoices}))
    assert note.startswith("unpaid is a log")


def test_returns_that_carry_an_earlier_date_are_no_lookup():
    orders = tables(100)[0].rename_axis("order_id").reset_index()
    returns = orders[::4].assign(sent_back=lambda rows: rows["date"] + pd.Timedelta(days=25))
    returns["made"] = returns["date"] - pd.Timedelta(days=50)
    expected = snapshots(orders, related={"returns": returns[["order_id", "sent_back"]]})
    found = snapshots(orders, related={"returns": returns[["order_id", "made", "sent_back"]]})
    assert_same_rows(found, expected)


def test_whole_copies_in_a_lookup_count_once_and_other_repeats_are_refused():
    orders, related = tables(100)
    customers = related["customers"]
    expected = dataset_of(orders, related={"customers": customers}).table.digest
    twice = pd.concat([customers, customers[:2]])
    assert dataset_of(orders, related={"customers": twice}).table.digest == expected
    twice.iloc[-1, twice.columns.get_loc("region")] = "west"
    with pytest.raises(ValueError, match=r"customers\.id has .* in 2 rows .* would multiply"):
        dataset_of(orders, related={"customers": twice})


@pytest.mark.parametrize(
    ("join", "cause"),
    [
        (None, r"No value of customers\.id \('K1'.* is found in events\.customer \('1'"),
        ("events.customer=customers.region", "No value of"),
        ("events.customer=customers.idd", r"Did you mean 'customers\.id'"),
        ("events.channel=customers.channel", "would multiply"),
        ("events.customer", r"Write it as orders\.customer=customers\.id"),
    ],
)
def test_a_join_that_cannot_be_is_refused(join, cause):
    orders, related = tables(100)
    customers = related["customers"][["id", "region"]]
    customers = customers.assign(id=customers["id"].map("K{}".format), channel="web")
    with pytest.raises(ValueError, match=cause):
        dataset_of(orders, related={"customers": customers}, join=join)


def test_formula_one_is_joined_from_its_raw_files(tables):
    folder = tables / "events" / "f1"
    question = {"entity": "driverId", "horizon": "30d", "outcome": "bool_or(statusId <> 1)"}
    related = sorted(folder.glob("*.csv"))
    dataset = dataset_of(folder / "results.csv", related=related, as_of="1965-01-01", **question)
    layout = dataset.memory.design.layout
    assert all(link.start.column == link.end.column for link in layout.lookups)
    assert {log.time for log in layout.logs.values()} == {"races.date"}
    assert len(layout.joined_tables) == 11
    assert "table_not_joined" not in dict(codes_of(dataset))
