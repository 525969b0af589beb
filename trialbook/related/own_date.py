"""Which of a table's dates says when each row came to be.

A row may carry the date of something else: a bill the start of its contract, and a return the
day of its order. By such a date, rows would be known before they were there. By a later date they
are only known late. So in doubt, a log goes by its latest date.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from trialbook.data.evidence.names import names_an_attribute, names_an_export, words_in
from trialbook.io.cells import folded
from trialbook.related.table_names import is_named_after, names_agreements
from trialbook.sql.engine import Connection, quoted

_NEARLY_ALL = 0.9  # of the rows
_SOME = 0.05  # of the rows: more than corrections account for
_OF_ANY_DATE = {"date", "time", "timestamp", "datetime", "day", "ts", "dt", "at", "on", "utc"}
_OF_A_BEGINNING = (
    *("open", "creat", "sent", "issued", "raised", "submitted"),
    *("logged", "recorded", "reported", "posted", "entered"),
)
_OF_A_PLAN = ("due", "deadline", "planned", "schedul", "expected", "promised", "next", "renew")


class Date(NamedTuple):
    name: str
    filled: int
    mean: float
    changes: int  # days beyond the first, summed over the owners


def measure_dates(
    connection: Connection, rows: str, names: Sequence[str], owner: str
) -> list[Date]:
    """`rows` and `owner` are SQL: the table, and whose each row is."""
    return [_measure(connection, rows, name, owner) for name in names]


def own_date(table: str, dates: Sequence[Date], copied: Collection[str] = ()) -> str:
    """Give the date from which a row is known. `copied` are found to be dates of other things."""
    dates = _of_the_rows(dates)
    dates = _preferring(dates, lambda date: date.name not in copied)
    dates = _preferring(dates, lambda date: _names_own_date(date.name, table))
    fullest = max(date.filled for date in dates)
    dates = _preferring(dates, lambda date: date.filled >= _NEARLY_ALL * fullest)
    return max(dates, key=lambda date: (date.mean, date.name)).name


def first_date(dates: Sequence[Date]) -> str:
    """Give the date that a row has first and always, which is the same in each export."""
    return min(_of_the_rows(dates), key=lambda date: (-date.filled, date.mean, date.name)).name


def _of_the_rows(dates: Sequence[Date]) -> Sequence[Date]:
    """Pass over the dates of an export, of few rows, of plans, and of the rows' owners."""
    dates = _preferring(dates, lambda date: not names_an_export(date.name))
    fullest = max(date.filled for date in dates)
    dates = _preferring(dates, lambda date: 2 * date.filled > fullest)
    dates = _preferring(dates, lambda date: not _names_a_plan_or_trait(date.name))
    return [date for date in dates if not any(_outlasts(date, other) for other in dates)]


def _preferring(dates: Sequence[Date], is_better: Callable[[Date], bool]) -> Sequence[Date]:
    return list(filter(is_better, dates)) or dates


def _outlasts(date: Date, other: Date) -> bool:
    """It stays while a later date changes from row to row, as a contract's start does."""
    return other.mean > date.mean and other.changes > 2 * date.changes + _SOME * date.filled


def _names_a_plan_or_trait(name: str) -> bool:
    """A ticket may carry its customer's day of birth or of signing up. It is opened on its own."""
    is_trait = names_an_attribute(name) and "opened" not in folded(name)
    return is_trait or any(word.startswith(_OF_A_PLAN) for word in words_in(name))


def _names_own_date(name: str, table: str) -> bool:
    """The name is like `date`, `created_at`, or in a table of returns, `return_date`."""
    words = set(words_in(name)) - _OF_ANY_DATE
    beginnings = (*_OF_A_BEGINNING, "start") if names_agreements(table) else _OF_A_BEGINNING
    return all(word.startswith(beginnings) or is_named_after(word, table) for word in words)


def _measure(connection: Connection, rows: str, name: str, owner: str) -> Date:
    date = quoted(name)
    ((filled, mean, changes),) = connection.sql(
        f"""
        SELECT coalesce(sum(filled), 0), coalesce(sum(total) / sum(filled), 0),
            coalesce(sum(days - 1), 0)
        FROM (
            SELECT count(*) AS filled, sum(epoch({date})) AS total,
                count(DISTINCT CAST({date} AS DATE)) AS days
            FROM {rows} WHERE {date} IS NOT NULL GROUP BY {owner})
        """
    ).fetchall()
    return Date(name, filled, mean, changes)
