"""A date's trend goes on after the training rows, and its cycles are used where they show."""

import numpy as np
import pandas as pd
import pytest

from tests.support.fitting import context_of, trained
from trialbook.features.encoder import Encoding


def trend(days=365, strays=()):
    """The amount starts at 100 on 1 January 2023, and rises by 0.1 a day."""
    random = np.random.default_rng(3)
    day = random.integers(0, days, 1200)
    dates = (np.datetime64("2023-01-01") + day.astype("m8[D]")).astype(str).tolist()
    dates[: len(strays)] = strays
    return pd.DataFrame({"sold": dates, "amount": 100 + 0.1 * day + random.normal(size=1200)})


def answers(rows, *dates):
    model = trained(rows, "linear", target="amount", split="random").model
    return model.predict({"sold": dates})


@pytest.mark.parametrize("strays", [(), ("9999-12-31",) * 3])
def test_a_trend_goes_on_over_the_new_year_and_far_beyond(strays):
    found = answers(trend(strays=strays), "2023-12-31", "2024-01-01", "2031-01-01")
    np.testing.assert_allclose(found, [136.4, 136.5, 392.2], rtol=0.02)


def test_a_trend_is_held_at_last_and_never_falls_back():
    found = answers(trend(), *(f"{year}-06-01" for year in range(2023, 2050)))
    assert (np.diff(found) >= -0.01).all()
    assert found[-1] == pytest.approx(found[-5])


def test_a_placeholder_counts_as_the_nearest_ordinary_date():
    found = answers(trend(), "1900-01-01", "9999-12-31")
    np.testing.assert_allclose(found, [100, 136.4], atol=1)


@pytest.mark.parametrize(
    ("days", "cycles"),
    [
        (7, []),
        (30, ["weekday"]),
        (365, ["day of month", "weekday"]),
        (730, ["month", "day of month", "weekday"]),
    ],
)
def test_a_cycle_is_used_where_the_rows_go_round_it_more_than_once(days, cycles):
    rows = trend(days, strays=("2019-03-01", "9999-12-31"))
    fold = context_of(rows, target="amount").fold(0, Encoding("native"), None)
    assert fold.preparation.names[1:] == [f"sold ({part})" for part in cycles]
