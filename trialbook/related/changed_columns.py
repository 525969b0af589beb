"""A log's columns that are changed in place, as an invoice's `status` turns from open to paid.

No date says when. But the latest rows have not been changed yet, so their values are unlike the
others'. The rows are cut into equal blocks, and each is compared with the blocks before it. A
column counts as changed if its last block differs far more than any other ever did.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from trialbook.data.evidence.names import names_a_key
from trialbook.options.span import SECONDS_IN
from trialbook.related.clock import Clock
from trialbook.related.layout import View
from trialbook.related.store import Store
from trialbook.sql.engine import literal, quoted

_BLOCKS = 2 ** np.arange(4, 11)  # each number of blocks is tried, since rows settle fast or slowly
_FEWEST_ROWS = 25  # in a block
_BLOCKS_BEFORE = 4  # that a block is compared with
_MOST_LEVELS = 20
_STANDARD_ERRORS = 6.0
_TIMES_EARLIER_JUMPS = 2.0
_ODDS_RATIO = 3.0
_MOST_UNSETTLED = 1 / 3  # of the rows
_STRAY_ROWS = 0.002  # of the rows, whose dates may be slips
_MARGIN = 2
_SLOWEST = 365 * SECONDS_IN["days"]  # rows that differ for longer tell of a new way to keep the log


def changed_in_place(store: Store, log: View, clock: Clock) -> list[str]:
    own = log.tables[log.table]
    names = [name for name in own if own[name].kind != "date" and name != log.time]
    return [
        name
        for name, tally in _tallies(store, log, names, clock).items()
        if _last_rows_stand_out(tally) and _steps_unsettled(tally, clock)
    ]


def steps_unsettled(store: Store, log: View, names: Sequence[str], clock: Clock) -> int:
    """Say for how long these columns, which are known to be changed later, go on changing."""
    tallies = _tallies(store, log, names, clock).values()
    return max((_steps_unsettled(tally, clock) for tally in tallies), default=0)


class _Tally(NamedTuple):
    steps: np.ndarray  # that have rows, in order
    rows: np.ndarray  # of each step
    in_state: np.ndarray  # (steps, states), how many of those rows have the column in each state


def _tallies(store: Store, log: View, names: Sequence[str], clock: Clock) -> dict[str, _Tally]:
    if not names:
        return {}
    states = [(name, state) for name in names for state in _states(store, log, name)]
    counts = [f"count(*) FILTER ({state})" for _, state in states]
    time = quoted(str(log.time))
    found = store.frame(
        f"SELECT {clock.step_of(time)}, count(*), {', '.join(counts)} "
        f"FROM {log.select([str(log.time), *names])} WHERE {time} IS NOT NULL "
        "GROUP BY 1 ORDER BY 1"
    ).to_numpy()
    steps, rows, in_state = found[:, 0], found[:, 1], found[:, 2:]
    owners = np.array([name for name, _ in states])
    return {name: _Tally(steps, rows, in_state[:, owners == name]) for name in names}


def _states(store: Store, log: View, name: str) -> Iterator[str]:
    """Give conditions in SQL. A number's other values are none, since a price may well rise."""
    column = quoted(name)
    yield f"{column} IS NULL"
    if log.columns[name].kind == "number" and not names_a_key(name):
        yield f"{column} = 0"
        return
    levels = store.rows(
        f"SELECT DISTINCT {column} FROM {quoted(log.table)} WHERE {column} IS NOT NULL "
        f"LIMIT {_MOST_LEVELS + 1}"
    )
    if len(levels) <= _MOST_LEVELS:
        yield from (f"{column} = {literal(str(level))}" for (level,) in levels)


def _last_rows_stand_out(tally: _Tally) -> bool:
    total = tally.rows.sum()
    for blocks in _BLOCKS[total / _BLOCKS >= _FEWEST_ROWS]:
        size = total / blocks
        shares = _shares_by_block(tally, blocks)
        # The block just before is passed over, since it may be half changed.
        usual = sliding_window_view(shares[:-2], _BLOCKS_BEFORE, axis=0).mean(axis=-1)
        shares = shares[-len(usual) :]
        # In standard errors. On this scale, chance moves every share alike.
        jumps = np.abs(np.arcsin(shares**0.5) - np.arcsin(usual**0.5)) * 2 * size**0.5
        last = jumps[-1].max(where=_are_far_apart(shares[-1], usual[-1], size), initial=0)
        if last >= max(_STANDARD_ERRORS, _TIMES_EARLIER_JUMPS * jumps[:-2].max()):
            return True
    return False


def _steps_unsettled(tally: _Tally, clock: Clock) -> int:
    """The state that turns earliest counts, with a margin for the rows that are slower still."""
    so_far = tally.rows.cumsum()
    last = tally.steps[so_far.searchsorted(so_far[-1] * (1 - _STRAY_ROWS))]
    longest = 0
    for counts in tally.in_state.T:
        turn = _turning_point(tally.rows, counts)
        if turn is None:
            continue
        steps = int(max(last - tally.steps[turn], 0)) + 1
        if clock.counts or steps * SECONDS_IN[clock.unit] <= _SLOWEST:
            longest = max(longest, steps)
    return _MARGIN * longest


def _turning_point(rows: np.ndarray, counts: np.ndarray) -> int | None:
    """Give the position of the step from which a state's share of the rows is clearly another.

    Of the steps that are late enough, it is the one that parts the rows best, by their likelihood.
    """
    rows_before = rows.cumsum() - rows
    counts_before = counts.cumsum() - counts
    turns = np.flatnonzero(rows.sum() - rows_before <= _MOST_UNSETTLED * rows.sum())
    if not len(turns):
        return None
    earlier_rows = rows_before[turns]
    later_rows = rows.sum() - earlier_rows
    earlier = counts_before[turns] / earlier_rows
    later = (counts.sum() - counts_before[turns]) / later_rows
    overall = counts.sum() / rows.sum()
    gains = earlier_rows * _divergence(earlier, overall) + later_rows * _divergence(later, overall)
    best = gains.argmax()
    is_sure = 2 * gains[best] >= _STANDARD_ERRORS**2
    is_large = _are_far_apart(later[best], earlier[best], later_rows[best])
    return int(turns[best]) if is_sure and is_large else None


def _shares_by_block(tally: _Tally, blocks: int) -> np.ndarray:
    """Give (blocks, states). A step's rows are shared out evenly where a block ends among them."""
    ends = np.linspace(0, tally.rows.sum(), blocks + 1)
    rows = np.r_[0, tally.rows.cumsum()]
    so_far = [np.interp(ends, rows, np.r_[0, counts.cumsum()]) for counts in tally.in_state.T]
    return (np.diff(so_far).T / ends[1]).clip(0, 1)


def _are_far_apart(shares: np.ndarray, others: np.ndarray, rows: float) -> np.ndarray:
    """Half a row is added, lest a share of none or all have endless odds."""
    first, second = (special.logit((one * rows + 0.5) / (rows + 1)) for one in (shares, others))
    return np.abs(first - second) >= np.log(_ODDS_RATIO)


def _divergence(shares: np.ndarray, overall: float) -> np.ndarray:
    return special.rel_entr(shares, overall) + special.rel_entr(1 - shares, 1 - overall)
