"""When a log begins and ends, as against its stray rows and its unfinished last day."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

WEEK = 7
_RECENT_STEPS = 60  # with rows, which show what is usual
_THIN = 0.1  # of the usual rows in a step
_UNFINISHED = 0.5  # likewise
_STRAY_ROWS = 0.01  # of all rows, at most
_PLACEHOLDERS = 0.2  # likewise, beyond a silence that is longer than the rest of the log
_MONTH_ENDS = 3  # days by which months differ
_LONG_SILENCE = 3  # times as long as nearly all others
_SHORT_HORIZON = 7  # steps, up to which an unfinished one would spoil the latest features


class Extent(NamedTuple):
    first: int
    end: int  # the steps before it are finished
    now: int  # the cut-off at which it is asked what comes next
    pace: int  # the usual steps from one that has rows to the next
    strays: int  # rows that are dated long before or after all others
    hole: tuple[int, int] | None  # a stretch without rows that is unlike any other

    @classmethod
    def of(cls, rows: pd.Series, horizon: int, as_of: float | None) -> Extent:
        """`rows` counts those of each step that has any, in order, and before `as_of`."""
        ordinary = _without_strays(rows)
        silences = np.diff(ordinary.index[-_RECENT_STEPS:])
        pace = int(np.median(silences)) if len(silences) else 1
        usual = ordinary.iloc[-_RECENT_STEPS:].median()
        last = int(ordinary.index[-1])
        looks_finished = ordinary.iloc[-1] >= _UNFINISHED * usual
        # Rows that come once a week or a month are written at once. Others trickle in all day.
        end = last + 1 if pace > 1 and looks_finished else last
        now = last + 1 if looks_finished or horizon > _SHORT_HORIZON else last
        if as_of is not None:
            now = math.ceil(as_of)
            end = math.floor(as_of) if now <= last + pace else end
        # If rows come only on the first of each month, any later day knows what the second did.
        is_regular = pace > 1 and np.ptp(silences) <= min(_MONTH_ENDS, pace // WEEK)
        if is_regular and now <= last + silences.max():
            now = min(now, last + 1)
            end = min(end, last + 1)

        backwards = _without_strays(ordinary[::-1].rename(lambda step: -step))
        ordinary = ordinary.iloc[-len(backwards) :]
        strays = int(rows.sum() - ordinary.sum())
        return cls(int(ordinary.index[0]), end, now, pace, strays, _hole(ordinary, horizon))


def _hole(rows: pd.Series, horizon: int) -> tuple[int, int] | None:
    steps = rows.index.to_numpy()
    silences = np.diff(steps)
    if len(silences) < _RECENT_STEPS:
        return None
    second, longest = np.sort(silences)[-2:]
    if longest <= max(_LONG_SILENCE * second, horizon / 3, 2 * WEEK):
        return None
    at = silences.argmax()
    return int(steps[at]) + 1, int(steps[at + 1])


def _without_strays(rows: pd.Series) -> pd.Series:
    """Leave out the last few rows, if they follow a long silence or are a mere trickle.

    Else one order that is dated next year would leave everyone else without any until then.
    """
    steps = rows.index.to_numpy()
    from_here = rows[::-1].cumsum()[::-1].to_numpy()
    is_few = from_here <= max(_STRAY_ROWS * from_here[0], 1)
    bulk = int(np.count_nonzero(~is_few))
    if bulk < 2:
        return rows
    silences = np.diff(steps, prepend=steps[0])
    is_cut_off = is_few & (silences > _LONG_SILENCE * np.quantile(silences[1:bulk], 0.99) + 1)
    is_cut_off |= (from_here <= _PLACEHOLDERS * from_here[0]) & (silences > np.ptp(steps) / 2)
    rows = rows.iloc[: is_cut_off.argmax()] if is_cut_off.any() else rows
    is_ordinary = rows.to_numpy() >= _THIN * rows.iloc[:bulk].iloc[-_RECENT_STEPS:].median()
    last_ordinary = max(np.flatnonzero(is_ordinary)[-1], min(bulk, len(rows)) - 1)
    return rows.iloc[: last_ordinary + 2]  # the next may be the unfinished one
