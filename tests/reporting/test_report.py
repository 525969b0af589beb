"""The report as a browser shows it, for a table whose names are markup."""

import pytest
from sklearn.metrics import confusion_matrix

from tests.reporting import hard_tables
from tests.reporting.fitting import fitted, made_up_study, report_of
from tests.reporting.hard_tables import MARKUP
from tests.support.browsing import chromium
from tests.support.fitting import mixed_table
from trialbook.errors import Notice
from trialbook.reporting.artifacts import draw
from trialbook.reporting.html import summary_html, write_report
from trialbook.reporting.plots.chart import DPI


@pytest.fixture(scope="module")
def report():
    evaluated = fitted(hard_tables.hostile_text(), "gd", epochs=20)
    report = report_of(evaluated, study=made_up_study(), run_id="1a2b", model_uri="models:/m-1")
    report.title = report.verdict = f"{MARKUP} wins"
    report.warnings = [Notice("target_leak", None, f"{MARKUP} leaks")]
    report.command = f"trialbook train gd '{MARKUP}.csv'"
    return report


@pytest.fixture(scope="module")
def folder(report, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    assert draw(report, folder) == []
    write_report(report, folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, folder):
    """The report's text alone, offline, with no folder around it."""
    page = browser.new_page(offline=True)
    page.set_content((folder / "report.html").read_text("utf-8"))
    yield page
    page.close()


def test_it_opens_with_plain_answers_and_ends_with_the_commands(page):
    sections = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert sections == [
        "answers",
        "verdict",
        "warnings",
        "scores",
        "mistakes",
        "model",
        "study",
        "data",
        "use",
    ]
    commands = page.inner_text("#use")
    assert "trialbook predict models:/m-1 " in commands
    assert "trialbook rerun 1a2b" in commands


def test_every_picture_is_inside_it(page, folder):
    shown = page.locator("img").evaluate_all("all => all.map(i => [i.id, i.naturalWidth > 0])")
    assert all(loaded for _, loaded in shown)
    assert {name: loaded for name, loaded in shown if name} == {
        path.stem: True for path in folder.glob("*.png")
    }
    assert page.locator("[href], [src]:not([src^='data:'])").count() == 0


def test_users_text_stays_text(page):
    assert page.locator("script").count() == 0
    assert page.title() == f"{MARKUP} wins"
    for section in ("verdict", "warnings", "mistakes", "use"):
        assert MARKUP in page.inner_text(f"#{section}")


@pytest.mark.parametrize(("media", "width"), [("print", 670), ("screen", 390)])
def test_nothing_runs_off_a_sheet_of_a4_or_a_phone(page, media, width):
    page.emulate_media(media=media)
    page.set_viewport_size({"width": width, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_on_a_phone_nothing_scrolls_sideways_and_captions_are_text(page):
    page.set_viewport_size({"width": 390, "height": 900})
    wider = "all => all.filter(each => each.scrollWidth > each.clientWidth + 1).length"
    assert page.locator("table, figure, figure div, section").evaluate_all(wider) == 0
    sizes = "all => all.map(each => parseFloat(getComputedStyle(each).fontSize))"
    assert min(page.locator("figcaption").evaluate_all(sizes)) >= 12
    scales = "all => all.map(each => each.clientWidth / each.naturalWidth)"
    assert min(page.locator("img").evaluate_all(scales)) * DPI > 40  # pixels for an inch


def test_the_four_answers_are_in_plain_counts(browser, tmp_path):
    evaluated = fitted(mixed_table(classes=2), "logistic")
    draw(report := report_of(evaluated), tmp_path)
    write_report(report, tmp_path)
    page = browser.new_page(offline=True)
    page.set_content((tmp_path / "report.html").read_text("utf-8"))
    does, good, columns, wrong = page.locator("#answers dd").all_inner_texts()
    counts = confusion_matrix(evaluated.test.labels, evaluated.test.predicted)
    assert "class 0" in does
    assert f"{counts.trace()}" in good
    assert "Always guessing" in good
    assert "size [cm]" in columns
    assert "noise" not in columns
    assert f"misses {counts[1, 0]} of the {counts[1].sum()} rows" in wrong


def test_the_notebook_summary_has_the_scores_and_escapes_too(browser, report):
    page = browser.new_page(offline=True)
    page.set_content(summary_html(report))
    assert page.locator("script").count() == 0
    text = page.inner_text("body")
    assert f"{MARKUP} leaks" in text
    assert f"accuracy\t{report.evaluated.metrics['test_accuracy']:.3f}" in text
