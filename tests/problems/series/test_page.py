"""The report of a forecast, as a planner uses it in Chromium."""

from dataclasses import replace

import mlflow
import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.browsing import chromium
from tests.support.series import sales
from trialbook.problems.series import largest_parts, views
from trialbook.problems.series.chronos_weights import Chronos
from trialbook.problems.series.evaluated import score_forecasts
from trialbook.problems.series.pages import PAGES
from trialbook.reporting.page import Drawn
from trialbook.reporting.pages.sections import Sections

pytestmark = pytest.mark.usefixtures("module_store")

MARKUP = "</script><img src=x onerror=\"document.title='run'\">"
EVERYTHING = sales(days=175, shops=("Köln", "007", MARKUP))
EVERYTHING = EVERYTHING.assign(region=np.where(EVERYTHING["shop"] == MARKUP, "east", "west"))
EVERYTHING = EVERYTHING.drop(columns=["area", "visits"])
HISTORY = EVERYTHING[EVERYTHING["day"] < "2023-05-22"]
OPTIONS = {"time": "day", "target": "units", "series": ["shop"], "horizon": 7, "trials": 1}
ANSWERS = ["prediction", "prediction_low", "prediction_high", "prediction_quantile"]
ROUNDING = 0.51


@pytest.fixture(scope="module")
def result(module_store):
    future = EVERYTHING.drop(HISTORY.index).query("day < '2023-05-29'").drop(columns="units")
    ranges = {"coverage": 0.9, "quantile": 0.8}
    return trialbook.forecast(
        HISTORY, **OPTIONS, **ranges, known=["offer"], future=future, families=["linear"]
    )


@pytest.fixture(scope="module")
def opened(result):
    html = mlflow.artifacts.load_text(f"runs:/{result.run_id}/report.html")
    with chromium() as browser:

        def open_page(**options):
            page = browser.new_page(offline=True, **options)
            page.set_content(html)
            return page

        yield open_page


def table_of(page, selector):
    texts = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    headings, *rows = page.locator(f"{selector} tr").evaluate_all(texts)
    cells = pd.DataFrame(rows, columns=headings).set_index(headings[0])
    return cells.map(lambda cell: float(cell.replace(",", "")))


def facts_of(page):
    names, values = (page.locator(f"#explorer-facts {tag}") for tag in ("dt", "dd"))
    return dict(zip(names.all_inner_texts(), values.all_inner_texts(), strict=True))


def test_the_first_screen_and_the_terminal_have_the_total_and_how_it_held(opened, result):
    total, low, high, quantity = result.totals.iloc[0][ANSWERS]
    test = result.test_predictions
    errors = test["prediction"] - test["true"]
    held = test["true"].between(test["prediction_low"], test["prediction_high"]).mean()
    page = opened(viewport={"width": 1280, "height": 800})
    for text in (page.inner_text("#what") + page.inner_text("#quality"), result.summary()):
        assert f"{total:,.0f} (90% range: {low:,.0f} to {high:,.0f}), and {quantity:,.0f}" in text
        assert "expected values" in text
        assert f"off by {errors.abs().sum() / test['true'].sum():.0%} of the true values" in text
        assert f"% too {'high' if errors.sum() > 0 else 'low'}" in text
        assert f"Its 90% range held {held:.0%} of the values" in text
    assert page.locator("#explorer-facts").bounding_box()["y"] < 750


def test_a_series_has_its_history_steps_parts_and_its_own_total(opened, result):
    page = opened()
    page.fill("#explorer-search", "KOLN")
    assert page.inner_text("#explorer-name") == "Köln"
    table = table_of(page, "#explorer-coming")
    steps = result.forecast.query("shop == 'Köln'")
    expected = pd.concat([steps, result.totals.query("shop == 'Köln'")])[ANSWERS]
    shown = table[["forecast", "low", "high", "80% quantity"]]
    np.testing.assert_allclose(shown, expected, atol=ROUNDING / 10)
    assert list(table.index) == [*steps["day"].astype(str), "Total"]
    parts = table[["level", "season", "offer"]].sum(axis=1)
    np.testing.assert_allclose(parts, table["forecast"], atol=0.2)
    own = EVERYTHING.query("shop == 'Köln'").set_index("day")
    offers = own.loc[steps["day"], "offer"]
    np.testing.assert_allclose(table["offer"].iloc[:-1], 6 * offers, atol=1.5)

    past = table_of(page, "#explorer-past")["units"]
    assert len(past) == 140
    np.testing.assert_allclose(past, own.loc[past.index, "units"], atol=ROUNDING / 10)
    line = page.locator("#explorer-picture .history")
    assert line.get_attribute("d").count("L") == 35
    page.check("#explorer-whole")
    assert line.get_attribute("d").count("L") == 139


def test_a_groups_steps_are_sums_and_only_its_total_has_a_band(opened, result):
    page = opened()
    page.select_option("#explorer-choice", label="region: west")
    table = table_of(page, "#explorer-coming")
    sums = result.forecast.query("shop in ['Köln', '007']").groupby("day")["prediction"].sum()
    np.testing.assert_allclose(table["forecast"].iloc[:-1], sums, atol=ROUNDING)
    assert not {"low", "high"} & set(table)
    assert page.locator("#explorer-picture .band").count() == 0

    (total,) = result.totals.query("region == 'west' and shop.isna()").to_dict("records")
    facts = facts_of(page)
    assert facts["Its 90% range"] == "{prediction_low:.1f} to {prediction_high:.1f}".format(**total)
    test = result.test_predictions.query("shop in ['Köln', '007']")
    by_day = test.groupby("day")[["prediction", "true"]].sum()
    share = (by_day["prediction"] - by_day["true"]).abs().sum() / by_day["true"].sum()
    assert facts["Error by the day, in the tests"] == f"{share:.0%}"


