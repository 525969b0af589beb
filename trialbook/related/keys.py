"""Which columns of two tables are one key, by their names and their values."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import permutations, product
from typing import NamedTuple

from trialbook.data.evidence.names import KEY_WORDS, ends_in_id, names_a_key, words_in
from trialbook.errors import InputError, choices_for
from trialbook.io.cells import as_text, folded, listed
from trialbook.related.layout import Link, Place, comparable, equal
from trialbook.related.store import Store
from trialbook.sql.engine import quoted
from trialbook.sql.expression import find_name

_FILLERS = {"data", "dataset", "table", "export", "list", "master", "info", "dim"}
_ABBREVIATION = range(3, 6)  # letters, as in `cust`
_SOME = 0.05  # of the rows or of the keys must match, where the names agree
_MOST = 0.5  # the same, where only the values speak
_NEARLY_ALL = 0.8  # of both sides' values, where whole numbers alone must show it
_FEWEST_VALUES = 10  # that can show by themselves that two texts are one key
# Different values for each row, from which a key is one that was meant to be unique:
_NEARLY_UNIQUE = 0.9
_ABOUT_TWICE = 0.4  # in a table without dates that is named after it, as when exported twice


class Match(NamedTuple):
    rows: int  # of the first table
    matched: int
    share_of_keys: float  # of the second table, that the first has
    share_of_values: float  # of the first, that the second has

    @property
    def share(self) -> float:
        return max(self.matched / max(self.rows, 1), self.share_of_keys)


class Keys:
    """It remembers what it has counted, since the tables may be large."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.match = cache(self._match)
        self.distinct = cache(self._distinct)
        self._values = cache(self._count_values)

    def stated(self, joins: Sequence[str]) -> list[Link]:
        """Read --join. Each link ends at the side whose values are the more distinct."""
        links = []
        for join in joins:
            sides = [self._place(side.strip(), join) for side in join.split("=")]
            if sides[0].table == sides[1].table:
                raise InputError(f"--join {join} names one table twice. Name two tables.")
            link = Link(*sorted(sides, key=self.uniqueness))
            if not self.match(link).matched:
                raise self.no_match(link)
            links.append(link)
        return links

    def lookups(self, main: str, stated: Sequence[Link]) -> list[Link]:
        """Give for each two tables the column of one that picks a row of the other."""
        found = []
        for table, other in permutations(self._store.columns, 2):
            given = [
                link for link in stated if {link.start.table, link.end.table} == {table, other}
            ]
            if given:
                turned = [Link(link.end, link.start) for link in given]
                links = [link for link in [*given, *turned] if link.start.table == table]
            else:
                links = [link for link in self.candidates(table, other) if self._picks_rows(link)]
            for link in links:
                if other != main and self._should_be_unique(link, is_stated=link in given):
                    self.make_unique(link)
            links = [link for link in links if self.uniqueness(link.end) == 1]
            found += self.best(links, is_stated=bool(given)) or self._to_nameless(table, other)
        return found

    def candidates(self, table: str, other: str) -> list[Link]:
        """List the pairs of columns whose names agree, or which both hold texts."""
        sides = [
            [Place(name, column) for column in self.may_be_keys(name)] for name in (table, other)
        ]
        links = [Link(*pair) for pair in product(*sides)]
        return [link for link in links if self.names_agree(link) or self._are_texts(link)]

    def best(self, links: Sequence[Link], is_stated: bool = False) -> list[Link]:
        """Give the one that has most for it, if that is enough."""

        def merit(link: Link) -> tuple[bool, bool, float, int]:
            is_same_name = folded(link.start.column) == folded(link.end.column)
            share = round(self.match(link).share, 1)
            return self.names_agree(link), is_same_name, share, self.distinct(link.end)

        if not is_stated:
            links = [link for link in links if self._is_borne_out(link)]
        return [max(links, key=merit)] if links else []

    def may_be_keys(self, table: str) -> list[str]:
        return [
            name
            for name, column in self._store.columns[table].items()
            if column.kind in ("category", "text") or column.spelling.get("whole")
        ]

    def no_match(self, link: Link) -> InputError:
        examples = []
        for place in link:
            rows = self._store.rows(f"SELECT value FROM {self._values(place)} ORDER BY 1 LIMIT 2")
            examples.append(listed([as_text(value) for (value,) in rows]) or "no values")
        return InputError(
            f"No value of {link.start} ({examples[0]}) is found in {link.end} ({examples[1]}). "
            "Write the keys alike, name the right ones with --join, or leave that table out."
        )

    def uniqueness(self, place: Place) -> float:
        """Give the different values for each filled row."""
        ((filled,),) = self._store.rows(f"SELECT sum(n) FROM {self._values(place)}")
        return self.distinct(place) / filled if filled else 0.0

    def make_unique(self, link: Link) -> None:
        """Let a lookup's rows that are whole copies count once, and refuse any other repeat."""
        table = quoted(link.end.table)
        key = comparable(link.end.sql, self._kind(link.end), self._kind(link.start))
        repeats = f"SELECT {key} AS value, count(*) FROM {table} WHERE {key} IS NOT NULL "
        repeats += "GROUP BY ALL HAVING count(*) > 1 ORDER BY ALL LIMIT 1"
        if not self._store.rows(repeats):
            return
        self._store.keep(table, f"SELECT DISTINCT * FROM {table}")
        for value, count in self._store.rows(repeats):
            raise InputError(
                f"{link.end} has {listed([as_text(value)])} in {count:,} rows that differ, so a "
                f"join would multiply the rows of {link.start.table}. Keep one row for each, or "
                "name another key with --join."
            )
        self._values.cache_clear()

    def _to_nameless(self, table: str, other: str) -> list[Link]:
        """A DataFrame has no name that says what its `id` numbers, so only the values can."""
        ids = [name for name in self.may_be_keys(other) if folded(name) == "id"]
        is_linked = any(map(self.names_agree, self.candidates(table, other)))
        if _subject(other) or not ids or is_linked or self.uniqueness(Place(other, ids[0])) < 1:
            return []
        links = [Link(Place(table, name), Place(other, ids[0])) for name in self.may_be_keys(table)]
        links = [link for link in links if _subject(link.start.column)]

        def agreement(link: Link) -> float:
            return self.match(link).share_of_keys * self.match(link).share_of_values

        links = [link for link in links if agreement(link) >= _NEARLY_ALL]
        return [max(links, key=agreement)] if links else []

    def _should_be_unique(self, link: Link, is_stated: bool) -> bool:
        """Tell a lookup with a few repeats, which is a fault, from a log, where they are usual."""
        share = self.uniqueness(link.end)
        if share == 1 or (self.uniqueness(link.start) == 1 and not _is_own_key(link.end)):
            return False
        if not (is_stated or (self.names_agree(link) and self._is_borne_out(link))):
            return False
        has_dates = any(c.kind == "date" for c in self._store.columns[link.end.table].values())
        if not has_dates and (is_stated or (_is_own_key(link.end) and share >= _ABOUT_TWICE)):
            return True
        first = Place(link.end.table, next(iter(self._store.columns[link.end.table])))
        has_other_id = has_dates and names_a_key(first.column) and self.uniqueness(first) == 1
        has_most = not has_other_id and self.match(link).share_of_values >= _MOST
        return share >= _NEARLY_UNIQUE and (_is_own_key(link.end) or has_most)

    def _picks_rows(self, link: Link) -> bool:
        """An amount or a name may be unique by chance, so it takes more to be a key."""
        is_first = link.end.column == next(iter(self._store.columns[link.end.table]))
        is_key = is_first or _is_own_key(link.end) or any(names_a_key(at.column) for at in link)
        return is_key or self._are_texts(link)

    def _is_borne_out(self, link: Link) -> bool:
        if self.names_agree(link):
            return self.match(link).share >= _SOME
        has_many_values = min(map(self.distinct, link)) >= _FEWEST_VALUES
        return has_many_values and self.match(link).matched >= _MOST * self.match(link).rows

    def names_agree(self, link: Link) -> bool:
        first, second = map(self._numbered, link)
        if not any(_subject(place.column) for place in link):  # two that are called `id`
            return False
        if _are_alike(first, second):
            return True
        # As `billing_customer_id` has, for `customer_id`.
        has_role = _are_alike(first[-len(second) :], second) and names_a_key(link.start.column)
        return has_role and _is_own_key(link.end) and not _is_own_key(link.start)

    def _numbered(self, place: Place) -> list[str]:
        """Say what a column numbers. An `id` numbers its own table's rows, as a first `no` does."""
        is_first = place.column == next(iter(self._store.columns[place.table]))
        if not _subject(place.column) and (is_first or folded(place.column) == "id"):
            return _subject(place.table)[-1:]
        return _subject(place.column)

    def _are_texts(self, link: Link) -> bool:
        return all(self._kind(place) != "number" for place in link)

    def _kind(self, place: Place) -> str:
        return self._store.columns[place.table][place.column].kind

    def _count_values(self, place: Place) -> str:
        """Give the name of a table with each `value` and its count `n`."""
        name = quoted(f"values of {place!r}")
        self._store.keep(
            name,
            f"SELECT {place.sql} AS value, count(*) AS n FROM {quoted(place.table)} "
            f"WHERE {place.sql} IS NOT NULL GROUP BY ALL",
        )
        return name

    def _distinct(self, place: Place) -> int:
        return self._store.rows(f"SELECT count(*) FROM {self._values(place)}")[0][0]

    def _match(self, link: Link) -> Match:
        is_equal = equal("a.value", "b.value", *map(self._kind, link))
        ((values, rows),) = self._store.rows(
            f"SELECT count(*), coalesce(sum(n), 0) FROM {self._values(link.start)} a "
            f"SEMI JOIN {self._values(link.end)} b ON {is_equal}"
        )
        shares = [values / max(self.distinct(place), 1) for place in (link.end, link.start)]
        return Match(self._store.count(link.start.table), rows, *shares)

    def _place(self, written: str, join: str) -> Place:
        """Find the column that one side of a --join names."""
        tables = self._store.columns
        places = [Place(table, column) for table in tables for column in tables[table]]
        by_name = {str(place): place for place in places}
        name = find_name(written, {name: name for name in by_name})
        if name:
            return by_name[name]

        file, _, column = written.rpartition(".")  # as in orders.csv.customer
        table = find_name(file.partition(".")[0], {name: name for name in tables})
        found = [place for place in places if folded(place.column) == folded(column)]
        if table:
            found = [place for place in found if place.table == table]
        else:  # a DataFrame has no name, and a file's may change
            found = [place for place in found if f"{place.table}." not in join]
        main = next(iter(tables))
        if len(found) == 1 or (found and found[0].table == main):
            return found[0]
        raise InputError(
            f"--join names {written!r}, which is no column. {choices_for(written, by_name)}"
        )


def _is_own_key(place: Place) -> bool:
    """It is like `id` or `customer_id`, in `customers`."""
    subject = _subject(place.column)
    return not subject or _are_alike(subject, _subject(place.table)[-len(subject) :])


def _subject(name: str) -> list[str]:
    """Give the words that say what is numbered, in the singular."""
    words = [word.removesuffix("id") if ends_in_id(word) else word for word in words_in(name)]
    telling = [word for word in words if word not in KEY_WORDS | _FILLERS]
    return [re.sub(r"(ies|y|es|e|s|us|uses)$", "", word) or word for word in telling]


def _are_alike(first: Sequence[str], second: Sequence[str]) -> bool:
    if not first or len(first) != len(second):
        return bool(first) and "".join(first) == "".join(second)
    pairs = [sorted(pair, key=len) for pair in zip(first, second, strict=True)]
    return all(
        short == long or (len(short) in _ABBREVIATION and long.startswith(short))
        for short, long in pairs
    )
