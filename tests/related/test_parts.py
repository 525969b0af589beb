"""A table over several files or sheets gives the same rows as the whole one."""

import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.logs import LAPSE, assert_same_rows, dataset_of, snapshots, tables
from trialbook.errors import InputError
from trialbook.io.options import ReadOptions
from trialbook.related.parts import with_parts_joined
from trialbook.related.sources import named_sources
from trialbook.related.store import Store
from trialbook.sql.engine import connect, quoted


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def workbook(name, sheets):
    with pd.ExcelWriter(name) as book:
        for title, table in sheets.items():
            table.to_excel(book, sheet_name=title, index=False)
    return name


def halves(table):
    """They overlap, and the second has its columns in another order and letter case."""
    middle = len(table) // 2
    return table[: middle + 5], table[middle:].iloc[:, ::-1].rename(columns=str.title)


def messages_of(log, **options):
    return " ".join(notice.message for notice in dataset_of(log, **options).warnings)


@pytest.mark.parametrize("titles", [("Year 2022", "Year 2023"), ("Jan", "February"), ("Q4", "ytd")])
def test_a_log_goes_on_over_sheets(titles):
    orders, _ = tables(60)
    book = workbook("events.xlsx", dict(zip(titles, halves(orders), strict=True)))
    assert_same_rows(snapshots(book), snapshots(orders))


def test_a_log_goes_on_over_files_however_each_was_saved():
    orders, _ = tables(60)
    first, second = halves(orders)
    first.to_csv("events_2022.csv", index=False)
    second[:-20].assign(coupon="none").to_csv(
        "events_2023.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
    )
    second[-20:].to_parquet("events_2024.parquet", index=False)
    second[:0].to_csv("events_2025.csv", index=False)
    related = ["events_2022.csv", "events_2024.parquet", "events_2025.csv"]
    assert_same_rows(snapshots("events_2023.csv", related=related), snapshots(orders))
    assert "Left out 'coupon'" in messages_of("events_2023.csv", related=related)


def test_of_two_exports_of_the_same_rows_the_newer_counts():
    orders, _ = tables(60)
    orders["status"] = np.where(np.arange(len(orders)) % 2, "sent", "collected")
    older = orders[:-100].assign(exported="2023-01-31")
    older.loc[older.index[-30:], "status"] = "open"
    older.to_csv("events_old.csv")
    orders[-200:].assign(exported="2023-05-31").reset_index(drop=True).to_csv("events_new.csv")
    options = {"outcome": "count(*) FILTER (status = 'sent')"}
    found = snapshots("events_new.csv", related=["events_old.csv"], **options)
    assert_same_rows(found, snapshots(orders, **options))
    assert "the 100 rows that two have" in messages_of("events_new.csv", related=["events_old.csv"])


def test_equal_rows_of_two_shops_are_no_copies():
    orders = tables(60)[0][["customer", "date"]]
    orders = pd.concat([orders, orders[::10]], ignore_index=True).sort_values(["date", "customer"])
    orders[::2].to_csv("events_1.csv", index=False)
    orders[1::2].to_csv("events_2.csv", index=False)
    assert_same_rows(snapshots("events_1.csv", related=["events_2.csv"]), snapshots(orders))


def test_each_file_has_its_own_mark_between_thousands():
    orders, _ = tables(60)
    orders["amount"] = (orders["amount"] * 40).round()
    written = orders.assign(amount=orders["amount"].map("{:,.0f}".format))
    written[:200].to_csv("events_1.csv", index=False)
    written["amount"] = written["amount"].str.replace(",", ".")
    written[200:].to_csv("events_2.csv", index=False, sep=";")
    assert_same_rows(snapshots("events_1.csv", related=["events_2.csv"]), snapshots(orders))


@pytest.mark.filterwarnings(r"ignore:\[.*\] :UserWarning")
def test_a_related_log_goes_on_too_and_a_model_passes_over_no_further_part(store):
    orders, related = tables(100)
    whole = {"tickets": related["tickets"]}
    first, second = halves(related["tickets"])
    book = workbook("tickets.xlsx", {"2022": first, "2023": second, "2024": second[:0]})
    assert_same_rows(snapshots(orders, related=[book]), snapshots(orders, related=whole))

    sheets = {"orders": orders, "tickets 2022": first, "tickets 2023": second[:-10]}
    options = {"related": ["tickets 2022", "tickets 2023"], "plots": False}
    model = trialbook.train("logistic", workbook("shop.xlsx", sheets), **options, **LAPSE).model
    later = workbook("later.xlsx", sheets | {"tickets 2024": second[-10:]})
    pd.testing.assert_frame_equal(model.predict(later), model.predict(orders, related=whole))
    assert not model.predict(later).equals(model.predict("shop.xlsx"))

    second[-10:].to_csv("since_may.csv", index=False)
    with pytest.raises(InputError, match="more rows of the model's table 'tickets'"):
        model.predict(orders, related=[book, "since_may.csv"])
    second[-10:].add_prefix("call_").to_csv("calls.csv", index=False)
    with pytest.warns(UserWarning, match=r"calls\.csv is not used"):
        model.predict(orders, related=[book, "calls.csv"])
    with pytest.warns(UserWarning, match="Give the whole log"):
        model.predict(orders[orders["date"] > "2022-07-01"], related=whole)


