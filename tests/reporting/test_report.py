"""Each kind of page as Chromium shows it: on a desk, on a phone and on paper."""

import re

import mlflow
import pytest

import trialbook
from tests.reporting import hard_tables
from tests.reporting.hard_tables import MARKUP
from tests.support.browsing import chromium
from tests.support.fitting import numeric_table
from tests.support.series import sales
from trialbook.reporting.glossary import terms_in
from trialbook.reporting.plots.style import SMALL, WIDTH

KINDS = ["comparison", "search", "number", "later", "unlabelled", "promotion", "forecast"]
PHONE = 390
A4 = 688  # pixels between its margins
# The size of every text that is shown, and the words that a line's end cuts in two.
TEXTS = """() => {
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    const found = {sizes: [], broken: []};
    while (node = walker.nextNode()) {
        if (!node.data.trim() || node.parentElement.closest('pre')) continue;
        found.sizes.push(parseFloat(getComputedStyle(node.parentElement).fontSize));
        for (const word of node.data.matchAll(/(?<!\\S)[A-Za-z]{2,12}(?!\\S)/g)) {
            const range = new Range();
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            if (range.getClientRects().length > 1) found.broken.push(word[0]);
        }
    }
    return found;
}"""


@pytest.fixture(scope="module")
def results(module_store):
    hostile = hard_tables.hostile_text()

    later = numeric_table(seed=1)
    later["weight"] *= 1.25
    later["label"] += 30
    prices = trialbook.train("linear", numeric_table(), coverage=0.9, register="prices@live")
    renewed = trialbook.train("linear", later, plots=False)
    latest = numeric_table(seed=2)
    latest = latest.assign(weight=1.25 * latest["weight"], label=latest["label"] + 30)
    series = {"time": "day", "target": "units", "series": ["shop"], "horizon": 7, "coverage": 0.9}
    return {
        "forecast": trialbook.forecast(sales(), **series, families=["linear"], trials=1),
        "promotion": trialbook.promote(renewed.model_uri, "prices@live", latest),
        "comparison": trialbook.compare(
            hostile, families=["logistic", "svm"], trials=1, note=MARKUP
        ),
        "search": trialbook.search(
            "xgboost", hard_tables.dates_and_gaps(), trials=2, cost="fn=5,fp=1"
        ),
        "number": prices,
        "later": trialbook.evaluate(prices.model_uri, later),
        "unlabelled": trialbook.evaluate(prices.model_uri, later.drop(columns="label")),
    }


@pytest.fixture(scope="module")
def shown(results):
    """Show a kind of page, offline and with no folder around it."""
    with chromium() as browser:
        page = browser.new_page(offline=True)

        def show(kind, width=1280, media="screen", opened=False):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(media=media)
            page.set_content(
                mlflow.artifacts.load_text(f"runs:/{results[kind].run_id}/report.html")
            )
            if opened:
                page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
            return page

        yield show


def test_the_answers_fit_one_screen_and_have_none_of_our_terms(shown):
    for kind in KINDS:
        page = shown(kind)
        ends = "all => all.map(sentence => sentence.getBoundingClientRect().bottom)"
        sentences = "#answers > section:not(#explorer, #explorer ~ *) > p"
        assert max(page.locator(sentences).evaluate_all(ends)) <= 800, kind
        answers = page.inner_text("#answers").replace("“blend”, which mixes", "")  # it is explained
        assert terms_in(page.inner_text("h1") + answers) == {}, kind
        assert page.locator("details[open]").count() == 0, kind


