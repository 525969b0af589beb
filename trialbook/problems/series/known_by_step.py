"""What a known column, such as a price, becomes when rows are summed by step.

A step with no row sold nothing, and has no price. If its price were blank, or always that of the
step before, backtests would learn the sales from it, which no real forecast can. So it is filled
from the series' own past, and changes as often as the column does in steps that have rows. That is
hot-deck imputation.
"""

from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.rows import Categories
from trialbook.problems.series.step_rows import StepRows
from trialbook.problems.series.timetables import DAYS

_DONORS = 12  # a series' latest steps with rows, of which a step without one may repeat any


def by_group(values: Any, groups: np.ndarray, count: int) -> Any:
    """Give each group's mean, or its commonest category. Blanks do not count."""
    if isinstance(values, Categories):
        names = np.array(values.names, object)
        is_filled = values.codes >= 0
        pairs = pd.DataFrame({"group": groups, "code": values.codes})[is_filled]
        sizes = pairs.value_counts().reset_index()
        sizes["name"] = names[sizes["code"]]
        commonest = sizes.sort_values(["count", "name"]).drop_duplicates("group", keep="last")
        codes = np.full(count, -1)
        codes[commonest["group"]] = commonest["code"]
        return Categories(codes, values.levels)
    means = pd.Series(values).groupby(groups).mean()
    return means.reindex(range(count)).to_numpy()


def known_by_step(
    values: Any, times: np.ndarray, places: np.ndarray, steps: StepRows, last: int
) -> Any:
    """`values` and `times` are of the table's rows, and `places` has theirs among the `steps`.

    `last` is the position of the history's last step.
    """
    count = len(steps.series)
    has_rows = np.bincount(places, minlength=count) > 0
    days = times.astype(DAYS).astype(np.int64)
    if _is_shared(values, days, steps.series[places]):
        # Each day counts once, so that the value says nothing of when a series sold.
        offsets = steps.positions - steps.positions.min()
        once = np.flatnonzero(~pd.DataFrame({"day": days, "step": offsets[places]}).duplicated())
        of_steps = by_group(values[once], offsets[places[once]], offsets.max() + 1)[offsets]
        has_rows = np.isin(offsets, offsets[places])
    else:
        of_steps = by_group(values, places, count)
    return of_steps[_donors(_as_numbers(of_steps), has_rows, steps, last)]


def _as_numbers(values: Any) -> np.ndarray:
    """A blank equals a blank here."""
    if isinstance(values, Categories):
        return values.codes
    return np.nan_to_num(values, nan=np.inf)


def _is_shared(values: Any, days: np.ndarray, series: np.ndarray) -> bool:
    """Tell whether all series have the same value on a day, as with a holiday or the weather."""
    of_days = pd.DataFrame({"value": _as_numbers(values), "series": series}).groupby(days).nunique()
    return bool(of_days["value"].max() == 1 and of_days["series"].median() > 1)


def _donors(values: np.ndarray, has_rows: np.ndarray, steps: StepRows, last: int) -> np.ndarray:
    """Give the step whose value each one takes: itself if it has rows, and else an earlier one.

    The steps are in order, series by series, and each series' first has rows.
    """
    given = np.flatnonzero(has_rows)
    latest = np.cumsum(has_rows) - 1  # as a place in `given`
    earlier = np.minimum(latest - np.searchsorted(steps.series[given], steps.series), _DONORS)
    # The draws follow from the series and the step, so that later rows do not change them.
    luck = pd.util.hash_array(steps.series * 2**32 + steps.positions)
    back = np.minimum(1 + luck.astype(np.uint32) % earlier.clip(1), earlier)
    is_history = steps.positions <= last
    changes = ~has_rows & is_history & (luck / 2.0**64 < _change_rates(values, has_rows, steps))
    choices = given[latest - back * changes]
    chooses = has_rows | changes | ~is_history
    return choices[np.maximum.accumulate(np.arange(len(values)) * chooses)]


def _change_rates(values: np.ndarray, has_rows: np.ndarray, steps: StepRows) -> np.ndarray:
    """For each step, how often the column has so far changed between two steps with rows."""
    offsets = steps.positions - steps.positions.min()
    follows = has_rows[1:] & has_rows[:-1] & (np.diff(steps.series) == 0)
    has_changed = follows & ~np.isclose(values[1:], values[:-1])
    pairs = np.bincount(offsets[1:], follows, offsets.max() + 1).cumsum()
    changes = np.bincount(offsets[1:], has_changed, offsets.max() + 1).cumsum()
    return (changes / pairs.clip(1))[offsets]
