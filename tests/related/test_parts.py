"""A table over several files or sheets gives the same rows as the whole one."""

import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.logs import LAPSE, assert_same_rows, dataset_of, snapshots, tables
from trialbook.errors import InputError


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

    for name in ("tickets_since_may.csv", "calls.csv"):
        second[-10:].to_csv(name, index=False)
    with pytest.raises(InputError, match="more rows of the model's table 'tickets'"):
        model.predict(orders, related=[book, "tickets_since_may.csv"])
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
