"""Which of a table's dates says when each row came to be.

It is the one that a row has first and always, unless that is the date of something else: a bill
may carry the start of its contract, and a return the day of its order. By such a date, rows
would be known before they were there.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from trialbook.data.evidence.names import names_an_attribute
from trialbook.io.cells import folded
from trialbook.sql.engine import Connection, quoted

_ALWAYS = 0.99  # of the rows, since a few cells are empty by mistake


class _Date(NamedTuple):
    name: str
    filled: int
    mean: float
    changes: int  # days beyond the first, summed over the owners


def own_date(
    connection: Connection,
    rows: str,
    dates: Sequence[str],
    owner: str,
    copied: Collection[str] = (),
) -> str:
    """`rows` and `owner` are SQL: the table, and whose each row is. `copied` are others' dates."""
    dates = [name for name in dates if not _describes_its_owner(name)] or dates
    if len(dates) == 1:
        return dates[0]
    measured = [_measure(connection, rows, name, owner) for name in dates]
    own, *others = sorted(measured, key=lambda date: (-date.filled, date.mean, date.name))
    for other in others:
        always_follows = other.filled >= _ALWAYS * own.filled and other.mean > own.mean
        is_owners = 2 * own.changes < other.changes
        is_copied = own.name in copied and other.name not in copied
        if always_follows and (is_owners or is_copied):
            own = other
    return own.name


def _describes_its_owner(date: str) -> bool:
    """A ticket may carry its customer's day of birth or of signing up. It is opened on its own."""
    return names_an_attribute(date) and "opened" not in folded(date)


def _measure(connection: Connection, rows: str, name: str, owner: str) -> _Date:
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
    return _Date(name, filled, mean, changes)
