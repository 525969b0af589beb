"""A log's columns that are changed in place, as an invoice's `status` turns from open to paid.

No date says when. But the latest rows have not been changed yet, so their values are unlike the
others'. The rows are cut into equal blocks, and each is compared with the blocks before it. A
column counts as changed if its last block differs far more than any other ever did.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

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
_SLOWEST = 365 * SECONDS_IN["days"]  # rows that differ for longer tell of a new way to keep the log


def changed_in_place(store: Store, log: View, clock: Clock) -> dict[str, int]:
    """Give each such column, with the steps for which a row's value may still change."""
    own = log.tables[log.table]
    names = [name for name in own if own[name].kind != "date" and name != log.time]
    if not names:
        return {}
    states = [(name, state) for name in names for state in _states(store, log, name)]
    counts = [f"count(*) FILTER ({state})" for _, state in states]
    time = quoted(str(log.time))
    by_step = store.frame(
        f"SELECT {clock.step_of(time)} AS step, count(*), {', '.join(counts)} "
        f"FROM {log.select([str(log.time), *names])} WHERE {time} IS NOT NULL "
        "GROUP BY 1 ORDER BY 1"
    ).set_index("step")
    rows = by_step.iloc[:, 0]
    changed = {}
    for name in names:
        places = [place for place, (owner, _) in enumerate(states, 1) if owner == name]
        unsettled = _unsettled_rows(rows.to_numpy(), by_step.iloc[:, places].to_numpy())
        if not unsettled:
            continue
        steps = _steps_of_last(unsettled, rows)
        if clock.counts or steps * SECONDS_IN[clock.unit] <= _SLOWEST:
            changed[name] = steps
    return changed


def _states(store: Store, log: View, name: str) -> Iterator[str]:
    """Give conditions in SQL: that the cell is empty, and that it has one of a few values."""
    column = quoted(name)
    yield f"{column} IS NULL"
    table = quoted(log.table)
    ((distinct,),) = store.rows(f"SELECT approx_count_distinct({column}) FROM {table}")
    if distinct <= _MOST_LEVELS:
        for (level,) in store.rows(f"SELECT DISTINCT {column} FROM {table} WHERE {column} NOTNULL"):
            yield f"{column} = {literal(str(level))}"
    elif log.columns[name].kind == "number":
        yield f"{column} = 0"


def _unsettled_rows(rows: np.ndarray, in_state: np.ndarray) -> float:
    """Say how many of the last rows may still change: twice the block that stands out most."""
    standing_out = []
    for blocks in _BLOCKS[rows.sum() / _BLOCKS >= _FEWEST_ROWS]:
        size = rows.sum() / blocks
        shares = _shares_by_block(rows, in_state, blocks)
        # The block just before is passed over, since it may be half changed.
        usual = sliding_window_view(shares[:-2], _BLOCKS_BEFORE, axis=0).mean(axis=-1)
        shares = shares[-len(usual) :]
        # In standard errors. On this scale, chance moves every share alike.
        jumps = np.abs(np.arcsin(shares**0.5) - np.arcsin(usual**0.5)) * 2 * size**0.5
        odds = np.abs(_log_odds(shares[-1], size) - _log_odds(usual[-1], size))
        last = jumps[-1].max(where=odds >= np.log(_ODDS_RATIO), initial=0)
        if last >= max(_STANDARD_ERRORS, _TIMES_EARLIER_JUMPS * jumps[:-2].max()):
            standing_out.append((last, size))
    return 2 * max(standing_out)[1] if standing_out else 0


def _shares_by_block(rows: np.ndarray, in_state: np.ndarray, blocks: int) -> np.ndarray:
    """Give (blocks, states). A step's rows are shared out evenly where a block ends among them."""
    ends = np.linspace(0, rows.sum(), blocks + 1)
    rows_so_far = np.r_[0, rows.cumsum()]
    so_far = [np.interp(ends, rows_so_far, np.r_[0, counts.cumsum()]) for counts in in_state.T]
    return (np.diff(so_far).T / ends[1]).clip(0, 1)


def _log_odds(shares: np.ndarray, rows: float) -> np.ndarray:
    return special.logit((shares * rows + 0.5) / (rows + 1))


def _steps_of_last(count: float, rows: pd.Series) -> int:
    """Measure from the middle of these rows, so that a stray date among them does not count."""
    from_end = rows[::-1].cumsum()
    middle, first = from_end.index[from_end.searchsorted([count / 2, count])]
    return 2 * int(middle - first) + 1
