"""The page in Chromium, at a phone's width."""

import pandas as pd
import pytest
from playwright.sync_api import expect

import trialbook
from tests.support import logs
from tests.support.app import serving_app
from tests.support.browsing import PATIENCE_MS, chromium
from tests.support.series import sales
from tests.web.conftest import MARKUP, loans

PHONE = {"width": 360, "height": 740}
DROP = """([slot, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "dropped.csv"));
  const drop = new DragEvent("drop", { dataTransfer, bubbles: true });
  document.querySelector(slot).dispatchEvent(drop);
}"""

expect.set_options(timeout=PATIENCE_MS / 3)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """No test may meet a script's error, another host, or a page wider than the phone."""
    page = browser.new_page(viewport=PHONE)
    faults = []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
    yield page
    assert not faults
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert not page.locator("body img, label b, th b").count()
    page.close()


def column(page, title):
    place = page.locator("th").all_inner_texts().index(title) + 1
    return page.locator(f"td:nth-child({place})").all_inner_texts()


def downloaded(page, **options):
    link = page.get_by_role("link", name="Download with the answers")
    expect(link).to_be_visible()
    with page.expect_download() as download:
        link.press("Enter")
    return pd.read_csv(download.value.path(), **options)


def tab_to(page, locator):
    for _ in range(30):
        page.keyboard.press("Tab")
        if locator.evaluate("own => own === document.activeElement"):
            return
    pytest.fail(f"The keyboard does not reach {locator}.")


def test_it_opens_with_what_the_model_predicts_and_how_well(page, url, model):
    page.goto(url)
    expect(page.locator("h1")).to_contain_text("predicts outcome clearly better than guessing")
    accuracy = model.metrics["test_accuracy"]
    expect(page.locator("#about")).to_contain_text(f"it gets {accuracy:.0%} right")
    expect(page.locator("#version")).to_have_text("This is version 1 of loans.")
    assert "--" not in page.locator("header").text_content()


def test_a_dropped_file_is_answered_sorted_by_its_numbers_and_downloaded(page, url, model):
    rows = loans(60, seed=1).drop(columns="outcome")
    page.goto(url)
    page.wait_for_selector(".slot")
    page.evaluate(DROP, [".slot", rows.to_csv(index=False, sep=";", decimal=",")])
    expect(page.locator("#summary")).to_contain_text("60 answers for dropped.csv")
    assert column(page, "loan") == rows["loan"][:25].tolist()
    assert MARKUP in column(page, "region")
    assert all(" = " in reason for reason in column(page, "reason 1"))

    tab_to(page, page.get_by_role("button", name="debt"))
    page.keyboard.press("Enter")
    assert column(page, "loan") == rows.nlargest(25, "debt")["loan"].tolist()
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Next").click()
    assert column(page, "loan") == rows.nsmallest(50, "debt")["loan"][25:].tolist()
    found = downloaded(page, sep=";", decimal=",")
    assert found["probability_good"].tolist() == pytest.approx(
        model.model.predict_proba(rows)[:, 1]
    )


def test_a_refusal_opens_the_control_that_mends_it(page, url):
    page.goto(url)
    content = loans(20).to_csv(index=False).encode("cp1252")
    page.get_by_label("Your rows").set_input_files(
        {"name": "a.csv", "mimeType": "", "buffer": content}
    )
    expect(page.get_by_role("alert")).to_contain_text("a.csv is not UTF-8 text")
    page.get_by_label("Encoding").select_option("cp1252")
    page.get_by_role("button", name="Get the answers").click()
    expect(page.locator("#summary")).to_contain_text("20 answers")
    assert not page.get_by_role("alert").count()
    page.evaluate(DROP, [".slot", loans(21).to_csv(index=False)])
    expect(page.locator("#summary")).to_contain_text("21 answers")
    assert "Köln" in column(page, "region")