def test_a_log_that_goes_on_under_another_name_is_refused_and_one_beside_it_is_told():
    orders, _ = tables(60)
    with pytest.raises(InputError, match="Most rows of recent come after events ends"):
        dataset_of(orders[:-100], related={"recent": orders[-110:]})
    notes = dataset_of(orders[::2], related={"south": orders[1::2]}).table.notes
    assert any(note.startswith("--outcome reads events, and not south") for note in notes)


@pytest.mark.parametrize("spelled", [str, lambda name: name.replace("_", " ").title()])
def test_a_log_that_goes_on_under_another_name_is_no_lookup_by_the_ids_that_both_have(spelled):
    orders = tables(60)[0].rename_axis("order_id").reset_index()
    with pytest.raises(InputError, match="recent has most columns of events"):
        dataset_of(orders[:-50], related={"recent": orders[-200:].rename(columns=spelled)})


def test_a_log_goes_on_over_workbooks_of_quarters():
    orders, _ = tables(60)
    for year, rows in orders.groupby(orders["date"].dt.year):
        quarters = rows.groupby(rows["date"].dt.quarter)
        workbook(f"events_{year}.xlsx", {f"Q{number}": part for number, part in quarters})
    found = snapshots("events_2022.xlsx", related=["events_2023.xlsx"])
    assert_same_rows(found, snapshots(orders))


def test_other_tables_stay_apart():
    orders, _ = tables(60)
    first, second = halves(orders)
    book = workbook("events.xlsx", {"orders": first, "returns": second})
    assert "Read sheet 'orders', not 'returns'" in messages_of(book)
    book = workbook("events.xlsx", {"Sheet1": first, "Sheet2": second.drop(columns="Amount")})
    assert "Read sheet 'Sheet1', not 'Sheet2'" in messages_of(book)
    book = workbook("events.xlsx", {"2022": first, "2023": second, "2024": first[["amount"]]})
    assert "Left out '2024'" in messages_of(book)
    assert len(dataset_of(orders, related=[first, first[::2]]).memory.design.headers) == 3


def test_parts_that_each_lack_a_column_of_the_other_are_refused():
    orders, _ = tables(60)
    sheets = {
        "2022": orders[:100],
        "2023": orders[100:200].drop(columns="channel"),
        "2024": orders[200:].drop(columns="amount"),
    }
    with pytest.raises(InputError, match="'2024' goes on from '2023', but lacks its 'am"):
        dataset_of(workbook("events.xlsx", sheets))


def test_an_invoice_whose_numbers_changed_counts_once_in_training_and_in_use(store):
    orders = tables(100)[0].rename_axis("invoice").reset_index()
    older = orders[:-100].copy()
    older.loc[older.index[-60:], "amount"] += 5
    older.to_csv("events_old.csv", index=False)
    orders[-200:].to_csv("events_new.csv", index=False)
    options = LAPSE | {"outcome": "sum(amount)"}
    found = snapshots("events_new.csv", related=["events_old.csv"], **options)
    assert_same_rows(found, snapshots(orders, **options))

    model = trialbook.train("linear", orders, plots=False, **options).model
    with pytest.warns(UserWarning, match="the 100 rows that two have"):
        answers = model.predict("events_new.csv", related=["events_old.csv"])
    pd.testing.assert_frame_equal(answers, model.predict(orders))


@pytest.mark.parametrize(("start", "usage"), [("contract_start", 0), ("date", 1)])
def test_each_months_bills_are_no_copies_of_the_last_months(start, usage):
    orders, _ = tables(60)
    random = np.random.default_rng(0)
    starts = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 700, 60), "D")
    contracts = pd.DataFrame({"customer": range(1, 61), start: starts})
    lifetimes = random.geometric(0.05, 60)
    months = {}
    for age, month in enumerate(pd.date_range("2022-01-01", periods=16, freq="MS")):
        bills = contracts.assign(billed=month, fee=9.99 + usage * random.random(60).round(4))
        months[f"bills_{month:%Y_%m}.parquet"] = bills[lifetimes > age]
    for name, bills in months.items():
        bills.to_parquet(name, index=False)
    whole = pd.concat(months.values()).drop(columns=start)
    found = snapshots(orders, related=list(months))
    assert_same_rows(found, snapshots(orders, related={"bills": whole}))

    whole.to_parquet("bills.parquet", index=False)
    first, *others = months
    found = snapshots(first, related=others, time="billed")
    assert_same_rows(found, snapshots("bills.parquet", time="billed"))