def test_paper_has_the_chosen_series_with_its_total_last(opened):
    page = opened(viewport={"width": 688, "height": 300})
    page.fill("#explorer-search", "007")
    page.emulate_media(media="print")
    assert page.inner_text("#explorer-name") == "007"
    assert not page.locator("#explorer-picker").is_visible()
    cells = page.locator("#explorer-coming td:first-child")
    tops = cells.evaluate_all("cells => cells.map(cell => cell.getBoundingClientRect().top)")
    assert tops == sorted(tops)


def test_a_name_stays_text(opened):
    page = opened()
    page.fill("#explorer-search", "onerror")
    assert page.inner_text("#explorer-name") == MARKUP
    assert page.locator("img[src=x]").count() == 0
    page.fill("#explorer-search", "no such shop")
    assert page.inner_text("#explorer-count") == "No name has these words."


def test_without_scripts_it_has_tables(opened, result):
    page = opened(java_script_enabled=False)
    assert not page.locator("#explorer-live").is_visible()
    steps, totals = page.locator("#explorer-still table").all_inner_texts()
    assert f"2023-05-22\t{result.forecast.groupby('day')['prediction'].sum().iloc[0]:.0f}" in steps
    assert f"All 3 series\t{result.forecast['prediction'].sum():,.0f}" in totals
    assert MARKUP in totals


def test_where_there_are_too_many_the_largest_have_steps_and_parts(result, monkeypatch):
    evaluated = result._report.evaluated
    monkeypatch.setattr(largest_parts, "_MOST_VALUES", 2 * 140)
    monkeypatch.setattr(views, "_MOST_NUMBERS", 5 * (36 + 7 * 7))
    bounded = replace(evaluated)
    is_largest = result.forecast["shop"] == MARKUP
    for name, values in bounded.parts.items():
        np.testing.assert_allclose(values, np.where(is_largest, evaluated.parts[name], np.nan))
    listed = views.explorer_of(bounded, with_parts=True).data["views"]
    assert all(view["facts"][0] for view in listed)
    assert [view["name"] for view in listed if not view["numbers"]] == ["Köln"]
    with_parts = [view["name"] for view in listed if view["numbers"] and view["numbers"][-1]]
    assert with_parts == ["region: east", MARKUP]


def opening_with(result, change):
    """Give the opening of the same model, had its test forecasts been others."""
    evaluated = result._report.evaluated
    forecasts = change(evaluated.backtest.forecasts)
    changed = score_forecasts(evaluated.model, evaluated.dataset, evaluated.family, forecasts)
    changed.skill = evaluated.skill
    return PAGES.opening(replace(result._report, evaluated=changed), Drawn())


def test_the_headline_is_green_only_if_the_tests_bear_it_out():
    ranges = {"coverage": 0.9, "quantile": 0.95}
    result = trialbook.forecast(HISTORY, **OPTIONS, **ranges, families=["ets"], plots=False)
    assert opening_with(result, lambda forecasts: forecasts).tone == "good"

    narrow = opening_with(result, lambda forecasts: forecasts._replace(low=forecasts.prediction))
    assert narrow.tone == "caution"
    assert "but its 90% range held only" in narrow.headline

    short = opening_with(result, lambda forecasts: forecasts._replace(quantile=forecasts.low))
    assert short.tone == "caution"
    assert "was enough" in short.headline

    low = opening_with(result, lambda all: all._replace(prediction=0.87 * all.prediction))
    assert low.tone == "caution"
    assert "too low in its tests" in low.headline


def test_the_facts_name_the_weights_of_chronos(result):
    evaluated = result._report.evaluated
    forecasting = evaluated.backtest.forecasting
    design = replace(forecasting.design, chronos=Chronos("amazon/chronos-2", "29ec376"))
    backtest = replace(evaluated.backtest, forecasting=replace(forecasting, design=design))
    report = replace(result._report, evaluated=replace(evaluated, backtest=backtest))
    sections = PAGES.sections(Sections(report, result._publication, Drawn()))
    ((facts,),) = [section.blocks for section in sections if section.key == "data"]
    assert "amazon/chronos-2, in the revision 29ec376." in " ".join(facts.items)


def test_without_coverage_the_page_alone_has_the_usual_band():
    plain = trialbook.forecast(HISTORY, **OPTIONS, families=["ets"])
    asked = trialbook.forecast(HISTORY, **OPTIONS, families=["ets"], coverage=0.9)
    assert "prediction_low" not in plain.forecast
    assert "forecast" in plain.figures
    plain_views, asked_views = (
        views.explorer_of(run._report.evaluated, with_parts=False).data for run in (plain, asked)
    )
    assert "Its 90% range" in plain_views["facts"]
    assert plain_views == asked_views


def test_medians_are_named_and_scored_by_mase():
    result = trialbook.forecast(HISTORY, **OPTIONS, metric="mase", families=["ets"])
    html = mlflow.artifacts.load_text(f"runs:/{result.run_id}/report.html")
    assert "These are medians" in result.summary()
    assert "Sum of medians, 7 days" in html
    assert f"scores {result.metrics['baseline_mase']:.2f}" in html
    assert "seasonal naive&#39;s MASE" in html


def test_later_steps_are_told_in_shares_too(result):
    later = trialbook.evaluate(result.model_uri, EVERYTHING, plots=False)
    then, now = (run.metrics["test_error_share"] for run in (result, later))
    assert f"true values: {then:.0%} then, {now:.0%} now" in later.summary()
