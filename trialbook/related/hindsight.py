"""Columns that know what came after a row's time, and so must not be features.

A table without times was written today. Its `is_active` or `total_spent` sums up the whole log,
where a lasting trait, such as a region, shows as much in the log's early rows as in its late ones.
So each column is predicted from summaries of the log, by key, three times: from the first two
thirds of its time, from the last two thirds, and from all of it. The errors are leave-one-out.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from trialbook.data.evidence.names import words_in
from trialbook.related.clock import Clock
from trialbook.related.keys import names_a_key
from trialbook.related.layout import Layout, Link, Place, View, equal
from trialbook.related.store import Store
from trialbook.sql.engine import quoted

SOME_ROWS = 0.05  # more than slips of the pen account for

_OF_THE_PRESENT = ("last", "latest", "current", "updated", "modified", "recency", "lifetime", "ltv")
_OF_THE_PRESENT += ("clv", "active", "inactive", "isactive", "churn", "lapse", "cancel")
_MOST_KEYS = 5000
_TIMED_ROWS = 100_000
_FEWEST_KEYS = 30
_MOST_NUMBERS = 5  # of a log, that are summed up
_MOST_LEVELS = 6
_KEYS_A_TERM = 15  # in the regression
_MOST_BINS = 10
_LEVEL = 0.01
# Shares of the early rows' error that other rows must take away. A lasting trait gains nothing from
# late rows in place of early ones, unless it speeds up leaving. From half as many rows again, it
# gains a third at most.
_LATE_GAIN = 0.1
_WHOLE_GAIN = 0.5
_IN_STEP = 0.98  # of the rows, for a column that is filled in together with a later date


def names_the_present(name: str) -> bool:
    words = words_in(name)
    return "name" not in words and any(word.startswith(_OF_THE_PRESENT) for word in words)


def share_later(store: Store, view: View, date: str, key: str | None = None) -> float:
    """Say how often a date is on a later day than the row's time, or than its key's first time."""
    assert view.time
    if view.columns[view.time].kind != "date":
        return 1.0  # it cannot be told
    source = view.select([date, view.time, key or date])
    day, own = (f"CAST({quoted(name)} AS DATE)" for name in (date, view.time))
    later = f"SELECT {day} > {own} AS is_later FROM {source}"
    if key:
        later = f"SELECT max({day}) > min({own}) AS is_later FROM {source} GROUP BY {quoted(key)}"
    return store.rows(f"SELECT avg(CAST(is_later AS INT)) FROM ({later})")[0][0] or 0.0


def columns_with_hindsight(store: Store, layout: Layout, clock: Clock) -> dict[Place, str]:
    """Give each such column with the reason, in words that follow its name."""
    reasons: dict[Place, str] = {}
    for view in layout.logs.values():
        reasons |= _filled_in_later(store, view)
    for link in layout.lookups:
        if link.end.table not in layout.logs and layout.main.time:
            reasons |= _written_today(store, layout, link, clock)
    return reasons


def _filled_in_later(store: Store, log: View) -> dict[Place, str]:
    """A ticket's `status` and `rating` get their values when it gets its `closed` date."""
    own = log.tables[log.table]
    dates = [name for name in own if own[name].kind == "date" and name != log.time]
    dates = [name for name in dates if share_later(store, log, name) > SOME_ROWS]
    if not dates:
        return {}
    rows = sample(store, log, list(own), _MOST_KEYS)
    reasons = {}
    for date in dates:
        is_open = rows[date].isna()
        if min(is_open.sum(), (~is_open).sum()) < 5:
            continue
        for name in rows.columns.difference(dates):
            values = rows[name].isna() if rows[name].nunique() > _MOST_BINS else rows[name]
            counts = pd.crosstab(values.astype(str).fillna(""), is_open)
            if (counts / counts.sum()).max(axis=1).sum() / 2 >= _IN_STEP:
                reasons[Place(log.table, name)] = f"is filled in with {date!r}, which comes later"
    return reasons