def read_as_one(*parts, table="orders", time="date"):
    """Give the rows that stay of these files. Without a `time`, they are a related table."""
    names = [f"{table}_{number}.csv" for number in range(len(parts))]
    for name, part in zip(names, parts, strict=True):
        part.to_csv(name, index=False)
    sources = named_sources(names[0], names[1:], ReadOptions(), table)
    with connect() as connection:
        store = Store(connection)
        store.load(with_parts_joined(sources)[0], time)
        rows = store.frame(f"FROM {quoted(table)}")
    return rows.set_axis(list(store.columns[table]), axis=1)


def corrected(orders, every):
    return orders.assign(amount=orders["amount"] + 7 * (orders.index % every == 0))


@pytest.mark.parametrize("has_id", [False, True])
@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y-%m-%d %H:%M"])
def test_an_export_without_seconds_or_times_of_day_overlaps_all_the_same(spelling, has_id):
    orders = tables(100)[0]
    orders["date"] += pd.to_timedelta(orders.index * 977 % 86_400, "s")
    orders = orders.rename_axis("no").reset_index(drop=not has_id)
    older = orders[:-100].assign(date=orders["date"].dt.strftime(spelling))
    assert len(read_as_one(older, orders[-300:])) == len(orders)


def test_corrected_rows_count_once_without_an_id_or_are_refused_if_that_is_in_doubt():
    orders = tables(100)[0]
    found = read_as_one(corrected(orders[:-100], 20), orders[-300:])
    expected = pd.concat([corrected(orders[:-300], 20), orders[-300:]])
    assert found["amount"].sum() == pytest.approx(expected["amount"].sum())
    with pytest.raises(InputError, match="agree in 75% of their rows at the times that both have"):
        read_as_one(corrected(orders[:-100], 4), orders[-300:])


def test_an_order_whose_date_was_corrected_counts_once_and_those_without_an_id_stay():
    orders = tables(100)[0].rename_axis("order_id").reset_index()
    orders["order_id"] = orders["order_id"].where(orders.index % 25 > 0)
    older = orders[:-100].copy()
    older.loc[older.index[-150::15], "date"] -= pd.Timedelta(days=1)
    older.loc[older["order_id"].isna(), "date"] = orders["date"]
    assert len(read_as_one(older, orders[-300:])) == len(orders)


def test_an_orders_lines_count_once_though_many_are_corrected_and_stay_if_a_file_ends_among_them():
    orders = tables(100)[0].rename_axis("order_id").reset_index()
    lines = orders.loc[orders.index.repeat(4)].reset_index(drop=True)
    lines["amount"] += lines.index % 4
    found = read_as_one(corrected(lines[:-400], 3), lines[-1200:])
    expected = pd.concat([corrected(lines[:-1200], 3), lines[-1200:]])
    assert found["amount"].sum() == pytest.approx(expected["amount"].sum())
    assert len(read_as_one(lines[:402], lines[402:])) == len(lines)


@pytest.mark.parametrize("stamp", ["report_date", "as_of", "Printed"])
def test_tickets_that_were_opened_or_closed_in_each_month_count_once(stamp):
    tickets = tables(300)[1]["tickets"].rename_axis("ticket_id").reset_index()
    closed = tickets["opened"] + pd.to_timedelta(tickets.index * 7 % 70, "D")
    exports = []
    for month in pd.period_range(tickets["opened"].min(), closed.max(), freq="M"):
        end = month.end_time.normalize()
        export = tickets.assign(closed=closed.where(closed <= end), **{stamp: end})
        is_touched = (tickets["opened"].dt.to_period("M") == month) | (
            closed.dt.to_period("M") == month
        )
        exports.append(export[is_touched])
    found = read_as_one(*exports, table="tickets", time=None)
    assert sorted(found["ticket_id"]) == tickets["ticket_id"].tolist()


@pytest.mark.parametrize(("table", "start"), [("accounts", "opened"), ("contracts", "start")])
def test_each_months_state_of_the_same_accounts_stays(table, start):
    days = pd.date_range("2020-01-01", periods=50)
    accounts = pd.DataFrame({f"{table[:-1]}_id": range(1, 51), start: days, "balance": 10})
    months = [accounts.assign(as_of=f"2022-0{month}-28") for month in range(1, 5)]
    assert len(read_as_one(*months, table=table, time=None)) == 200


def test_numbers_of_rows_neither_join_two_sensors_nor_part_two_exports():
    hours = pd.date_range("2022-01-01", periods=200, freq="h")
    first, second = (
        pd.DataFrame({"date": hours, "value": np.random.default_rng(seed).random(200)})
        for seed in range(2)
    )

    def numbered(rows):
        return rows.assign(id=range(1, len(rows) + 1))

    assert len(read_as_one(numbered(first), numbered(second))) == 400
    assert len(read_as_one(numbered(first[:150]), numbered(first[100:]))) == 200


def test_two_named_shops_that_sell_alike_are_no_copies():
    sales = tables(100)[0][["product_id", "date"]].assign(sold=1)
    assert len(read_as_one(sales.assign(shop="north"), sales.assign(shop="south"))) == 2 * len(
        sales
    )
