"""Chronos is an extra, so `make test-chronos` runs these in a pass of their own."""

from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

import trialbook
from tests.support.series import history_of, sales
from trialbook.errors import InputError
from trialbook.fitting.precedent import FRESH_START
from trialbook.problems.series import chronos_entry as entries
from trialbook.problems.series.chronos import chronos_forecasts
from trialbook.problems.series.chronos_weights import Chronos, is_installed
from trialbook.problems.series.design import Design
from trialbook.problems.series.past import Targets
from trialbook.problems.series.windows import Backtests
from trialbook.settings import Settings

pytestmark = [
    pytest.mark.skipif(not is_installed(), reason="it is tested in a pass of its own"),
    pytest.mark.usefixtures("module_store"),
]

QUICK = {"time": "day", "target": "units", "horizon": 7, "folds": 2, "trials": 1, "plots": False}
WITH_OFFERS = {"series": ["shop"], "known": ["offer"]}


@pytest.fixture(scope="module")
def chronos():
    return Chronos.find(None)


def forecasts_of(table, chronos, origin, medians=True, monotone=(), **roles):
    history, _ = history_of(table, **roles)
    design = replace(Design.of(history, 7, 20, medians), chronos=chronos, monotone=dict(monotone))
    targets = Targets.windows(np.array([0]), np.array([origin]), 7)
    return chronos_forecasts(history, design, targets)


def entry_of(table, **options):
    history, _ = history_of(table, series=["shop"])
    plan = Backtests.plan(history, 7, 2)
    settings = Settings.of(QUICK | options, "forecast")
    return entries.chronos_entry(history, Design.of(history, 7, 20), plan, settings, FRESH_START)


def planned():
    table = sales(days=70, shops=["a", "b"]).drop(columns=["visits", "area"])
    return table.assign(units=table["units"].where(table["day"] < "2023-03-06"))


@pytest.fixture(scope="module")
def result(module_store):
    planned().to_csv("plan.csv", index=False)
    options = QUICK | WITH_OFFERS | {"families": ["chronos", "ets"], "coverage": 0.9}
    return trialbook.forecast("plan.csv", **options, study="offers", seconds=600)


def test_its_medians_are_the_librarys_and_use_nothing_after_the_origin(chronos):
    from chronos import Chronos2Pipeline

    table = sales(shops=["one"])[["day", "units"]]
    past = table["units"].to_numpy(copy=True)[:100]
    _, medians = Chronos2Pipeline.from_pretrained(chronos.folder).predict_quantiles([past], 7)
    np.testing.assert_allclose(forecasts_of(table, chronos, 99), medians[0][0], rtol=1e-4)


def test_a_large_level_loses_no_precision(chronos):
    table = sales(shops=["one"])[["day", "units"]]
    raised = forecasts_of(table.assign(units=table["units"] + 1e10), chronos, 99)
    np.testing.assert_allclose(raised - 1e10, forecasts_of(table, chronos, 99), atol=0.01)


def test_its_expected_values_add_up_on_sparse_sales(chronos):
    days = pd.date_range("2023-01-02", periods=200)
    items = np.random.default_rng(0).poisson(0.3, (8, 200))
    tables = [pd.DataFrame({"day": days, "units": units}) for units in items]
    expected = [forecasts_of(table, chronos, 190, medians=False) for table in tables]
    assert np.mean(expected) == pytest.approx(items.mean(), rel=0.15)
    assert forecasts_of(tables[0], chronos, 190).mean() < 0.05


def test_it_takes_a_known_category(chronos):
    table = sales(shops=["one"])[["day", "offer", "units"]]
    table["offer"] = table["offer"].map({0: "none", 1: "leaflet"})
    forecasts = forecasts_of(table, chronos, 120, known=["offer"])
    assert np.abs(forecasts - table["units"][121:128]).mean() < 1.2  # an offer adds 6


def test_it_does_not_see_a_column_that_has_a_direction(chronos):
    table = sales(shops=["one"])[["day", "offer", "units"]]
    bound = forecasts_of(table, chronos, 120, known=["offer"], monotone={"offer": 1})
    np.testing.assert_array_equal(bound, forecasts_of(table.drop(columns="offer"), chronos, 120))


def test_it_is_judged_and_saved_like_any_family(result, chronos):
    scores = {row["family"]: row["metrics"]["cv_rmsse"] for row in result.leaderboard}
    assert scores["chronos"] < 0.7 * scores["ets"]  # which cannot see the offers
    assert "chronos" in [member.family for member in result.model.members]
    again = trialbook.predict(result.model_uri, "plan.csv")
    np.testing.assert_allclose(again["prediction"], result.forecast["prediction"], rtol=1e-4)
    folder = Path(mlflow.artifacts.download_artifacts(result.model_uri))
    assert "chronos-forecasting==" in (folder / "requirements.txt").read_text()
    assert any(chronos.revision in file.read_text() for file in folder.rglob("*.json"))


def test_a_study_keeps_it_whatever_the_time(result, monkeypatch):
    monkeypatch.setattr(entries, "_TOKENS_A_SECOND", 0.01)
    options = QUICK | WITH_OFFERS | {"coverage": 0.9, "study": "offers", "seconds": 600}
    again = trialbook.forecast("plan.csv", **options)
    assert "chronos" in [row["family"] for row in again.leaderboard]


def test_with_no_weights_the_comparison_goes_on(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    options = QUICK | WITH_OFFERS
    found = trialbook.forecast(planned(), **options, families=["chronos", "ets"])
    assert "no_chronos" in [notice.code for notice in found.warnings]
    assert {row["family"] for row in found.leaderboard} == {"ets", "baseline"}
    with pytest.raises(InputError, match="could not be fetched"):
        trialbook.forecast(planned(), **options, families=["chronos"])


def test_a_folder_must_keep_its_weights(chronos, tmp_path):
    with pytest.raises(InputError, match=r"has no config\.json"):
        Chronos.find(str(tmp_path))
    for file in chronos.folder.iterdir():
        (tmp_path / file.name).symlink_to(file.resolve())
    own = Chronos.find(str(tmp_path))
    assert own.folder == tmp_path
    with pytest.raises(InputError, match="not those that this model was made with"):
        _ = own._replace(revision="0" * 64).folder


def test_it_is_in_the_default_comparison_unless_time_is_short():
    table = sales().drop(columns="visits")
    assert entry_of(table).chronos
    assert entry_of(table, seconds=11).fold_windows < entry_of(table).fold_windows
    entry = entry_of(table, seconds=5)
    assert not entry.chronos
    assert "It needs --seconds" in entry.warnings[0].message


@pytest.mark.parametrize("has_cycle", [False, True])
def test_on_a_large_table_it_must_earn_its_time(monkeypatch, has_cycle):
    """The simple methods know only the week, so they miss a cycle of five days."""
    monkeypatch.setattr(entries, "_FREE_TOKENS", 0)
    monkeypatch.setattr(entries, "_SAMPLED_TOKENS", 150)
    monkeypatch.setattr(entries, "_TOKENS_A_PERCENT", 1500)
    table = sales()[["day", "shop"]]
    noise = np.random.default_rng(0).normal(0, 1, len(table))
    table["units"] = 20 + noise + 8 * has_cycle * (table.index % 5 == 0)
    assert bool(entry_of(table).chronos) == has_cycle
    assert entry_of(table, families=["chronos", "ets"]).chronos