def test_a_case_is_changed_by_keyboard_and_shows_how_its_answer_moves(page, url, model):
    page.goto(url)
    expect(page.locator("#reasons li")).to_have_count(3)
    case = page.evaluate("Object.fromEntries(new FormData(document.forms['case-form']))")
    tab_to(page, page.get_by_label("debt"))
    page.keyboard.type("1700")
    before, after = model.model.predict_proba(pd.DataFrame([case, case | {"debt": "1700"}]))[:, 0]
    expect(page.locator("#answer")).to_contain_text(f"chance of “=bad”: {after:.0%}")
    expect(page.locator("#movement")).to_have_text(f"It was {before:.0%} with debt {case['debt']}.")
    expect(page.locator("#reasons li").first).to_contain_text("debt = 1700")
    expect(page.locator("#answer")).to_be_in_viewport()
    assert page.get_by_label("region").locator("option").count() == 4


def test_the_form_follows_a_promotion_and_keeps_what_was_typed(page, model):
    trialbook.train("logistic", loans(), features=["debt"], register="next@live", plots=False)
    with serving_app("models:/next@live") as url:
        page.goto(url)
        expect(page.locator("#why")).to_contain_text("version 1 of next")
        trialbook.promote(model.model_uri, "next@live", force=True)
        page.get_by_label("debt").fill("123")
        expect(page.locator("#why")).to_contain_text("version 2 of next")
        expect(page.get_by_label("region")).to_be_visible()
        expect(page.get_by_label("debt")).to_have_value("123")


def test_a_forecast_sets_two_plans_side_by_side(page, module_store):
    history = sales(days=70)
    history.to_csv("sales.csv", index=False)
    days = pd.date_range(history["day"].max(), periods=8)[1:]
    for name, offer in (("none.csv", 0), ("daily.csv", 1)):
        pd.DataFrame({"day": days, "offer": offer}).to_csv(name, index=False)
    question = {"time": "day", "target": "units", "series": "shop", "known": "offer", "horizon": 7}
    options = {"future": "none.csv", "families": ["linear"], "trials": 1, "plots": False}
    uri = trialbook.forecast("sales.csv", **question, **options).model_uri
    with serving_app(uri) as url:
        page.goto(url)
        page.get_by_label("History").set_input_files("sales.csv")
        page.get_by_label("Plan", exact=True).set_input_files("none.csv")
        page.get_by_label("Another plan").set_input_files("daily.csv")
        page.get_by_role("button", name="Get the answers").click()
        found = downloaded(page)
    plans = [trialbook.predict(uri, "sales.csv", future=name) for name in ("none.csv", "daily.csv")]
    first, other = (plan["prediction"] for plan in plans)
    assert found["prediction_plan_1"].tolist() == pytest.approx(first)
    assert found["difference"].tolist() == pytest.approx(other - first)
    expect(page.locator("#summary")).to_contain_text(f"to {other.sum():,.0f} under the other")
    expect(page.locator("#chart circle")).to_have_count(14)
    expect(page.locator("#case")).to_be_hidden()


@pytest.mark.filterwarnings(r"ignore:\[.*\] :UserWarning")
def test_a_log_takes_its_tables_and_gives_the_call_list(page, module_store):
    orders, related = logs.tables(150)
    orders.to_csv("orders.csv", index=False)
    related["tickets"].to_csv("export (3).csv", index=False)
    tickets = {"tickets": related["tickets"]}
    uri = trialbook.train(
        "logistic", "orders.csv", related=tickets, plots=False, **logs.LAPSE
    ).model_uri
    with serving_app(uri) as url:
        page.goto(url)
        page.get_by_label("orders").set_input_files("orders.csv")
        page.get_by_role("button", name="Get the answers").click()
        expect(page.get_by_role("alert")).to_contain_text("that table in its own box.")
        page.get_by_label("tickets").set_input_files("export (3).csv")
        page.get_by_label("Only the top").fill("10")
        page.keyboard.press("Enter")
        expect(page.locator("#summary")).to_contain_text("10 answers")
    expected = trialbook.predict(uri, "orders.csv", related=tickets, top=10)
    assert column(page, "customer") == expected["customer"].astype(str).tolist()
