"""A log's columns that get their values after their row's time, as a ticket's `rating` does."""

import math
from collections.abc import Sequence

import pandas as pd

from trialbook.data.evidence.names import words_in
from trialbook.related.changed_columns import changed_in_place, steps_unsettled
from trialbook.related.clock import Clock
from trialbook.related.copied_dates import dates_the_export
from trialbook.related.layout import View
from trialbook.related.store import Store
from trialbook.sql.engine import quoted

SOME_ROWS = 0.05  # more than slips of the pen account for

_SAMPLE_ROWS = 5000
_FEWEST_ROWS = 5  # that are open, and that are closed
_MOST_LEVELS = 10
_IN_STEP = 0.98  # of the rows, for a column that is filled in together with a later date
_FOLLOWS_DELAY = 0.5  # a rank correlation
_SETTLED = 0.95  # of the rows
_OF_AN_ENDING = (
    *("status", "state", "result", "outcome", "resol", "rating", "satisf", "csat", "nps"),
    *("remind", "late", "delay", "refund", "return", "paid", "attend", "noshow"),
)


def filled_in_later(store: Store, log: View) -> dict[str, str]:
    """Give each such column, with the later date that goes with it.

    A column goes with a date if it shows whether the date is filled in, or how much later it is,
    or if its name is that of how a case ends.
    """
    own = log.tables[log.table]
    dates = [name for name in own if own[name].kind == "date" and name != log.time]
    dates = [name for name in dates if share_later(store, log, name) > SOME_ROWS]
    dates = [name for name in dates if not dates_the_export(store, log, name)]
    if not dates or log.columns[str(log.time)].kind != "date":
        return {}
    rows = sample(store, log, [*own, str(log.time)], _SAMPLE_ROWS)
    late = {date: date for date in dates}
    for date in dates:
        delays = (rows[date] - rows[log.time]).rank()
        for name in rows.columns.difference([*dates, log.time]):
            is_named = any(word.startswith(_OF_AN_ENDING) for word in words_in(name))
            if is_named or _shows_gaps(rows[name], delays.isna()) or _follows(rows[name], delays):
                late.setdefault(name, date)
    return late


def steps_to_settle(store: Store, log: View, names: Sequence[str], clock: Clock) -> int:
    """Say how long it takes until these columns are filled in, in nearly all rows that ever are."""
    origins = {place.column for place in log.origins(names) if place.table == log.table}
    if not origins:
        return 0
    late = filled_in_later(store, log)
    changing = origins & {*late, *changed_in_place(store, log, clock)}
    longest = steps_unsettled(store, log, sorted(changing - {*late.values()}), clock)
    for date in {late[name] for name in origins & late.keys()}:
        rows = sample(store, log, [date, str(log.time)], _SAMPLE_ROWS).dropna()
        delays = pd.Series(clock.steps(rows[date]) - clock.steps(rows[log.time]))
        longest = max(longest, math.ceil(delays.quantile(_SETTLED)))
    return longest


def _shows_gaps(values: pd.Series, is_open: pd.Series) -> bool:
    if min(is_open.sum(), (~is_open).sum()) < _FEWEST_ROWS:
        return False
    if values.nunique() > _MOST_LEVELS:
        values = values.isna() | (values == 0)
    counts = pd.crosstab(values.astype(str).fillna(""), is_open)
    return (counts / counts.sum()).max(axis=1).sum() / 2 >= _IN_STEP


def _follows(values: pd.Series, delays: pd.Series) -> bool:
    both = pd.concat([values, delays], axis=1).dropna()
    if values.dtype.kind != "f" or (both.nunique() < 2).any():
        return False
    return abs(both.corr("spearman").iloc[0, 1]) >= _FOLLOWS_DELAY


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


def sample(
    store: Store, view: View, names: list[str], size: int, where: str = "true"
) -> pd.DataFrame:
    """Give about so many rows: the same ones whatever their order, and whatever other rows say."""
    source = f"FROM {view.select(names)} WHERE {where}"
    step = store.rows(f"SELECT count(*) {source}")[0][0] // size + 1
    own = [quoted(name) for name in names if name in view.tables[view.table]] or [quoted(names[0])]
    rows = store.frame(f"SELECT * {source} AND hash({', '.join(own)}) % {step} = 0")
    return rows.set_axis(list(dict.fromkeys(names)), axis=1)
