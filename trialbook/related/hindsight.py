"""Columns that know what came after a row's time, and so must not be features.

A table without times was written today. Its `is_active` or `total_spent` sums up the whole log,
where a lasting trait, such as a region, shows as much in the log's early rows as in its late ones.
So each column is predicted from summaries of the log, by key, three times: from the first two
thirds of its time, from the last two thirds, and from all of it. The errors are leave-one-out.
A value that marks only some leavers, such as their reason, adds too little for that. It shows in
that it was common among the keys with the latest rows a third of the time ago, and is no longer.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from trialbook.data.evidence.names import names_a_key, words_in
from trialbook.related.changed_columns import changed_in_place
from trialbook.related.clock import Clock
from trialbook.related.design import Design
from trialbook.related.late_columns import SOME_ROWS, filled_in_later, share_later
from trialbook.related.layout import Layout, Link, Place, View, equal
from trialbook.related.store import Store
from trialbook.sql.engine import quoted

_OF_THE_PRESENT = (
    *("last", "latest", "current", "updated", "modified", "recency", "lifetime", "ltv", "clv"),
    *("active", "inactive", "isactive", "churn", "lapse", "cancel", "exit", "terminated"),
    *("closed", "balance", "overdue", "arrears", "dunning", "collections", "writeoff"),
)
_MOST_KEYS = 5000
_TIMED_ROWS = 100_000
_FEWEST_KEYS = 30
_MOST_NUMBERS = 5  # of a log, that are summed up
_MOST_LEVELS = 6
_KEYS_A_TERM = 15  # in the regression
_FEWEST_TERMS = 3 + _MOST_NUMBERS  # the two times, the count, and each sum
_MOST_BINS = 10
_LEVEL = 0.01
# Shares of the early rows' error that other rows must take away. A lasting trait gains nothing from
# late rows in place of early ones, unless it speeds up leaving. From half as many rows again, it
# gains a third at most.
_LATE_GAIN = 0.05
_WHOLE_GAIN = 0.5
_LATEST_KEYS = (1 / 8, 1 / 4, 1 / 2)  # shares of all
_DYING_ODDS = 0.2  # of a value among those, as a multiple of its odds then
_RARE = 0.1  # of those, at most, still have it
_FIXED = 0.98  # of the keys have one value in all their rows, in a column that was copied in
_COPIED = "columns that were copied in"  # a table of those, by key
_CHANGED = "is different in the latest rows, as a column is that gets changed later"
_BY_NAME = "tells by its name how things stand today"


def names_the_present(name: str) -> bool:
    is_surname = "name" in name.lower()
    return not is_surname and any(word.startswith(_OF_THE_PRESENT) for word in words_in(name))


def columns_with_hindsight(store: Store, design: Design) -> dict[Place, str]:
    """Give each such column with the reason, in words that follow its name."""
    layout = design.layout
    clock = design.clock
    derived = [column.name for column in layout.main.derived]
    in_formulas = layout.main.origins([*derived, *design.outcome_columns])
    reasons: dict[Place, str] = {}
    for view in layout.logs.values():
        keys = [history.key for history in layout.histories if history.log == view.table]
        for name in changed_in_place(store, view, clock):
            if name not in keys:
                reasons[Place(view.table, name)] = _CHANGED
        for name, date in filled_in_later(store, view).items():
            place = Place(view.table, name)
            if name != date:
                reasons[place] = f"goes with the later date {date!r}, by its values or its name"
            elif place in in_formulas:  # a date is no feature by itself
                reasons[place] = "is later than its row's time"
    for history in layout.of_entity if layout.entity else layout.histories:
        reasons |= _copied_into(store, layout.logs[history.log], history.key, clock)
    for link in layout.lookups:
        if link.end.table not in layout.logs and layout.main.time:
            reasons |= _written_today(store, layout, link, clock)
    return reasons


def _copied_into(store: Store, log: View, key: str, clock: Clock) -> dict[Place, str]:
    """A flat export repeats today's table of customers on each of their rows."""
    own = log.tables[log.table]
    names = [name for name in own if own[name].kind != "date" and name not in (key, log.time)]
    if not names:
        return {}
    every = store.count(log.table) // _TIMED_ROWS + 1
    rows = f"FROM {log.select([key, *names])} WHERE hash({quoted(key)}) % {every} = 0"
    lowest, highest = ([f"{how}({quoted(name)})" for name in names] for how in ("min", "max"))
    is_fixed = [
        f"CAST({a} IS NOT DISTINCT FROM {b} AS INT)" for a, b in zip(lowest, highest, strict=True)
    ]
    of_keys = f"SELECT {', '.join(is_fixed)} {rows} GROUP BY {quoted(key)} HAVING count(*) > 2"
    shares = store.frame(of_keys).astype(float).mean().fillna(1)  # or no key has several rows
    names = [name for name, share in zip(names, shares, strict=True) if share >= _FIXED]
    if not names:
        return {}
    values = [f"max({quoted(name)}) AS {quoted(name)}" for name in names]
    source = log.select([key, *names])
    store.keep(
        quoted(_COPIED), f"SELECT {quoted(key)}, {', '.join(values)} FROM {source} GROUP BY 1"
    )
    reasons = {name: _BY_NAME for name in names if names_the_present(name)}
    kind = log.columns[key].kind
    reasons = _told_by_late_rows(store, log, key, Place(_COPIED, key), kind, names, clock) | reasons
    return {Place(log.table, name): why for name, why in reasons.items()}