def sample(
    store: Store, view: View, names: list[str], size: int, where: str = "true"
) -> pd.DataFrame:
    """Give about so many rows: the same ones whatever their order, and whatever other rows say."""
    source = f"FROM {view.select(names)} WHERE {where}"
    step = store.rows(f"SELECT count(*) {source}")[0][0] // size + 1
    own = [quoted(name) for name in names if name in view.tables[view.table]] or [quoted(names[0])]
    rows = store.frame(f"SELECT * {source} AND hash({', '.join(own)}) % {step} = 0")
    return rows.set_axis(list(dict.fromkeys(names)), axis=1)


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
            reasons[place] = "tells by its name how things stand today"
        elif column.kind == "date" and views:
            key = views[0].name_of(link.end)
            if share_later(store, views[0], str(place), key) > SOME_ROWS:
                reasons[place] = f"is often later than the first row in {views[0].table}"

    names = [name for name in columns if columns[name].kind != "date" and name != link.end.column]
    for log, key in _logs_of(layout, link):
        names = [name for name in names if Place(table, name) not in reasons]
        for name in _told_by_late_rows(store, log, key, link.end, names, clock):
            reasons[Place(table, name)] = f"follows from the latest rows of {log.table}"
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
    store: Store, log: View, key: str, own_key: Place, names: list[str], clock: Clock
) -> Iterator[str]:
    if not names:
        return
    early, late, whole, values = _summaries(store, log, key, own_key, names, clock)
    if len(values) < _FEWEST_KEYS:
        return
    residuals = [_LeaveOneOut(summaries) for summaries in (early, late, whole)]
    for name in names:
        for target in _targets(values[name], name):
            of_early, of_late, of_whole = (fit.squared_errors(target) for fit in residuals)
            of_early = min(of_early, (target - target.mean()) ** 2, key=np.sum)
            if _gains(of_early, of_late, _LATE_GAIN) or _gains(of_early, of_whole, _WHOLE_GAIN):
                yield name
                break


def _summaries(
    store: Store, log: View, key: str, own_key: Place, names: list[str], clock: Clock
) -> list[pd.DataFrame]:
    """Give the three summaries and the columns' values, for keys that the early rows have."""
    assert log.time
    numbers = [
        name
        for name, column in log.tables[log.table].items()
        if column.kind == "number" and not names_a_key(name) and name not in (key, log.time)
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
    parts += [f"{how}({quoted(name)})" for name in numbers for how in ("sum", "avg")]
    summaries = [f"{part} FILTER ({period})" for period in periods for part in parts]

    own_kind = log.tables[own_key.table][own_key.column].kind
    every = store.count(own_key.table) // _MOST_KEYS + 1
    frame = store.frame(
        f"""
        WITH summed AS (SELECT {quoted(key)} AS key, {", ".join(summaries)} FROM {rows}
            WHERE hash({quoted(key)}) % {every} = 0 GROUP BY 1 HAVING min(step) <= {last - third})
        SELECT summed.* EXCLUDE (key), {", ".join(Place(own_key.table, n).sql for n in names)}
        FROM summed LEFT JOIN {quoted(own_key.table)}
            ON {equal("summed.key", own_key.sql, log.columns[key].kind, own_kind)}
        ORDER BY summed.key
        """
    )
    width = len(parts)
    by_period = [frame.iloc[:, at * width : (at + 1) * width] for at in range(len(periods))]
    return [*by_period, frame.iloc[:, len(summaries) :].set_axis(names, axis=1)]


def _targets(values: pd.Series, name: str) -> Iterator[np.ndarray]:
    """Give a column as numbers to predict: whether it is filled, and its ranks or main levels."""
    targets = [values.isna()]
    if pd.api.types.is_numeric_dtype(values):
        targets.append(values.rank(pct=True).fillna(0.5))
    else:
        targets += [values == level for level in values.value_counts().index[:_MOST_LEVELS]]
    return (target.to_numpy(float) for target in targets if target.nunique() > 1)


class _LeaveOneOut:
    """Least squares on each summary's rank, and on the bins of the first and the last time."""

    def __init__(self, summaries: pd.DataFrame) -> None:
        ranks = summaries.astype(float).rank(pct=True).fillna(0).to_numpy()
        terms = len(ranks) // _KEYS_A_TERM
        bins = min(terms // 3 + 1, _MOST_BINS)
        steps = [ranks[:, :3] > edge for edge in np.arange(1, bins) / bins]
        x = np.column_stack([np.ones(len(ranks)), ranks[:, : max(terms, 4)], *steps])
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
