"""The verdicts on forecasts, with the errors that `linear` makes on the public series."""

import json
import math
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.copies import SHARED
from benchmarks.simulations.fitting import Shares, shares
from trialbook.evaluation.evaluated_model import evaluate_fits
from trialbook.families.registry import get_family
from trialbook.fitting.final_fit import FinalFitJob
from trialbook.problems.series.dataset import series_dataset
from trialbook.problems.series.evaluated import EvaluatedForecast, as_forecast
from trialbook.problems.series.metrics import RMSSE, ForecastPredictions
from trialbook.problems.series.reading import read_history
from trialbook.settings import Settings
from trialbook.tasks.predictions import Predictions
from trialbook.tuning.trial import TrialJob, checked
from trialbook.verdicts.backtests import beats_in_backtests, sample_of_backtests
from trialbook.verdicts.change import judge_change, samples_of
from trialbook.verdicts.rows import Related

_HORIZONS = 40  # the longest history that is drawn
_SWAPS = 5  # of each forecast


def series_tables() -> dict[str, dict[str, Any]]:
    manifest = json.loads((SHARED / "tables" / "series" / "manifest.json").read_text())
    return {about["file"].partition(".")[0]: about for about in manifest if "horizon" in about}


def backtests(about: dict[str, Any], draws: int, seed: int = 0) -> list[EvaluatedForecast]:
    """Forecast stretches of a table that end at random, each of one of its series."""
    return [_backtested(history, about) for history in _histories(about, draws, seed)]


def beats_naive(forecasts: list[EvaluatedForecast], seed: int = 0) -> Shares:
    """Measure how often a forecast beats seasonal naive, with its errors scaled to two thirds of
    naive's, or to equal them. Equals also swap their errors at random, a horizon at a time."""
    random = np.random.default_rng(seed)
    outcomes = defaultdict(list)
    for forecast in forecasts:
        assert forecast.of_folds
        parts = [forecast.of_folds, forecast.backtest]
        model = ForecastPredictions.joined([part.predictions for part in parts])
        naive = ForecastPredictions.joined([part.baseline for part in parts])
        times = np.concatenate([part.rows.targets.times for part in parts])
        weights = 1 / np.bincount(times)[times]
        ratio = RMSSE(replace(model, weights=weights)) / RMSSE(replace(naive, weights=weights))
        better = _scaled(model, 2 / 3 / ratio)
        outcomes["two thirds"].append(beats_in_backtests(RMSSE, naive, better, times))
        equal = _scaled(model, 1 / ratio)
        windows = times // forecast.dataset.design.horizon
        for _ in range(_SWAPS):
            is_swapped = (random.random(windows.max() + 1) < 0.5)[windows]
            a = replace(naive, predicted=np.where(is_swapped, equal.predicted, naive.predicted))
            b = replace(equal, predicted=np.where(is_swapped, naive.predicted, equal.predicted))
            outcomes["equal"].append(beats_in_backtests(RMSSE, a, b, times))
    return shares(outcomes)


def later_forecasts(
    forecasts: list[EvaluatedForecast], draws: int, factor: float, seed: int = 0
) -> Shares:
    """Measure `evaluate`'s verdicts on 300 later steps whose errors are `factor` times as large.

    The backtests' windows and the later ones are drawn from all the windows of one forecast.
    """
    random = np.random.default_rng(seed)
    verdicts = []
    for draw in range(draws):
        forecast = forecasts[draw % len(forecasts)]
        task = forecast.task
        horizon = forecast.dataset.design.horizon
        assert forecast.of_folds
        folded = len(np.unique(forecast.of_folds.rows.targets.times)) // horizon
        earlier = _drawn(forecast, folded, random)
        test = _drawn(forecast, forecast.backtest.windows, random)
        later = _scaled(_drawn(forecast, math.ceil(300 / horizon), random), factor)

        then = samples_of(task, test, _related(test, horizon))
        both = ForecastPredictions.joined([earlier, test])
        then["rmsse"] = sample_of_backtests(RMSSE, both, np.arange(len(both)), then["rmsse"])
        change = judge_change(task, then, samples_of(task, later, _related(later, horizon)))
        assert change
        verdicts.append(change.verdict)
    return {name: verdicts.count(name) / draws for name in ("worse", "better", "holds", "unclear")}


def _histories(about: dict[str, Any], draws: int, seed: int) -> Iterator[pd.DataFrame]:
    random = np.random.default_rng(seed)
    table = pd.read_csv(SHARED / "tables" / "series" / about["file"], parse_dates=[about["time"]])
    every = [rows for _, rows in table.groupby(about["series"] or np.zeros(len(table)))]
    for _ in range(draws):
        rows = every[random.integers(len(every))].sort_values(about["time"])
        length = min(_HORIZONS * about["horizon"], int(0.8 * len(rows)))
        end = random.integers(length, len(rows) + 1)
        yield rows[[about["time"], about["target"]]][end - length : end]


def _backtested(table: pd.DataFrame, about: dict[str, Any]) -> EvaluatedForecast:
    settings = Settings.of({name: about[name] for name in ("time", "target", "horizon")})
    history, notes, warnings = read_history(table, settings)
    dataset = series_dataset(table, history, settings, notes, warnings)
    context = dataset.job_context()
    params = get_family("linear", "forecast").complete({})
    held = checked(TrialJob("linear", params)(context, threading.Event()), "linear")
    fit = FinalFitJob("linear", params)(context, threading.Event())
    decision = dataset.task.plain_decision()
    return as_forecast(evaluate_fits(dataset, "linear", [(fit, 1)], decision, None, held))


def _scaled(predictions: Predictions, factor: float) -> Predictions:
    errors = predictions.predicted - predictions.labels
    return replace(predictions, predicted=predictions.labels + factor * errors)


def _drawn(forecast: EvaluatedForecast, count: int, random: np.random.Generator) -> Predictions:
    """Draw whole windows from the folds' forecasts."""
    assert forecast.of_folds
    origins = forecast.of_folds.rows.targets.origins
    distinct, sizes = np.unique_counts(origins)
    chosen = random.choice(distinct[sizes == sizes.max()], count)
    rows = np.concatenate([np.flatnonzero(origins == origin) for origin in chosen])
    return forecast.of_folds.predictions.take(rows)


def _related(windows: Predictions, horizon: int) -> Related:
    """As in `series_dataset`, steps stand in for windows where those are few."""
    steps = np.arange(len(windows))
    return Related(times=steps // horizon if len(windows) >= 5 * horizon else steps)
