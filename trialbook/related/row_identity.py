"""What tells the rows of a table in parts apart: their time, an id, and the columns that last."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from trialbook.data.evidence.names import (
    KEY_WORDS,
    names_a_group,
    names_a_place,
    names_an_individual,
    names_row_numbers,
    words_in,
)
from trialbook.data.table import Column
from trialbook.related.own_date import first_date, measure_dates, own_date
from trialbook.related.table_names import is_named_after, names_agreements
from trialbook.sql.engine import Connection, quoted

_NEARLY_ALL = 0.9
_FEW_LEVELS = 20
_FEWEST_IDS = 0.05  # for each row of a part, as an order may have many lines


class Identity(NamedTuple):
    """All in SQL. A row agrees with its copy in each of these."""

    time: str | None
    id: str | None
    others: list[str]


class _Id(NamedTuple):
    copies: int  # rows whose id another part has too, at the same time
    name: str
    time: str
    is_unique: bool  # or several rows of a part share it


class Parts:
    """A table that has its parts' rows in order, `sizes` of each."""

    def __init__(
        self, connection: Connection, name: str, columns: Sequence[Column], sizes: Sequence[int]
    ) -> None:
        self.connection = connection
        self.name = name
        self.table = quoted(name)
        self.sizes = sizes
        self._columns = {column.name: column for column in columns}

    def numbered(self, numbers: Sequence[int]) -> str:
        """Give the SQL of a row's part, by these numbers for the parts."""
        ends = zip(accumulate(self.sizes), numbers, strict=True)
        return f"CASE {' '.join(f'WHEN rowid < {end} THEN {number}' for end, number in ends)} END"

    @property
    def part(self) -> str:
        return self.numbered(range(len(self.sizes)))

    def identity(self, time: str | None) -> Identity:
        """`time` is the column of the rows' times, if that is known."""
        distinct = self._distinct_values()
        lasting = [name for name in distinct if name != time and self._lasts(name, distinct[name])]
        dates = [time] if time else [n for n in distinct if self._columns[n].kind == "date"]
        if not dates:
            return Identity(None, None, list(map(quoted, distinct)))

        names = [name for name in lasting if distinct[name] > _FEWEST_IDS * max(self.sizes)]
        found = max(self._ids(names, dates), default=None)
        if found:
            others = list(filter(names_a_group, lasting)) if found.is_unique else lasting
            return Identity(found.time, quoted(found.name), list(map(quoted, others)))

        others = lasting or [name for name in distinct if name != time]
        whose = row_of(list(map(quoted, others)))
        return Identity(self._first_time(dates, whose), None, list(map(quoted, others)))

    def _distinct_values(self) -> dict[str, int]:
        counts = ", ".join(f"approx_count_distinct({quoted(name)})" for name in self._columns)
        (found,) = self.connection.sql(f"SELECT {counts} FROM {self.table}").fetchall()
        return dict(zip(self._columns, found, strict=True))

    def _lasts(self, name: str, distinct: int) -> bool:
        """A status, a further date and a row's number may all differ in the next export."""
        kind = self._columns[name].kind
        if kind == "date" or names_row_numbers(name):
            return False
        if kind == "number":
            return not self._counts_rows(name)
        return distinct > _FEW_LEVELS or names_a_group(name)

    def _names_the_rows(self, name: str) -> bool:
        """As `ticket_no` does among tickets. An account has a row in each month's `accounts`."""
        words = set(words_in(name)) - KEY_WORDS
        is_lasting = names_an_individual(name) or names_a_place(name) or names_agreements(self.name)
        if not words or is_lasting:
            return False
        return all(is_named_after(word, self.name) for word in words)

    def _counts_rows(self, name: str) -> bool:
        """Each part numbers its rows afresh, under a name such as `id`, `#` or `Row No`."""
        if set(words_in(name)) - KEY_WORDS - {"row", "line", "serial"}:
            return False
        number = quoted(name)
        counts = f"min({number}) IN (0, 1) AND min({number} - rowid) = max({number} - rowid)"
        return len(self._parts_where(counts)) == len(self._parts_where("true"))

    def _ids(self, names: Sequence[str], dates: Sequence[str]) -> Iterator[_Id]:
        """An id that two parts have is at one time in both. A customer's number is not."""
        for name in filter(self._is_whole, names):
            times = {self._first_time(dates, quoted(name))}
            if self._names_the_rows(name):  # then a date that changes is that of the export
                measured = measure_dates(self.connection, self.table, dates, "rowid")
                times.add(self._time(own_date(self.name, measured)))
            for time in times:
                ((shared, copies, unique),) = self.connection.sql(
                    f"""
                    SELECT sum(n), sum(n) FILTER (times = 1), sum(n) FILTER (n = parts) FROM (
                        SELECT count(*) AS n, count(DISTINCT {self.part}) AS parts,
                            count(DISTINCT row({time})) AS times
                        FROM {self.table} WHERE {quoted(name)} IS NOT NULL
                        GROUP BY {quoted(name)} HAVING parts > 1)
                    """
                ).fetchall()
                if copies and copies >= _NEARLY_ALL * shared:
                    yield _Id(copies, name, time, (unique or 0) >= _NEARLY_ALL * shared)

    def _is_whole(self, name: str) -> bool:
        """It is a text or a whole number, as an amount seldom is."""
        if self._columns[name].kind != "number":
            return True
        return not self.connection.sql(
            f"FROM {self.table} WHERE {quoted(name)} % 1 <> 0 LIMIT 1"
        ).fetchall()

    def _first_time(self, dates: Sequence[str], owner: str) -> str:
        if len(dates) == 1:
            return self._time(dates[0])
        return self._time(first_date(measure_dates(self.connection, self.table, dates, owner)))

    def _time(self, name: str) -> str:
        """One export may lack the seconds, or the time of day, that another has."""
        time = quoted(name)
        if self._columns[name].kind != "date":
            return time
        for unit in ("day", "minute", "second"):
            whole = f"date_trunc('{unit}', {time})"
            if self._parts_where(f"bool_and({time} = {whole})"):
                return whole
        return time

    def _parts_where(self, condition: str) -> list[tuple[int]]:
        query = f"SELECT {self.part} FROM {self.table} GROUP BY 1 HAVING {condition}"
        return self.connection.sql(query).fetchall()


def row_of(cells: Sequence[str]) -> str:
    return f"row({', '.join(cells)})" if cells else "true"
