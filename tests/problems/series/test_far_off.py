"""What would make a forecast far off without a word."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.support.series import history_of, sales
from trialbook.errors import InputError
from trialbook.problems.series import assembly, step_rows
from trialbook.problems.series.coming import Coming
from trialbook.problems.series.dataset import series_dataset
from trialbook.problems.series.design import Design
from trialbook.problems.series.forecasting import Forecasting, next_steps
from trialbook.problems.series.future import check_future, with_future
from trialbook.problems.series.reading import conform_history
from trialbook.problems.series.rows import SEASONAL_MEDIAN, SMOOTHING, make_rows
from trialbook.settings import Settings

SHOPS = {"series": ["shop"]}


def panel(series, frequency="D"):
    return pd.concat(
        pd.DataFrame(
            {
                "day": pd.date_range("2023-01-02", periods=len(units), freq=frequency),
                "shop": name,
                "units": units,
            }
        )
        for name, units in series.items()
    )


def dataset_of(table, **options):
    history, warnings = history_of(table, **options)
    settings = Settings.of({"time": "day", "horizon": 7} | options, "forecast")
    return series_dataset(table, history, settings, [], warnings)


def coming_rows(history, horizon=7):
    design = Design.of(history, horizon, history.length // 2)
    return design, make_rows(history, design, next_steps(history, design)[0])


def codes(warnings):
    return [notice.code for notice in warnings]


@pytest.mark.parametrize("launch_day", [60, 110, 135])
def test_a_launch_does_not_rule_a_shared_least_squares_fit(launch_day):
    random = np.random.default_rng(launch_day)
    launch = np.where(np.arange(140) < launch_day, 0, random.poisson(5000, 140))
    launch[3] = 1
    steady = {f"steady {number}": random.poisson(100, 140) for number in range(8)}
    dataset = dataset_of(panel(steady | {"new": launch}), **SHOPS)
    _, coming = coming_rows(dataset.history)

    def matrix(rows):
        return rows.frame.select_dtypes(float).fillna(0).assign(one=1).to_numpy()

    slopes = np.linalg.lstsq(matrix(dataset.rows), dataset.table.labels)[0]
    forecast = coming.values(matrix(coming) @ slopes)[coming.targets.series > 0]
    assert np.abs(forecast - 100).max() < 20  # one day's chance is 10 either way


def checked(table, labels_of):
    history, _ = history_of(table, **SHOPS)
    design, rows = coming_rows(history)
    coming = Coming.of(history, design, rows.targets)
    forecasts, warnings = coming.forecasts(
        Forecasting(design, 0), lambda rows: labels_of(rows.targets)[:, None]
    )
    return rows, forecasts.prediction, warnings


def test_a_wild_answer_gives_way_to_smoothing():
    def labels_of(targets):
        return np.where((targets.series == 1) & (targets.steps > 1), 100.0, 0)

    rows, prediction, (warning,) = checked(sales(), labels_of)
    expected = np.where(labels_of(rows.targets), rows.smoothed, rows.naive)
    np.testing.assert_allclose(prediction, expected)
    assert "for 'Köln' lies far outside" in warning.message


def test_smoothing_follows_the_series_that_the_model_has_lost():
    steady, before, after = np.random.default_rng(0).poisson(1000, (3, 130))
    is_late = np.arange(130) >= 123
    table = panel({"dropped": before * ~is_late, "new": after * is_late, "steady": steady}, "W")
    rows, prediction, (warning,) = checked(table, lambda targets: 0.0 * targets.steps)
    np.testing.assert_allclose(prediction[:14], np.repeat([0, 1000], 7), atol=150)
    assert prediction[14:].tolist() == rows.naive[14:].tolist()
    assert "latest values of 'dropped', 'new'," in warning.message


def test_a_mistyped_last_value_counts_as_unknown():
    table = sales()
    table.loc[139, "units"] *= 10
    history, warnings = history_of(table, **SHOPS)
    assert codes(warnings) == ["extreme_last_value"]
    assert np.argwhere(np.isnan(history.values)).tolist() == [[1, 139]]


def test_an_office_among_shops_gets_no_forecast_for_its_weekends():
    table = sales().query("shop != 'north' or day.dt.day_of_week < 5")
    is_sparse = (table["shop"] == "007") & (np.random.default_rng(0).random(len(table)) < 0.8)
    history, _ = history_of(table[~is_sparse], **SHOPS)
    targets, warnings = next_steps(history, Design.of(history, 7, 60))
    assert np.bincount(targets.series).tolist() == [7, 7, 5]
    assert codes(warnings) == ["closed_steps"]


@pytest.mark.parametrize("grow", [lambda steps: 5.0 * steps, lambda steps: 1.2**steps])
def test_steady_growth_is_not_held_back(grow):
    history, _ = history_of(panel({"one": grow(np.arange(30))}), horizon=14)
    design, rows = coming_rows(history, 14)
    right = grow(np.arange(30, 44))
    forecasts = Forecasting(design, 0).forecasts(rows, rows.labels(right)[:, None])
    np.testing.assert_allclose(forecasts.prediction, right)


@pytest.mark.parametrize(
    ("last", "is_unfinished"), [(0, True), (0.15, True), (0.7, True), (1, False), (2, False)]
)
def test_an_unfinished_last_month_counts_as_unknown(last, is_unfinished):
    months = np.arange(43)  # the last is the low of its year
    units = 100 + 2 * months + 50 * np.cos(months * np.pi / 6)
    units += np.random.default_rng(0).normal(0, 2, 43)
    units[-1] *= last
    history, warnings = history_of(panel({"a": units, "b": 3 * units}, "MS"), **SHOPS)
    assert codes(warnings) == ["unfinished_step"] * is_unfinished
    assert np.isnan(history.values[:, -1]).all() == is_unfinished
    assert history.length == 43


def test_a_day_that_is_always_quiet_is_not_unfinished():
    units = np.resize([100, 110, 90, 105, 120, 140, 0], 70)
    assert not history_of(panel({"one": units + np.arange(70) % 3}))[1]


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("last_day", ["2023-10-28", "2023-10-31", "2024-03-30"])
def test_a_peak_keeps_to_the_clock(last_day, as_text):
    hours = pd.date_range("2023-03-20", f"{last_day} 23:00", freq="h", tz="Europe/Berlin")
    hours = hours[hours > "2023-10-20"] if last_day > "2024" else hours
    units = 100 + 50 * (hours.hour == 8) + np.random.default_rng(0).normal(size=len(hours))
    table = pd.DataFrame({"day": hours.astype(str) if as_text else hours, "units": units})
    history, _ = history_of(table, horizon=24)
    recent, _ = conform_history(table.tail(200), history.layout, 24)
    _, rows = coming_rows(recent, 24)
    times = recent.table(rows.targets.series, rows.targets.times, {})["day"]
    for labels in (0, rows.frame[SMOOTHING], rows.frame[SEASONAL_MEDIAN]):
        assert times[np.asarray(rows.values(labels)) > 125].dt.hour.tolist() == [8]


def planned(**future):
    table = sales().assign(advert=lambda rows: np.resize(["none", "tv", "none"], len(rows)))
    history, _ = history_of(table, known=["offer", "advert"], **SHOPS)
    design, rows = coming_rows(history)
    plan = {"day": pd.date_range("2023-05-22", periods=7), "offer": 1, "advert": "tv"} | future
    return check_future(with_future(history, pd.DataFrame(plan))[0], design, rows.targets)


def test_a_blank_plan_is_refused_and_a_new_one_is_warned_of():
    assert planned() == planned(advert="TV") == planned(offer=1.5) == []
    for name in ("offer", "advert"):
        with pytest.raises(InputError, match=f"{name}.*blank for 2023-05-22 in '007'"):
            planned(**{name: None})
    assert "'advert' is 'radio' for 2023-05-22" in planned(advert="radio")[0].message
    assert "'offer' is 100 for" in planned(offer=100)[0].message


def test_a_blank_that_means_no_offer_is_learned_from():
    table = sales().assign(offer=lambda rows: rows["offer"].replace(0, np.nan))
    dataset = dataset_of(table, known=["offer"], metric="mase", **SHOPS)
    frame = dataset.table.frame
    started = frame["offer (blank a season ago)"] - frame["offer (blank)"]
    assert np.corrcoef(started, dataset.table.labels)[0, 1] > 0.9


@pytest.mark.parametrize(
    ("made", "is_kept"),
    [
        (lambda units: units.shift(-1), False),
        (lambda units: units.shift(-3).fillna(10).round(1), False),
        (lambda units: units.rolling(7).sum().shift(-7).fillna(90), False),
        (lambda units: units.shift(1), True),
        (lambda units: units.rolling(7).mean(), True),
        (lambda units: (2 * units).round(), True),
    ],
)
def test_a_column_of_later_values_is_left_out(made, is_kept):
    table = sales(shops=["one"])
    dataset = dataset_of(table.assign(extra=made(table["units"]) * 1.0))
    assert any(name.startswith("extra") for name in dataset.table.frame) == is_kept
    assert codes(dataset.warnings) == ["looks_ahead"] * (not is_kept)


def test_a_known_column_that_is_the_target_is_warned_of():
    assert not dataset_of(sales(), known=["offer"], **SHOPS).warnings
    assert codes(dataset_of(sales(), known=["visits"], **SHOPS).warnings) == ["looks_ahead"]


@pytest.mark.parametrize(
    ("trained", "sent", "answered"),
    [
        (["007", "010", "123"], ["007", "123", "011"], ["007", "011", "123"]),
        (["1.10", "2.5"], ["1.10", "2.5"], ["1.10", "2.5"]),
        (["7", "10"], ["7", "10"], [7, 10]),
    ],
)
def test_series_that_arrive_as_numbers_get_their_names_back(trained, sent, answered):
    layout = history_of(sales(30, trained), **SHOPS)[0].layout
    request = pd.read_csv(io.StringIO(sales(30, sent).to_csv(index=False)))
    names = conform_history(request, layout, 7)[0].names["shop"]
    assert sorted(names) == answered


def test_series_that_one_number_could_stand_for_are_refused():
    table = sales(30, ["7", "007"])
    with pytest.raises(InputError, match="arrived as 7, which could be '007', '7'"):
        conform_history(table.astype({"shop": int}), history_of(table, **SHOPS)[0].layout, 7)


def test_series_that_come_and_go_take_memory_in_proportion_to_their_rows(monkeypatch):
    steps = (6 * np.arange(4000)[:, None] + np.arange(20)).ravel()
    days = pd.Timestamp("2021") + pd.to_timedelta(steps, "h")
    table = pd.DataFrame({"day": days, "shop": np.arange(4000).repeat(20), "units": steps % 5})
    history, warnings = history_of(table, **SHOPS)
    assert history.values.size <= 2_000_000  # of 96,000,000
    assert {3996, 3997, 3998, 3999} <= set(history.names["shop"])
    assert codes(warnings) == ["old_series"]
    for module in (assembly, step_rows):
        monkeypatch.setattr(module, "MOST_CELLS", 400)
    with pytest.raises(InputError, match="3 series over 140 days make more than 400 steps"):
        history_of(sales(), **SHOPS)
