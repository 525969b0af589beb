"""Rows that two parts of a table both have, as two exports do whose periods overlap.

Two parts are copies of each other if, at the times that both have, nearly all rows are the same.
Two shops' files are not, so their few equal rows all stay. Of two copies, the newer one stays.
"""

from collections.abc import Sequence
from itertools import accumulate

from trialbook.data.evidence.names import names_row_numbers
from trialbook.data.table import Column
from trialbook.sql.engine import Connection, quoted

_NEARLY_ALL = 0.9
_FEW_LEVELS = 20

Pair = tuple[int, int]  # of parts, the older one first


def drop_copies(
    connection: Connection, table: str, columns: Sequence[Column], sizes: Sequence[int]
) -> int:
    """Say how many rows were dropped. The table has its parts' rows in order, `sizes` of each."""
    distinct = _distinct_values(connection, table, columns)
    dates = [column.name for column in columns if column.kind == "date"]
    time = max(dates, key=distinct.__getitem__, default=None)
    lasting = [column.name for column in columns if _lasts(column, distinct[column.name])]
    names = [time, *lasting] if time and lasting else list(distinct)
    rows = _rows_by_part(connection, table, sizes, time, names)

    at_same_times = _shared(connection, rows, "time") if time else {}
    if time and not at_same_times:
        return 0
    copies = [
        str(pair)
        for pair, count in _shared(connection, rows, "cells").items()
        if count >= _NEARLY_ALL * at_same_times.get(pair, 0)
    ]
    if not copies:
        return 0
    ((dropped,),) = connection.execute(
        f"""
        DELETE FROM {quoted(table)} WHERE rowid IN (
            SELECT older.row FROM {rows} older
            JOIN (SELECT DISTINCT cells, part FROM {rows}) newer USING (cells)
            WHERE (older.part, newer.part) IN ({", ".join(copies)}))
        """
    ).fetchall()
    return dropped


def _distinct_values(
    connection: Connection, table: str, columns: Sequence[Column]
) -> dict[str, int]:
    names = [column.name for column in columns]
    counts = [f"approx_count_distinct({quoted(name)})" for name in names]
    (found,) = connection.sql(f"SELECT {', '.join(counts)} FROM {quoted(table)}").fetchall()
    return dict(zip(names, found, strict=True))


def _lasts(column: Column, distinct: int) -> bool:
    """A status, a further date and a row's number may all differ in the next export."""
    if column.kind == "date" or names_row_numbers(column.name):
        return False
    return column.kind == "number" or distinct > _FEW_LEVELS


def _rows_by_part(
    connection: Connection, table: str, sizes: Sequence[int], time: str | None, names: list[str]
) -> str:
    """Give a subquery of each `row`, with its `time`, the named `cells`, and its `part`.

    The parts are numbered by where they end, so that a newer one has a higher number.
    """
    when = quoted(time) if time else "0"
    ends = list(accumulate(sizes))
    given = " ".join(f"WHEN rowid < {end} THEN {place}" for place, end in enumerate(ends))
    by_age = connection.sql(
        f"SELECT CASE {given} END AS place FROM {quoted(table)} GROUP BY place "
        f"ORDER BY max({when}), count(*), place"
    ).fetchall()
    numbers = {place: number for number, (place,) in enumerate(by_age)}
    part = " ".join(f"WHEN rowid < {end} THEN {numbers[place]}" for place, end in enumerate(ends))
    cells = f"row({', '.join(map(quoted, names))})"
    return (
        f"(SELECT rowid AS row, {when} AS time, {cells} AS cells, CASE {part} END AS part "
        f"FROM {quoted(table)})"
    )


def _shared(connection: Connection, rows: str, what: str) -> dict[Pair, int]:
    """Count for each two parts the rows that can be paired off by their `time`, or `cells`."""
    found = connection.sql(
        f"""
        WITH counts AS (SELECT {what}, part, count(*) AS n FROM {rows} GROUP BY ALL)
        SELECT older.part, newer.part, sum(least(older.n, newer.n))
        FROM counts older JOIN counts newer USING ({what})
        WHERE older.part < newer.part GROUP BY ALL
        """
    ).fetchall()
    return {(older, newer): count for older, newer, count in found}
