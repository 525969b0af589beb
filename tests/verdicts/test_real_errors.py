"""Small seeded runs of the benchmark's cases on real errors. Bounds allow for their fewer draws."""

import pytest

from benchmarks.simulations import real_errors, real_forecasts


@pytest.fixture(scope="module")
def concrete(tables):
    return real_errors.pool_of(tables / "wider" / "concrete.csv", "strength", "regression")


@pytest.fixture(scope="module")
def titanic(tables):
    return real_errors.pool_of(tables / "titanic_train.csv", "Survived", "classification")


@pytest.mark.parametrize("table", ["concrete", "titanic"])
def test_evaluate_catches_larger_errors_and_spares_equal_ones(table, request):
    pool = request.getfixturevalue(table)
    equal = real_errors.later_verdicts(pool, 200, 1)
    assert equal["worse"] + equal["better"] <= 0.08
    assert equal["holds"] >= 0.7
    by_half = real_errors.later_verdicts(pool, 100, 1.5)
    assert by_half["worse"] >= 0.75
    assert by_half["holds"] <= 0.08
    assert real_errors.later_verdicts(pool, 100, 2)["worse"] >= 0.98


def test_few_later_rows_are_unclear(concrete):
    assert real_errors.later_verdicts(concrete, 100, 1.2, sizes=(300, 15))["unclear"] >= 0.6


@pytest.mark.parametrize("table", ["concrete", "titanic"])
def test_a_few_later_rows_seldom_rule_out_a_rise_that_is_there(table, request):
    verdicts = real_errors.later_verdicts(request.getfixturevalue(table), 300, 1.5, (300, 10))
    assert verdicts["holds"] <= 0.05
    assert verdicts["unclear"] >= 0.6


@pytest.mark.parametrize("forward", [False, True])
def test_the_leaderboard_catches_half_as_much_loss_again(concrete, forward):
    worse = real_errors.leaderboard_verdicts(concrete, 40, 6, 1.5, forward)
    assert worse["an equal"] <= 0.075
    assert min(worse["noisy"], worse["dull"]) >= 0.85


def test_the_interval_of_rmse_holds_and_is_narrow(concrete):
    held, upper_end = real_errors.rmse_intervals(concrete, 400)
    assert held >= 0.88
    assert upper_end <= 1.35


def test_a_forecast_with_two_thirds_of_the_error_beats_seasonal_naive(tables):
    backtests = real_forecasts.backtests(real_forecasts.series_tables()["h2o"], 10)
    beats = real_forecasts.beats_naive(backtests)
    assert beats["two thirds"] >= 0.8
    assert beats["equal"] <= 0.1
