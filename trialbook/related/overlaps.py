"""Rows that two parts of a table both have, as two exports do whose periods overlap.

Two parts are copies of each other if, at the times that both have, nearly all rows are the same.
Two shops' files are not, so their few equal rows all stay. Of two copies, the newer one stays.
Where rows have an id, such as an invoice's number, that and the time say which are the same.
"""

from collections.abc import Sequence
from itertools import accumulate

from trialbook.data.evidence.names import names_an_export, names_row_numbers
from trialbook.data.table import Column
from trialbook.related.own_date import own_date
from trialbook.sql.engine import Connection, quoted

_NEARLY_ALL = 0.9
_FEW_LEVELS = 20

Pair = tuple[int, int]  # of parts, the older one first


def drop_copies(
    connection: Connection,
    table: str,
    columns: Sequence[Column],
    sizes: Sequence[int],
    time: str | None,
) -> int:
    """Say how many rows were dropped. The table has its parts' rows in order, `sizes` of each.

    `time` is the column of the rows' times, if that is known.
    """
    time, names = _what_tells_rows_apart(connection, table, columns, sizes, time)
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


def _what_tells_rows_apart(
    connection: Connection,
    table: str,
    columns: Sequence[Column],
    sizes: Sequence[int],
    time: str | None,
) -> tuple[str | None, list[str]]:
    """Give the column of the times, and all the columns in which a row agrees with its copy."""
    distinct = _distinct_values(connection, table, columns)
    lasting = [column.name for column in columns if _lasts(column, distinct[column.name])]
    lasting = [name for name in lasting if name != time]
    dates = [time] if time else [column.name for column in columns if column.kind == "date"]
    dates = [name for name in dates if not names_an_export(name)] or dates
    if not dates:
        return None, list(distinct)

    may_be_ids = [name for name in lasting if 2 * distinct[name] > max(sizes)]
    ids = []
    for name in may_be_ids:
        time = own_date(connection, quoted(table), dates, quoted(name))
        rows = _rows_by_part(connection, table, sizes, time, [name])
        ids.append((_share_of_ids(connection, rows), time, name))
    if ids:
        share, time, name = max(ids, key=lambda found: found[0])
        if share >= _NEARLY_ALL:
            return time, [time, name]

    time = own_date(connection, quoted(table), dates, _cells(lasting or list(distinct)))
    return time, [time, *lasting] if lasting else list(distinct)


def _share_of_ids(connection: Connection, rows: str) -> float:
    """Say how many of the rows have `cells` that come once in a part, and at one time in all."""
    ((share,),) = connection.sql(
        f"""
        SELECT coalesce(sum(n) FILTER (is_id), 0) / sum(n) FROM (
            SELECT count(*) AS n, n = count(DISTINCT part) AND min(time) = max(time) AS is_id
            FROM {rows} GROUP BY cells)
        """
    ).fetchall()
    return share


def _cells(names: Sequence[str]) -> str:
    return f"row({', '.join(map(quoted, names))})"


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
    return (
        f"(SELECT rowid AS row, {when} AS time, {_cells(names)} AS cells, CASE {part} END AS part "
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
