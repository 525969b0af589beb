"""The gap between the rows that are fitted and those that are scored.

A row at time t may be fitted for scored rows that begin at s only if t + gap <= s. By then a label
that looks as far ahead as the gap is finished. Times are places, as `time_numbers` gives them.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trialbook.data.moments import (
    YEAR_AND_PERIOD,
    YEAR_MONTH_DAY,
    gap_later,
    lies_within,
    moments_of,
)
from trialbook.data.split_plan import SplitPlan
from trialbook.data.table import Table
from trialbook.data.units import as_time, time_numbers
from trialbook.errors import InputError
from trialbook.io.cells import listed
from trialbook.options.span import MONTHS_IN, SECONDS_IN, STEPS, Span

_NEVER = np.iinfo(np.int64).max
_FEW_UNDATED = 0.05  # of the rows: so few are fitted, though they may be of the scored period
_DAYS_IN_MONTH = 365.25 / 12
_MONTH_ENDS = 3  # days by which some months may differ from as many mean ones
_STRAYS = 0.02  # of a test table's rows: so few may come before the rest of it begins
LONG_ENOUGH = 0.75  # of the look-ahead: with such a gap, only the nearest rows overlap, and little


def usable_from(table: Table, plan: SplitPlan, times: np.ndarray) -> np.ndarray | None:
    """Give for each row the first time that a fit on it may score, or None if no row must wait."""
    if plan.gap:
        return _after_gap(table, plan.time or (), times, Span.parse(plan.gap))
    if np.mean(times < 0) > _FEW_UNDATED:
        return np.where(times < 0, _NEVER, times + 1)
    return None


def usable_at(
    start: float, rows: np.ndarray, times: np.ndarray, usable: np.ndarray | None
) -> np.ndarray:
    """Keep the rows that may be fitted, for scored rows that begin at `start`."""
    if usable is None:
        return rows[times[rows] < start]
    return rows[usable[rows] <= start]


def before_given_test(
    train: np.ndarray, test: np.ndarray, times: np.ndarray, usable: np.ndarray | None, gap: bool
) -> np.ndarray:
    """Keep the training rows that may be fitted for a user's test rows, if those come later.

    With a gap it is enough that they follow most training rows. Else all of those are kept.
    """
    start = _start_of(test, times)
    is_before = times[train] < start
    if is_before.all() or (gap and 2 * is_before.sum() >= len(train)):
        return usable_at(start, train, times, usable)
    return train


def overlaps(table: Table, plan: SplitPlan, train: np.ndarray, test: np.ndarray) -> bool:
    """Tell whether the labels of some training rows look ahead as far as the test rows."""
    if not plan.window:
        return False
    times = time_numbers(table, plan.clock)
    usable = _after_gap(table, plan.clock, times, Span.parse(plan.window))
    return bool(usable[train[times[train] >= 0]].max(initial=0) > _start_of(test, times))


def is_clearly_shorter(table: Table, names: Sequence[str], gap: str | None, needed: str) -> bool:
    """Compare two spans, whatever their units, by how many of the table's times they cover."""
    times = time_numbers(table, names)
    first = int(np.argmax(times == 0))

    def steps_in(span: str) -> int:
        return int(_after_gap(table, names, times, Span.parse(span))[first])

    return not gap or steps_in(gap) < LONG_ENOUGH * steps_in(needed)


def _start_of(rows: np.ndarray, times: np.ndarray) -> int:
    dated = times[rows][times[rows] >= 0]
    return int(np.quantile(dated, _STRAYS, method="lower")) if len(dated) else -1


def _after_gap(table: Table, names: Sequence[str], times: np.ndarray, gap: Span) -> np.ndarray:
    dated = np.flatnonzero(times >= 0)
    if gap.unit == STEPS or not names:
        _refuse_a_calendar(gap, "the file's order")
        first = times[dated] + int(np.ceil(gap.amount))
    else:
        one_of_each = dated[np.unique(times[dated], return_index=True)[1]]
        starts, ends = _with_ends(table, names, one_of_each, gap)
        first = starts.searchsorted(ends)[times[dated]]
    usable = np.full(len(times), _NEVER)
    usable[dated] = np.maximum(first, times[dated] + 1)
    return usable


def span_between(
    table: Table, names: Sequence[str], times: np.ndarray, earlier: np.ndarray, later: np.ndarray
) -> Span:
    """Give the usual time from the `earlier` rows to the `later` ones, in its plainest unit."""
    moments = moments_of(table, names)
    if moments is not None:
        dates = moments.to_numpy()
        return _in_plainest_unit((dates[later] - dates[earlier]) / np.timedelta64(1, "s"))
    if len(names) == 1 and table.frame[names[0]].dtype.kind == "f":
        numbers = table.rows[names[0]]
        return Span(_usual(numbers[later] - numbers[earlier]))
    return Span(_usual(times[later] - times[earlier]), STEPS)


def _with_ends(
    table: Table, names: Sequence[str], rows: np.ndarray, gap: Span
) -> tuple[np.ndarray, np.ndarray]:
    """Give these rows' times, and those times a gap later."""
    if gap.unit is None:
        times: pd.Series | None = _plain_numbers(table, names, gap)
    else:
        times = moments_of(table, names)
    if times is None:
        _refuse_a_calendar(gap, listed(names))
    assert times is not None
    starts = times.take(rows)
    return starts.to_numpy(), gap_later(starts, gap).to_numpy()


def _plain_numbers(table: Table, names: Sequence[str], gap: Span) -> pd.Series:
    """Nothing can be added to a date that is spelled as a number, such as 20240131."""
    values = as_time(table.frame[names[0]])
    if len(names) == 1 and values.dtype.kind == "f":
        is_spelled = lies_within(values, YEAR_MONTH_DAY) or lies_within(values, YEAR_AND_PERIOD)
        if not is_spelled or moments_of(table, names) is None:
            return values
    raise InputError(
        f"--gap {gap} needs a unit, since the times in {listed(names)} are dates. Give it as "
        f"'{gap} days', '{gap} weeks' or '{gap} months'."
    )


def _refuse_a_calendar(gap: Span, times_in_words: str) -> None:
    if gap.unit not in (None, STEPS):
        raise InputError(
            f"--gap '{gap}' needs dates, but the split is by {times_in_words}, which only counts. "
            f"Give a plain number, or a number of the table's own times, such as '12 {STEPS}'."
        )


def _in_plainest_unit(seconds: np.ndarray) -> Span:
    usual = _usual(seconds)
    days = usual / SECONDS_IN["days"]
    months = round(days / _DAYS_IN_MONTH)
    is_about_months = months > 0 and abs(days - months * _DAYS_IN_MONTH) < _MONTH_ENDS
    is_in_weeks = not (seconds % SECONDS_IN["weeks"]).any()
    varies = np.ptp(seconds) > 0
    if is_about_months and not is_in_weeks and (varies or months % MONTHS_IN["years"] == 0):
        return Span(months, "months")
    return Span.of_seconds(usual)


def _usual(values: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, method="lower"))
