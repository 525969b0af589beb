"""Rows that two parts of a table both have, as two exports do whose periods overlap.

Two parts are copies of each other if, at the times that both have, nearly all rows are the same.
Two shops' files are not, so their few equal rows all stay. Of two copies, the newer one stays.
Where rows have an id, such as an invoice's number, the rows of each id are compared instead.
"""

from collections.abc import Sequence

from trialbook.errors import InputError
from trialbook.related.row_identity import Identity, Parts, row_of

_NEARLY_ALL = 0.9
_MOST = 0.5
_FEWEST_ROWS = 10  # that do not agree by chance, where one part ends as the next begins

Pair = tuple[int, int]  # of parts, the older one first


def drop_copies(parts: Parts, names: Sequence[str], time: str | None) -> int:
    """Say how many rows were dropped. `time` is the column of the rows' times, if that is known."""
    identity = parts.identity(time)
    by_age = _by_age(parts, identity)
    rows = _rows(parts, identity, by_age)

    comparable = _shared(parts, rows, "place")
    if not comparable:
        return 0
    copies = []
    for pair, agreeing in _shared(parts, rows, "cells").items():
        share = agreeing / comparable[pair]
        if share >= (_MOST if identity.id else _NEARLY_ALL) or not identity.time:
            copies.append(pair)
        elif share >= _MOST and agreeing >= _FEWEST_ROWS:
            older, newer = (names[by_age[age]] for age in pair)
            raise InputError(
                f"{older!r} and {newer!r} agree in {share:.0%} of their rows at the times that "
                "both have, so they may or may not be the same rows. If they are, end the first "
                "where the second begins. If not, put them in one file."
            )
    return _drop(parts, rows, copies, bool(identity.time)) if copies else 0


def _drop(parts: Parts, rows: str, copies: Sequence[Pair], has_times: bool) -> int:
    """Where the newer part has as many rows, it also holds for those that were corrected."""
    is_copy = f"(older.part, newer.part) IN ({', '.join(map(str, copies))})"
    ((dropped,),) = parts.connection.execute(
        f"""
        DELETE FROM {parts.table} WHERE rowid IN (
            WITH counts AS (SELECT place, part, count(*) AS n FROM {rows} GROUP BY ALL)
            SELECT older.row FROM {rows} older
                JOIN (SELECT DISTINCT cells, part FROM {rows}) newer USING (cells) WHERE {is_copy}
            UNION ALL
            SELECT row FROM {rows} JOIN counts older USING (place, part)
                JOIN counts newer USING (place)
                WHERE {has_times} AND {is_copy} AND older.n <= newer.n)
        """
    ).fetchall()
    return dropped


def _by_age(parts: Parts, identity: Identity) -> list[int]:
    """Order the parts by where they end."""
    found = parts.connection.sql(
        f"SELECT {parts.part} AS place FROM {parts.table} GROUP BY 1 "
        f"ORDER BY max({identity.time or 0}), count(*), 1"
    ).fetchall()
    return [place for (place,) in found]


def _rows(parts: Parts, identity: Identity, by_age: Sequence[int]) -> str:
    """Give a subquery of each `row`, with its `place` in time or among the ids, all its `cells`,
    and its `part`. A newer part has a higher number."""
    time = identity.time or "0"
    place = [identity.id, f"if({identity.id} IS NULL, {time}, NULL)"] if identity.id else [time]
    part = parts.numbered([by_age.index(given) for given in range(len(by_age))])
    return (
        f"(SELECT rowid AS row, {row_of(place)} AS place, "
        f"{row_of([*place, time, *identity.others])} AS cells, {part} AS part FROM {parts.table})"
    )


def _shared(parts: Parts, rows: str, what: str) -> dict[Pair, int]:
    """Count for each two parts the rows that can be paired off by `place`, or by `cells`."""
    found = parts.connection.sql(
        f"""
        WITH counts AS (SELECT {what}, part, count(*) AS n FROM {rows} GROUP BY ALL)
        SELECT older.part, newer.part, sum(least(older.n, newer.n))
        FROM counts older JOIN counts newer USING ({what})
        WHERE older.part < newer.part GROUP BY ALL
        """
    ).fetchall()
    return {(older, newer): count for older, newer, count in found}