def _written_today(store: Store, layout: Layout, link: Link, clock: Clock) -> dict[Place, str]:
    table = link.end.table
    columns = layout.tables[table]
    views = [view for view in layout.views if link in view.links and view.time]
    reasons = {}
    for name, column in columns.items():
        place = Place(table, name)
        if place == link.end or any(view.places[str(view.time)] == place for view in views):
            continue
        if names_the_present(name):
            reasons[place] = _BY_NAME
        elif column.kind == "date" and views:
            key = views[0].name_of(link.end)
            if share_later(store, views[0], str(place), key) > SOME_ROWS:
                reasons[place] = f"is often later than the first row in {views[0].table}"

    names = [name for name in columns if columns[name].kind != "date" and name != link.end.column]
    for log, key in _logs_of(layout, link):
        names = [name for name in names if Place(table, name) not in reasons]
        kind = columns[link.end.column].kind
        told = _told_by_late_rows(store, log, key, link.end, kind, names, clock)
        reasons |= {Place(table, name): why for name, why in told.items()}
    return reasons


def _logs_of(layout: Layout, link: Link) -> list[tuple[View, str]]:
    """List the logs that have the looked-up rows' key, each with its name for that."""
    logs = {
        view.table: (view, str(view.name_of(link.start)))
        for view in layout.logs.values()
        if link in view.links
    }
    for history in layout.histories:
        if layout.subjects.places[history.subject_key] in link:
            logs[history.log] = (layout.logs[history.log], history.key)
    return list(logs.values())


def _told_by_late_rows(
    store: Store, log: View, key: str, own_key: Place, kind: str, names: list[str], clock: Clock
) -> dict[str, str]:
    """`names` are columns of the table whose key, of this `kind`, is `own_key`."""
    if not names:
        return {}
    early, late, whole, values = _summaries(store, log, key, own_key, kind, names, clock)
    is_early = early.iloc[:, :1].notna().any(axis=1).to_numpy()  # the others have come since
    if is_early.sum() < _FEWEST_KEYS:
        return {}
    fits = [_LeaveOneOut(summaries[is_early]) for summaries in (early, late, whole)]
    known_then = int(is_early.sum())
    latest_then = _latest_first(early)[:known_then]
    latest_now = _latest_first(whole)[:known_then]
    reasons: dict[str, str] = {}
    for name in names:
        for _, target in _targets(values[name]):
            if _has_died_out(target[latest_then], target[latest_now]):
                reasons[name] = f"marks those who have no rows of late in {log.table}"
        for how, target in _targets(values[name][is_early]):
            of_early, of_late, of_whole = (fit.squared_errors(target) for fit in fits)
            of_early = min(of_early, (target - target.mean()) ** 2, key=np.sum)
            if _gains(of_early, of_late, _LATE_GAIN) or _gains(of_early, of_whole, _WHOLE_GAIN):
                reasons.setdefault(name, f"{how} the latest rows of {log.table}")
    return reasons


def _latest_first(summaries: pd.DataFrame) -> np.ndarray:
    """Order the keys by their last row. Those with none come last."""
    last_steps = summaries.iloc[:, 0].to_numpy(float, na_value=np.nan)
    return np.argsort(-last_steps, kind="stable")


