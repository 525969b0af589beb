"""Last values that are not to be believed: of a step that is running or to come, or mistyped.

A forecast leans on the newest value most, and no later one can confirm it. So it counts as unknown.
"""

from dataclasses import replace

import numpy as np

from trialbook.errors import Notice
from trialbook.problems.series.history import History, Layout
from trialbook.problems.series.smoothing import smooth, usual_smoothers
from trialbook.problems.series.step_rows import StepRows
from trialbook.rounding import shown

_FEWEST_STEPS = 8
_FEWEST_SERIES = 3  # that do not all stop selling in one month
_TIMES_THE_LARGEST = 5  # a digit too many makes a value ten times as large
_RECENT_STEPS = 100  # whose errors show what is usual
_LARGE_ERROR = 0.9  # the quantile of those errors' sizes that the last is compared with
_TIMES_AS_LARGE = 3  # as that: about five standard deviations of normal errors
_MOST_FINISHED = 0.85  # of the expected total. A smaller shortfall does little harm.


def without_months_to_come(steps: StepRows, layout: Layout) -> tuple[StepRows, list[Notice]]:
    """A sheet for the whole year has 0 in every series for the months that have not yet come."""
    name = layout.target.name
    values = steps.values[name]
    is_sale = np.nan_to_num(values) != 0
    if layout.frequency.unit != "month" or not is_sale.any():
        return steps, []
    with_sales, counts = np.unique_counts(steps.positions[is_sale])
    is_filler = (steps.positions > with_sales[-1]) & (values == 0)
    is_unbroken = len(with_sales) >= _FEWEST_STEPS and (np.diff(with_sales) == 1).all()
    if not (is_filler.any() and is_unbroken and counts[-1] >= _FEWEST_SERIES):
        return steps, []
    span = layout.frequency.steps_in_words(int(steps.positions[is_filler].max() - with_sales[-1]))
    message = (
        f"{name!r} is 0 in every series for the last {span}, as never before. That time is taken "
        "to be still to come, and the forecast starts with it."
    )
    blanked = steps.values | {name: np.where(is_filler, np.nan, values)}
    return steps._replace(values=blanked), [Notice("zeros_to_come", name, message)]


def without_extreme_last_values(history: History) -> tuple[History, list[Notice]]:
    earlier = np.abs(history.values[:, :-1])
    largest = np.fmax.reduce(earlier, axis=1, initial=0)
    has_past = (largest > 0) & (np.count_nonzero(~np.isnan(earlier), axis=1) >= _FEWEST_STEPS)
    is_extreme = has_past & (np.abs(history.values[:, -1]) > _TIMES_THE_LARGEST * largest)
    if not is_extreme.any():
        return history, []
    step = history.layout.frequency.step_name
    message = (
        f"The last value of {history.named(is_extreme)}, for {history.when(history.length - 1)}, "
        f"is over {_TIMES_THE_LARGEST} times any before it, so it counts as unknown. If the rise "
        f"is real, the forecast is too low until another {step} shows it."
    )
    values = history.values.copy()
    values[is_extreme, -1] = np.nan
    return replace(history, values=values), [Notice("extreme_last_value", None, message)]


def without_unfinished_step(history: History) -> tuple[History, list[Notice]]:
    """Its total is far below what the steps before it lead one to expect."""
    values = history.values[~np.isnan(history.values[:, -1])]
    if history.length < _FEWEST_STEPS or (values < 0).any():
        return history, []
    totals = np.where(np.isnan(values).all(axis=0), np.nan, np.nansum(values, axis=0))
    expected = _expected(totals, history)
    errors = np.abs(totals[-len(expected) :] - expected)
    earlier = errors[:-1][~np.isnan(errors[:-1])]
    if not len(earlier) or not totals[-1] < _MOST_FINISHED * expected[-1]:
        return history, []
    if errors[-1] <= _TIMES_AS_LARGE * np.quantile(earlier, _LARGE_ERROR):
        return history, []
    name = history.layout.target.name
    step = history.layout.frequency.step_name
    message = (
        f"The last {step}, {history.when(history.length - 1)}, looks unfinished: {name!r} is "
        f"{shown(totals[-1], 3)} in all, where about {shown(expected[-1], 2)} was to be expected. "
        f"It counts as unknown. If the fall is real, the forecast is too high until another {step} "
        "shows it."
    )
    finished = history.values.copy()
    finished[:, -1] = np.nan
    return replace(history, values=finished), [Notice("unfinished_step", name, message)]


def _expected(totals: np.ndarray, history: History) -> np.ndarray:
    """Forecast each recent total from those before it."""
    seasons = history.layout.frequency.seasons.values()
    season = next((steps for steps in seasons if steps < history.length), 1)
    # A smoother knows nothing of a season before it has seen one.
    first = season if history.length >= season + _FEWEST_STEPS else 1
    start = max(history.length - _RECENT_STEPS - 4 * season, 0)
    origins = np.arange(max(first, history.length - _RECENT_STEPS), history.length) - 1 - start
    series = np.zeros_like(origins)
    steps = np.ones_like(origins)
    shifts = history.clock_shifts[start:]
    smoothers = usual_smoothers(season)
    return smooth(totals[None, start:], smoothers, series, origins, steps, 1, shifts).forecast
