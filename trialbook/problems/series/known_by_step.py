"""What a known column, such as a price, becomes when rows are summed by step.

Order lines show a price only where something sold. Backtests must not learn the sales from that,
since no real forecast can. They could in three ways, which are all closed here:

- From a blank. So a step with no row takes a value from its series' past (hot-deck imputation).
- From a change, if only steps with rows had any. So the others change as often.
- From a mean, which varies less the more lines it has. So one line stands for its day.
"""

from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.rows import Categories
from trialbook.problems.series.step_rows import StepRows

_DONORS = 12  # a series' latest steps with rows, of which a step without one may repeat any
_STEADY = 0.9  # of the times have as many rows as the one before, where rows are no order lines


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
    is_filled = ~np.isnan(values)
    # Summed as differences from one of the group, equal values give exactly that value.
    base = np.full(count, np.nan)
    base[groups[is_filled]] = values[is_filled]
    sums = np.bincount(groups, np.nan_to_num(values - base[groups]), count)
    return base + sums / np.bincount(groups, is_filled, count).clip(1)


def known_by_step(
    values: Any, moments: np.ndarray, places: np.ndarray, steps: StepRows, last: int
) -> Any:
    """Give a value for each of the `steps`, of which `last` is the history's last position.

    The other arrays are of the table's rows. `places` has theirs among the steps, and `moments`
    numbers their days, or the table's own times where it has a step.
    """
    numbers = _as_numbers(values)
    chosen: np.ndarray | slice
    if _is_shared(numbers, moments, steps.series[places]):
        offsets = steps.positions - steps.positions.min()
        chosen = np.unique(moments, return_index=True)[1]
        of_steps = by_group(values[chosen], offsets[places[chosen]], offsets.max() + 1)[offsets]
        has_rows = np.isin(offsets, offsets[places[chosen]])
    else:
        chosen = _one_for_each(steps.series[places] * (moments.max() + 1) + moments, numbers)
        of_steps = by_group(values[chosen], places[chosen], len(steps.series))
        has_rows = np.bincount(places, minlength=len(steps.series)) > 0
    if has_rows.all():
        return of_steps
    return of_steps[_donors(_as_numbers(of_steps), has_rows, steps, last)]


def _as_numbers(values: Any) -> np.ndarray:
    """A blank equals a blank here, and categories are in the order of their names."""
    if isinstance(values, Categories):
        return np.append(np.argsort(np.argsort(values.names)), -1)[values.codes]
    return np.nan_to_num(values, nan=np.inf)


def _luck(keys: np.ndarray) -> np.ndarray:
    """Draw from 0 to 1 for each key, so that the same table is always read alike."""
    return (pd.util.hash_array(keys) >> 11) / 2.0**53


def _is_shared(numbers: np.ndarray, moments: np.ndarray, series: np.ndarray) -> bool:
    """Tell whether all series have the same value at a time, as with a holiday or the weather."""
    rows = np.zeros(moments.max() + 1, np.int64)
    rows[moments] = np.arange(len(moments))
    if (numbers != numbers[rows][moments]).any():
        return False
    has_several = np.bincount(moments, series != series[rows][moments]) > 0
    return bool(has_several.sum() > len(np.unique(moments)) / 2)


def _one_for_each(keys: np.ndarray, numbers: np.ndarray) -> np.ndarray | slice:
    """Draw one row of each key. Rows that come in steady numbers, one for each shop, all count."""
    distinct, counts = np.unique(keys, return_counts=True)
    if np.count_nonzero(np.diff(counts) == 0) >= _STEADY * (len(counts) - 1):
        return slice(None)
    ranks = (_luck(distinct) * counts).astype(np.int64)
    return np.lexsort((numbers, keys))[counts.cumsum() - counts + ranks]


def _donors(numbers: np.ndarray, has_rows: np.ndarray, steps: StepRows, last: int) -> np.ndarray:
    """Give the step whose value each one takes, which is itself if it has rows.

    The steps are in order, series by series, and each series' first has rows. A value is drawn
    anew at random steps. The last draw before a step with rows gives that step's value, so that a
    new price does not always arrive with a sale.
    """
    given = np.flatnonzero(has_rows)
    latest = np.cumsum(has_rows) - 1  # as a place in `given`
    choices = _earlier_steps(given, latest, steps)
    luck = _luck(steps.series * 2**32 + steps.positions)
    is_drawn = luck < _draw_rate(numbers, has_rows, steps.series, choices)

    following = given[np.minimum(latest + ~has_rows, len(given) - 1)]
    takes_next = _from_last_draw(luck, is_drawn, has_rows)
    takes_next &= (steps.series[following] == steps.series) & (steps.positions[following] <= last)
    takes_next[given[-1] :] = False
    choices[takes_next] = following[takes_next]
    keeps_latest = has_rows | (steps.positions > last)
    choices[keeps_latest] = given[latest[keeps_latest]]
    chooses = keeps_latest | takes_next | is_drawn
    return choices[np.maximum.accumulate(np.arange(len(numbers)) * chooses)]


def _earlier_steps(given: np.ndarray, latest: np.ndarray, steps: StepRows) -> np.ndarray:
    """Draw for each step one of the `given` ones of its series, before the `latest`."""
    earlier = np.minimum(latest - np.searchsorted(steps.series[given], steps.series), _DONORS)
    luck = _luck(-steps.series * 2**32 - steps.positions)
    back = np.minimum(1 + (luck * earlier).astype(np.int64), earlier)
    return given[latest - back]


def _from_last_draw(luck: np.ndarray, is_drawn: np.ndarray, has_rows: np.ndarray) -> np.ndarray:
    """Mark the steps from each gap's last draw on. A gap ends with a step that has rows, and its
    luckiest step counts as drawn."""
    starts = np.flatnonzero(np.append(True, has_rows[:-1]))
    lengths = np.diff(starts, append=len(luck))
    is_luckiest = luck == np.minimum.reduceat(luck, starts).repeat(lengths)
    every = np.arange(len(luck))
    return every >= np.maximum.reduceat(every * (is_drawn | is_luckiest), starts).repeat(lengths)


def _draw_rate(
    numbers: np.ndarray, has_rows: np.ndarray, series: np.ndarray, choices: np.ndarray
) -> float:
    """The share of steps at which a draw changes the column as often as it does between rows."""
    follows = np.flatnonzero(has_rows[1:] & has_rows[:-1] & (np.diff(series) == 0)) + 1
    changes = np.count_nonzero(~np.isclose(numbers[follows], numbers[follows - 1]))
    if_drawn = np.count_nonzero(~np.isclose(numbers[follows], numbers[choices[follows - 1]]))
    return float(changes / if_drawn) if if_drawn else 0.0