def _summaries(
    store: Store, log: View, key: str, own_key: Place, kind: str, names: list[str], clock: Clock
) -> list[pd.DataFrame]:
    """Give the three summaries and the columns' values, by key. Each begins with its last step."""
    assert log.time
    copied = names if own_key.table == _COPIED else []
    numbers = [
        name
        for name, column in log.tables[log.table].items()
        if column.kind == "number"
        and not names_a_key(name)
        and name not in (key, log.time, *copied)
    ][:_MOST_NUMBERS]
    step = clock.step_of(quoted(log.time))
    rows = f"(SELECT *, {step} AS step FROM {log.select([key, log.time, *numbers])})"
    ((first, last),) = store.rows(  # which a few stray times do not move
        f"SELECT quantile_disc(step, 0.01), quantile_disc(step, 0.99) FROM {rows} "
        f"WHERE hash(step, {quoted(key)}) % {store.count(log.table) // _TIMED_ROWS + 1} = 0"
    )
    if first is None:
        return [pd.DataFrame()] * 4
    third = (last - first) / 3
    periods = [f"step <= {last - third}", f"step >= {first + third}", "true"]
    parts = ["max(step)", "min(step)", "count(*)"]
    parts += [f"{how}({quoted(name)})" for how in ("sum", "avg") for name in numbers]
    summaries = [f"{part} FILTER ({period})" for period in periods for part in parts]

    every = store.count(own_key.table) // _MOST_KEYS + 1
    frame = store.frame(
        f"""
        WITH summed AS (SELECT {quoted(key)} AS key, {", ".join(summaries)} FROM {rows}
            WHERE hash({quoted(key)}) % {every} = 0 GROUP BY 1)
        SELECT summed.* EXCLUDE (key), {", ".join(Place(own_key.table, n).sql for n in names)}
        FROM summed LEFT JOIN {quoted(own_key.table)}
            ON {equal("summed.key", own_key.sql, log.columns[key].kind, kind)}
        ORDER BY summed.key
        """
    )
    width = len(parts)
    by_period = [frame.iloc[:, at * width : (at + 1) * width] for at in range(len(periods))]
    return [*by_period, frame.iloc[:, len(summaries) :].set_axis(names, axis=1)]


def _targets(values: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    """Give a column as numbers to predict: whether it is filled, and its ranks or main levels."""
    targets = [("is there or missing according to", values.isna())]
    if pd.api.types.is_numeric_dtype(values):
        targets.append(("follows from", values.rank(pct=True).fillna(0.5)))
    else:
        levels = values.value_counts().index[:_MOST_LEVELS]
        targets += [("follows from", values == level) for level in levels]
    return ((how, target.to_numpy(float)) for how, target in targets if target.nunique() > 1)


def _has_died_out(then: np.ndarray, now: np.ndarray) -> bool:
    """Tell whether one of two values has grown rare among the first keys (Fisher's exact test)."""
    if not np.isin([then, now], (0, 1)).all():
        return False
    for value, share in product((0, 1), _LATEST_KEYS):
        count = int(share * len(then))
        table = [np.bincount(keys[:count] == value, minlength=2) for keys in (then, now)]
        odds, chance = stats.fisher_exact(table, alternative="less")
        is_rare = table[1][1] <= _RARE * count
        if is_rare and odds <= _DYING_ODDS and chance < _LEVEL / len(_LATEST_KEYS):
            return True
    return False


class _LeaveOneOut:
    """Least squares on each summary's rank, and on the bins of the first and the last time."""

    def __init__(self, summaries: pd.DataFrame) -> None:
        ranks = summaries.astype(float).rank(pct=True).fillna(0).to_numpy()
        terms = len(ranks) // _KEYS_A_TERM
        bins = min(terms // 3 + 1, _MOST_BINS)
        steps = [ranks[:, :3] > edge for edge in np.arange(1, bins) / bins]
        x = np.column_stack([np.ones(len(ranks)), ranks[:, : max(terms, _FEWEST_TERMS)], *steps])
        basis, sizes, _ = np.linalg.svd(x, full_matrices=False)
        self._basis = basis[:, sizes > 1e-9 * sizes[0]]
        self._leverage = (self._basis**2).sum(axis=1).clip(max=0.9)

    def squared_errors(self, target: np.ndarray) -> np.ndarray:
        residuals = target - self._basis @ (self._basis.T @ target)
        return (residuals / (1 - self._leverage)) ** 2


def _gains(before: np.ndarray, after: np.ndarray, share: float) -> bool:
    """Tell whether the errors fall by this share, and by more than chance (a paired t-test)."""
    if before.mean() < 1e-12 or after.mean() > (1 - share) * before.mean():
        return False
    return stats.ttest_rel(before, after, alternative="greater").pvalue < _LEVEL
