"""A related table's dates that its rows show to be those of an export, or of an earlier thing."""

from collections.abc import Sequence

from trialbook.related.layout import View, equal
from trialbook.related.store import Store
from trialbook.sql.engine import quoted

_MOST_EXPORTS = 5  # that a log is put together from
_COPIED = 0.9  # of the rows; the others may be of a time before the main table begins
_ALWAYS = 0.98  # of the rows, since a few cells are empty by mistake
_WEEK = 7  # days


def copied_dates(
    store: Store, log: View, dates: Sequence[str], key: str, main: View, key_in_main: str | None
) -> list[str]:
    """`key` is the log's column for the main table's `key_in_main`."""
    copied = [name for name in dates if dates_the_export(store, log, name)]
    if not (main.time and key_in_main):
        return copied
    if main.columns[main.time].kind == "date":
        copied += _dates_that_stop_short(store, log, dates, main)
    kinds = log.columns[key].kind, main.columns[key_in_main].kind
    same_key = equal(f"own.{quoted(key)}", f"main.{quoted(key_in_main)}", *kinds)
    for name in dates:
        same_day = f"CAST(own.{quoted(name)} AS DATE) = CAST(main.{quoted(main.time)} AS DATE)"
        ((found,),) = store.rows(
            f"SELECT count(*) FROM {log.select([key, name])} own "
            f"SEMI JOIN {main.select([key_in_main, main.time])} main ON {same_key} AND {same_day}"
        )
        if found >= _COPIED * store.count(log.table):
            copied.append(name)
    return copied


def _dates_that_stop_short(store: Store, log: View, dates: Sequence[str], main: View) -> list[str]:
    """If only disputed payments are listed, their `paid` ends long before the main table does."""
    assert main.time
    ((end,),) = store.rows(f"SELECT max({quoted(main.time)}) FROM {main.select([main.time])}")
    rows = store.count(log.table)
    days_short = {}
    for name in dates:
        query = f"SELECT count({quoted(name)}), max({quoted(name)}) FROM {quoted(log.table)}"
        ((filled, last),) = store.rows(query)
        if end and last and filled >= _ALWAYS * rows:
            days_short[name] = (end - last).days
    nearest = min(map(abs, days_short.values()), default=0)
    return [name for name, days in days_short.items() if days > 2 * nearest + _WEEK]


def dates_the_export(store: Store, log: View, name: str) -> bool:
    """Such a date is the same in all of a file's rows, and tells of no change in them."""
    values = store.rows(
        f"SELECT DISTINCT {quoted(name)} FROM {quoted(log.table)} LIMIT {_MOST_EXPORTS + 1}"
    )
    return len(values) <= _MOST_EXPORTS and (None,) not in values


def repeats_the_time(store: Store, view: View, date: str) -> bool:
    """A looked-up date is on the day of the row's time, as the `order_date` of a return is."""
    assert view.time
    if date == view.time or view.columns[view.time].kind != "date":
        return False
    same_day = f"CAST({quoted(date)} AS DATE) = CAST({quoted(view.time)} AS DATE)"
    source = view.select([date, view.time])
    ((share,),) = store.rows(f"SELECT avg(CAST({same_day} AS INT)) FROM {source}")
    return (share or 0) >= _COPIED