def test_a_phone_shows_the_score_without_scrolling(shown):
    for kind in set(KINDS) - {"forecast"}:  # which opens with its numbers
        assert shown(kind, PHONE).locator("#quality p").first.bounding_box()["y"] < 400, kind


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("media", "width"), [("screen", 1280), ("screen", PHONE), ("print", A4)])
def test_text_is_legible_whole_and_within_the_page(shown, kind, media, width):
    page = shown(kind, width, media, opened=True)
    texts = page.evaluate(TEXTS)
    assert min(texts["sizes"]) >= 12
    assert texts["broken"] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    widths = page.locator("img").evaluate_all("all => all.map(image => image.clientWidth)")
    assert min(widths) / WIDTH * SMALL / 72 >= 10  # the pixels of a picture's smallest text


def test_paper_shows_the_sections_that_a_screen_folds(shown):
    visible = "table => table.checkVisibility()"
    assert not shown("number").locator("#scores table").evaluate(visible)
    assert shown("number", A4, "print").locator("#scores table").evaluate(visible)


@pytest.mark.parametrize("kind", KINDS)
def test_every_picture_is_inside_the_page_and_nothing_is_fetched(shown, results, kind):
    page = shown(kind, opened=True)
    files = [file.path for file in mlflow.artifacts.list_artifacts(run_id=results[kind].run_id)]
    names = page.locator("figure[id]").evaluate_all("all => all.map(figure => figure.id)")
    pictures = {file for file in files if file.endswith(".png")}
    assert {f"{name}.png" for name in names} == pictures - {"forecast.png"}  # the page draws that
    assert all(page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)"))
    assert page.locator("[href], [src]:not([src^='data:'])").count() == 0
    assert page.locator("script").count() == (2 if kind == "forecast" else 0)  # with its data
    assert "picture_failed" not in {notice.code for notice in results[kind].warnings}


def test_the_terminal_gives_the_same_answers_in_the_same_order(shown, results):
    page = shown("number")
    questions = page.locator("#answers h2").all_inner_texts()
    assert len(questions) == 6
    answers = page.locator("#answers h2, #answers p").all_inner_texts()
    del answers[answers.index("For which rows does that hold?") + 1]  # a terminal adds the flags
    printed = " ".join(str(results["number"]).split())
    places = [printed.index(answer) for answer in answers]
    assert places == sorted(places)
    drivers = page.inner_text("#drivers")
    assert re.search(r"If only size \[cm\] goes from .* label rises from", drivers)
    assert "noise" not in page.inner_text("#drivers")


def test_a_term_is_explained_in_the_section_that_uses_it(shown):
    explained = shown("comparison", opened=True).locator("#comparison dt").all_inner_texts()
    assert {"folds", "family", "baseline"} <= set(explained)
    assert len(explained) == len(set(explained))


def test_later_rows_open_with_then_and_now_and_what_moved(shown, results):
    page = shown("later")
    then = results["number"].metrics["test_mae"]
    now = results["later"].metrics["test_mae"]
    assert "really worse" in page.inner_text("h1")
    assert page.locator(".bars b").all_inner_texts() == [f"{then:.1f}", f"{now:.1f}"]
    assert "weight rose from" in page.inner_text("#moves")
    assert page.locator("#moves #column_shifts").is_visible()
    assert "predicts too low" in page.inner_text("#failures")
    assert "trialbook evaluate`" not in page.content()


def test_a_promotion_sets_both_models_side_by_side_and_shows_what_moved(shown):
    page = shown("promotion")
    assert page.inner_text("h1") == "The new model is really better, and is now in use."
    new, in_use, _ = map(float, page.locator(".bars b").all_inner_texts())
    assert new < in_use
    assert f"the model in use is off by {in_use}" in page.inner_text("#quality")
    assert "weight rose from" in page.inner_text("#moves")


def test_users_text_stays_text(shown, results):
    page = shown("comparison", opened=True)
    for part in ("header", "#predicts", "#suspects"):
        assert MARKUP in page.inner_text(part)
    page.set_content(results["comparison"]._repr_html_())
    assert page.locator("script").count() == 0
    accuracy = results["comparison"].metrics["test_accuracy"]
    assert f"accuracy\t{accuracy:.3f}" in page.inner_text("body")
