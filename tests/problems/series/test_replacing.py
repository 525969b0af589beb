"""Which forecast may take the place of one that is in use."""

import pytest

import trialbook
from tests.support.series import sales
from trialbook.errors import InputError

OPTIONS = {"time": "day", "target": "units", "series": "shop"}
OPTIONS |= {"families": "linear", "trials": 1, "folds": 2}


def forecast(table, horizon=7):
    return trialbook.forecast(table, **OPTIONS, horizon=horizon, plots=False, register="f@live")


@pytest.mark.parametrize(
    ("shops", "horizon", "reason"),
    [
        (["Köln", "007", "north"], 2, "forecasts 7 days, and the new one only 2 days"),
        (["north"], 7, "tested on only 1 series, and the one in use on 3"),
    ],
)
def test_one_that_was_tested_on_less_leaves_the_alias(shops, horizon, reason, store):
    table = sales(200)
    forecast(table[table["day"] < "2023-05-20"])
    assert reason in str(forecast(table[table["shop"].isin(shops)], horizon).warnings)
    assert int(store.get_model_version_by_alias("f", "live").version) == 1


def test_a_retraining_without_the_future_says_that_it_has_no_forecast(store):
    table = sales(147)
    is_past = table["day"] < "2023-05-22"
    future = table[~is_past].drop(columns=["units", "visits", "area"])
    options = OPTIONS | {"horizon": 7, "known": "offer", "plots": False}
    first = trialbook.forecast(table[is_past], future=future, **options)
    again = trialbook.retrain(first.model_uri, table, plots=False)
    assert again.forecast is None
    assert "no_forecast" in [notice.code for notice in again.warnings]


@pytest.mark.parametrize(
    ("changed", "reason"),
    [({"metric": "mase"}, "forecasts expected values"), ({"quantile": None}, "--quantile 0.9")],
)
def test_one_with_another_kind_of_answer_leaves_the_alias(changed, reason, store):
    table = sales(200)
    options = OPTIONS | {"horizon": 7, "plots": False, "quantile": 0.9}
    early = table[table["day"] < "2023-05-20"]
    trialbook.forecast(early, **options, register="f@live")
    other = trialbook.forecast(early, **options | changed)
    with pytest.raises(InputError, match=reason):
        trialbook.promote(other.model_uri, "f@live", table, plots=False)
    forced = trialbook.promote(other.model_uri, "f@live", table, plots=False, force=True)
    assert forced.promoted
