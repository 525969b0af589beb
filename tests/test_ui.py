"""A comparison as its user meets it: in Chromium, on a real `mlflow ui`."""

import json
import re
from urllib.parse import urlencode

import mlflow
import pytest
from playwright.sync_api import expect

import trialbook
from tests.support.browsing import PATIENCE_MS, chromium, mlflow_ui
from tests.support.orders import children

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ui")


@pytest.fixture(scope="module")
def result(folder, working_in):
    with working_in(folder):
        return trialbook.compare(families=["logistic", "svm"], trials=2, experiment="flowers")


@pytest.fixture(scope="module")
def page(folder, result):
    window = {"width": 1500, "height": 1000}
    with chromium() as browser, mlflow_ui(folder, browser, viewport=window) as page:
        yield page


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def expand(page, name, child, opened=True):
    """The UI remembers which runs are open, and selects an open run's children with it."""
    row(page, name).wait_for()
    if row(page, child).count() != opened:
        row(page, name).get_by_role("button").click()
    expect(row(page, child)).to_have_count(int(opened))


def parameter(page, name):
    heading = page.get_by_role("rowheader", name=name, exact=True)
    cells = page.get_by_role("row").filter(has=heading).get_by_role("cell")
    expect(cells).to_have_count(2)
    return cells.all_inner_texts()


def metric(page, name):
    """Compared metrics are two grids of loose boxes, so read those level with the name's box."""
    link = page.get_by_title("Plot chart").filter(has_text=re.compile(f"^{name}$"))
    top = link.evaluate("link => link.closest('div').style.top")
    values = page.locator(f".ReactVirtualized__Grid div[style*='top: {top}'] > span")
    expect(values).to_have_count(2)
    return [float(text) for text in values.all_inner_texts()]


@pytest.fixture
def runs(page):
    """The experiment's table of runs, reached by clicks, with the comparison opened."""
    page.goto("/#/experiments")
    page.get_by_role("link", name="flowers").click()
    page.get_by_role("link", name="Training runs").click()
    expand(page, "compare on iris", "logistic search on iris")
    return page


def test_a_study_opens_to_show_its_trials(runs):
    expand(runs, "logistic search on iris", "logistic trial 0")
    expect(row(runs, "logistic trial 1")).to_be_visible()
    expect(row(runs, "svm trial 0")).to_have_count(0)


def test_the_printed_link_leads_to_a_page_that_lists_each_familys_model_once(page, result):
    page.goto(re.search(r"/#/experiments/\S+", str(result))[0])
    page.get_by_role("link", name="Models", exact=True).click()
    for name in [f"{result.family} (winner)", *(row["family"] for row in result.leaderboard)]:
        expect(page.get_by_role("link", name=name, exact=True)).to_have_count(1)


def test_two_families_line_up_when_they_are_compared(runs, result):
    families = ("logistic", "svm")
    for family in families:
        study = f"{family} search on iris"
        expand(runs, study, f"{family} trial 0", opened=False)
        row(runs, study).get_by_role("checkbox", name="row selection").check()
    runs.get_by_role("button", name="Compare", exact=True).click()
    expect(runs.get_by_role("heading", name="Comparing 2 Runs")).to_be_visible()

    logged = {each["family"]: each["metrics"] for each in result.leaderboard}
    assert sorted(parameter(runs, "family")) == list(families)
    for key in ("cv_log_loss", "test_accuracy"):
        expected = [logged[family][key] for family in parameter(runs, "family")]
        assert metric(runs, key) == pytest.approx(expected, abs=1e-3)
    assert all(float(c) > 0 for c in parameter(runs, "C"))
    expect(runs.locator(".parcoords .axis-title", has_text=re.compile("^C$"))).to_have_count(1)


def test_a_studys_contour_plot_has_a_point_for_every_trial(page, folder, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    study = trialbook.search("svm", trials=12, plots=False)
    assert study.trials["pruned"]
    trials = [run.info.run_id for run in children(mlflow.MlflowClient(), study.run_id)]
    query = {"runs": json.dumps(trials), "experiments": '["0"]'}
    page.goto("about:blank")  # or the page keeps the runs that it compared last
    page.goto(f"/#/compare-runs?{urlencode(query)}")
    page.get_by_role("tab", name="Contour Plot").click()
    for axis, name in (("X", "C"), ("Y", "gamma"), ("Z", "objective")):
        page.locator(f"#{axis.lower()}axis-selector").click()
        page.get_by_role("option", name=name, exact=True).click()
    plot = page.locator(".js-plotly-plot").filter(has=page.locator(".contourlayer path"))
    expect(page.locator("#zaxis-selector")).to_have_text("objective")
    # The points are painted on a canvas, so they are counted in what Plotly drew them from.
    assert plot.evaluate("plot => plot.data.map(trace => trace.x.length)") == [12, 12]


def test_the_parent_has_its_verdict_its_confusion_matrix_and_its_report(runs, result):
    runs.get_by_role("link", name="compare on iris").click()
    expect(runs.get_by_text(result.conclusion)).to_be_visible()

    runs.get_by_role("tab", name="Artifacts").click()
    runs.get_by_text("confusion_matrix.png").first.click()
    picture = runs.get_by_alt_text("confusion_matrix.png")
    expect(picture).to_be_visible()
    expect(picture).not_to_have_js_property("naturalWidth", 0)

    runs.get_by_text("report.html").click()
    report = runs.frame_locator("iframe")
    expect(report.locator("h1")).to_contain_text("clearly better than guessing")
    report.get_by_text("Why this model?").click()
    expect(report.get_by_text(result.conclusion)).to_be_visible()
    expect(report.locator("#leaderboard img")).not_to_have_js_property("naturalWidth", 0)
    expect(report.locator("#use")).to_contain_text(result.model_uri)
