"""A forecast's pictures and tables: its largest series, its errors, and its parts."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from trialbook.data.rows import as_floats
from trialbook.problems.series.backtest import Backtest
from trialbook.problems.series.bands import Forecasts
from trialbook.problems.series.evaluated import EvaluatedForecast
from trialbook.problems.series.files import PARTS_FILE
from trialbook.problems.series.history import History
from trialbook.problems.series.parts import LEVEL
from trialbook.problems.series.past import Targets
from trialbook.reporting.artifact_plan import Item
from trialbook.reporting.plots.chart import Chart
from trialbook.reporting.plots.leaderboard import leaderboard_picture
from trialbook.reporting.plots.style import MAIN, SECOND, Look, class_colour
from trialbook.reporting.plots.ticks import date_ticks
from trialbook.reporting.plots.tiles import Legend, Panel
from trialbook.reporting.run_report import RunReport

_MOST_PANELS = 6
_FEWEST_STEPS_BEFORE = 12  # of history, before the backtests
_FEWEST_RECENT_STEPS = 24  # likewise, before a forecast
_HORIZONS_SHOWN = 4  # of history before a forecast
_MOST_WINDOWS_SHOWN = 4
_HEIGHT = 1.6
_FORECAST_COLOUR = class_colour(5)
_ACTUAL: Look = {"color": MAIN, "linewidth": 1.1}
_FORECAST: Look = {"color": _FORECAST_COLOUR, "marker": "o", "markersize": 1.8}
_BAND: Look = {"color": _FORECAST_COLOUR, "alpha": 0.25}


def pictures_of(report: RunReport, evaluated: EvaluatedForecast) -> Iterator[Item]:
    backtest = evaluated.backtest
    board = report.leaderboard
    if evaluated.is_chosen and evaluated.coming:
        yield PARTS_FILE, lambda: _parts_table(evaluated)
    yield "forecast.png", lambda: forecast_picture(evaluated)
    yield "backtests.png", lambda: backtests_picture(backtest)
    yield "error_by_step.png", lambda: error_by_step(evaluated)
    if board:
        yield "leaderboard.png", lambda: leaderboard_picture(board)
    yield "errors_by_step.csv", lambda: backtest.by_step
    yield "errors_by_series.csv", lambda: backtest.by_series


def _parts_table(evaluated: EvaluatedForecast) -> pd.DataFrame:
    assert evaluated.coming
    assert evaluated.forecasts
    targets = evaluated.coming.targets
    columns = {"prediction": evaluated.forecasts.prediction} | evaluated.parts
    table = evaluated.dataset.history.table(targets.series, targets.times, columns)
    return table[np.isfinite(evaluated.parts[LEVEL])]


def forecast_picture(evaluated: EvaluatedForecast) -> Chart | None:
    """It is for MLflow's UI and for notebooks. The page draws each series itself."""
    if not (evaluated.coming and evaluated.forecasts):
        return None
    history = evaluated.dataset.history
    before = max(_HORIZONS_SHOWN * evaluated.dataset.design.horizon, _FEWEST_RECENT_STEPS)
    return _largest_series(
        "The forecast",
        "The recent history, and the steps to come.",
        history,
        evaluated.coming.targets,
        evaluated.forecasts,
        first=max(history.length - before, 0),
    )


def backtests_picture(backtest: Backtest) -> Chart:
    targets = backtest.rows.targets
    origins = np.unique(targets.origins)[-_MOST_WINDOWS_SHOWN:]
    return _largest_series(
        "The backtests",
        "The latest tests. Each stretch of the forecast was made from the values before it.",
        backtest.history,
        targets,
        backtest.forecasts,
        first=max(int(origins[0] - max(targets.steps.max(), _FEWEST_STEPS_BEFORE)), 0),
    )


def _largest_series(
    title: str, caption: str, history: History, targets: Targets, forecasts: Forecasts, first: int
) -> Chart:
    """Draw them from the step `first` on."""
    largest = targets.largest_series(forecasts.prediction, _MOST_PANELS)
    count = len(np.unique(targets.series))
    if count > len(largest):
        caption += f" These are the {len(largest)} largest of {count:,} series."
    panels = [
        Panel(
            _drawing(history, series, first, targets, forecasts),
            _HEIGHT,
            history.series_names[series],
        )
        for series in largest
    ]
    looks = {history.layout.target.name: _ACTUAL, "its forecast": _FORECAST}
    if forecasts.low is not None:
        looks["its likely range"] = _BAND | {"linewidth": 7}
    return Chart(title, caption, panels, Legend(looks))


def error_by_step(evaluated: EvaluatedForecast) -> Chart:
    scores = evaluated.backtest.by_step
    design = evaluated.dataset.design
    loss = evaluated.task.loss
    looks: dict[str, Look] = {
        "the model": _FORECAST,
        design.baseline_words: _FORECAST | {"color": SECOND},
    }

    def draw(axes: Axes) -> None:
        for column, look in zip((loss.name, f"baseline_{loss.name}"), looks.values(), strict=True):
            axes.plot(scores["steps_ahead"], scores[column], **look)
        axes.set_ylim(bottom=0)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))

    step = design.layout.frequency.step_name
    panel = Panel(draw, _HEIGHT, x_label=f"{step}s ahead", y_label=loss.title)
    caption = f"How far off the backtests were. {loss.title} is {loss.meaning}."
    return Chart("Error by steps ahead", caption, [panel], Legend(looks))


def _drawing(
    history: History, series: int, first: int, targets: Targets, forecasts: Forecasts
) -> Callable[[Axes], None]:
    is_shown = (targets.series == series) & (targets.origins >= first)

    def along(steps: np.ndarray) -> np.ndarray:
        return as_floats(history.local_times(steps))

    def draw(axes: Axes) -> None:
        axes.plot(
            along(np.arange(first, history.length)), history.values[series, first:], **_ACTUAL
        )
        for origin in np.unique(targets.origins[is_shown]):
            window = is_shown & (targets.origins == origin)
            times = along(targets.times[window])
            axes.plot(times, forecasts.prediction[window], **_FORECAST)
            if forecasts.low is not None and forecasts.high is not None:
                ends = (forecasts.low[window], forecasts.high[window])
                axes.fill_between(times, *ends, linewidth=3 if len(times) == 1 else 0, **_BAND)
        if history.layout.time.kind == "date":
            date_ticks(axes.xaxis, *axes.get_xlim())

    return draw
