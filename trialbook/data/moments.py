"""The dates that a table's times stand for, however they are written."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trialbook.data.table import Table
from trialbook.data.units import are_years, as_time
from trialbook.errors import InputError
from trialbook.options.span import MONTHS_IN, SECONDS_IN, Span

# Ranges of numbers that stand for dates.
SECONDS_SINCE_1970 = (6e8, 2.5e9)
MILLISECONDS_SINCE_1970 = (6e11, 2.5e12)
YEAR_MONTH_DAY = (1900_0101, 2100_0101)
YEAR_AND_PERIOD = (1900_01, 2100_01)
DATES_AS_NUMBERS = (SECONDS_SINCE_1970, MILLISECONDS_SINCE_1970, YEAR_MONTH_DAY, YEAR_AND_PERIOD)

_MONTHS_IN_PERIOD = {2: 6, 4: 3, 12: 1}  # by the number of periods in a year
_WEEKS = 53
_ROUNDING = 1e-9  # of a gap, lest 0.1 + 0.2 miss 0.3


def moments_of(table: Table, names: Sequence[str]) -> pd.Series | None:
    """Give each row's date, or None where the columns are a mere count. The coarsest is first."""
    if not names:
        return None
    return moments_of_parts([as_time(table.frame[name]) for name in names])


def moments_of_parts(parts: Sequence[pd.Series]) -> pd.Series | None:
    """The same, for columns as `as_time` gives them."""
    first, *finer = parts
    if first.dtype.kind == "M":
        return first
    if are_years(first.to_numpy()):
        return _of_parts(first, finer)
    if finer:
        return None
    if lies_within(first, SECONDS_SINCE_1970):
        return pd.to_datetime(first, unit="s")
    if lies_within(first, MILLISECONDS_SINCE_1970):
        return pd.to_datetime(first, unit="ms")
    if lies_within(first, YEAR_MONTH_DAY):
        return _of_parts(first // 10_000, [first // 100 % 100, first % 100])
    if lies_within(first, YEAR_AND_PERIOD):
        return _of_parts(first // 100, [first % 100])
    return None


def gap_later(times: pd.Series, gap: Span) -> pd.Series:
    """Add a span with a unit to dates, or one without to numbers."""
    if gap.unit is None:
        return times + gap.amount * (1 - _ROUNDING)
    try:
        if gap.unit in MONTHS_IN:
            return times + pd.DateOffset(months=int(gap.amount * MONTHS_IN[gap.unit]))
        return times + pd.Timedelta(seconds=gap.amount * SECONDS_IN[gap.unit])
    except OverflowError, ValueError:
        raise InputError(f"--gap {gap} is longer than any calendar. Give a shorter one.") from None


def lies_within(numbers: pd.Series | np.ndarray, ends: tuple[float, float]) -> bool:
    """Tell whether there are numbers, and all but the gaps lie between the ends."""
    values = np.asarray(numbers)
    return bool(ends[0] <= np.fmin.reduce(values) and np.fmax.reduce(values) <= ends[1])


def _of_parts(years: pd.Series, finer: list[pd.Series]) -> pd.Series | None:
    """The parts are a year and its period, or a year, a month, a day and perhaps a time of day."""
    parts = {"year": years, "month": 1, "day": 1}
    days_later = 0
    if len(finer) == 1:
        (period,) = finer
        most = period.max()
        months = [months for count, months in _MONTHS_IN_PERIOD.items() if most <= count]
        if months:
            parts["month"] = (period - 1) * months[0] + 1
        elif most <= _WEEKS:  # ISO's first week is the one that has 4 January
            weekday = pd.to_datetime(pd.DataFrame(parts | {"day": 4})).dt.weekday
            days_later = 3 - weekday + 7 * (period - 1)
        else:
            days_later = period - 1
    else:
        parts |= dict(zip(("month", "day", "hour", "minute"), finer, strict=False))
    moments = pd.to_datetime(pd.DataFrame(parts), errors="coerce")
    moments += pd.to_timedelta(days_later, unit="D")
    is_known = pd.concat([years, *finer], axis=1).notna().all(axis=1)
    return None if moments[is_known].isna().any() else moments
