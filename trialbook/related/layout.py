"""How tables hang together: each one's lookups, and the logs that an entity has a history in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from trialbook.data.derived import as_kind, sql_type
from trialbook.data.table import Column
from trialbook.sql.engine import quoted
from trialbook.sql.expression import Expression

Tables = Mapping[str, Mapping[str, Column]]  # by table, and then by name
_DEEPEST = 2  # lookups, one after the other


class Place(NamedTuple):
    table: str
    column: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"

    @property
    def sql(self) -> str:
        return f"{quoted(self.table)}.{quoted(self.column)}"


class Link(NamedTuple):
    """In a lookup, many rows share a value of `start`, and one row has it in `end`."""

    start: Place
    end: Place

    def __str__(self) -> str:
        return f"{self.start}={self.end}"


class History(NamedTuple):
    """The rows of a log whose `key` has the value that a subject has in its `subject_key`."""

    log: str
    key: str
    subject_key: str
    name: str  # of those rows, in a feature's name


@dataclass(frozen=True, eq=False)
class View:
    """A table with the columns that it looks up, which are named `table.column`."""

    tables: Tables
    table: str
    links: tuple[Link, ...] = ()
    time: str | None = None
    derived: tuple[Column, ...] = ()
    period: tuple[int, int] = (0, 0)  # the months and days that each row sums up, from its time on

    @classmethod
    def following(
        cls, tables: Tables, table: str, lookups: Sequence[Link], but: Iterable[str] = ()
    ) -> View:
        """Follow the lookups from a table, but not into the tables named."""
        reached = {table, *but}
        starts = {table}
        links = []
        for _ in range(_DEEPEST):
            for link in lookups:
                if link.start.table in starts and link.end.table not in reached:
                    links.append(link)
                    reached.add(link.end.table)
            starts = {link.end.table for link in links}
        return cls(tables, table, tuple(links))

    @cached_property
    def places(self) -> dict[str, Place]:
        """Where each column is from, but for the derived ones."""
        places = {name: Place(self.table, name) for name in self.tables[self.table]}
        for link in self.links:
            for name in self.tables[link.end.table]:
                place = Place(link.end.table, name)
                places.setdefault(str(place), place)
        return places

    @cached_property
    def columns(self) -> dict[str, Column]:
        columns = {
            name: replace(self.tables[place.table][place.column], name=name)
            for name, place in self.places.items()
        }
        return columns | {column.name: column for column in self.derived}

    @cached_property
    def known_names(self) -> dict[str, str]:
        """Its columns by every name that a user may give: with the table's, or without."""
        nearest_last = reversed(self.places.items())
        bare = {place.column: name for name, place in nearest_last}
        in_full = {str(place): name for name, place in self.places.items()}
        return bare | in_full | {name: name for name in self.columns}

    def name_of(self, place: Place) -> str | None:
        return next((name for name, own in self.places.items() if own == place), None)

    def origins(self, names: Iterable[str]) -> set[Place]:
        """Give the tables' columns whose values make these."""
        origins = set()
        for name in names:
            if name in self.places:
                origins.add(self.places[name])
            else:
                origins |= self.origins(column.name for column in self.columns[name].inputs)
        return origins

    def links_to(self, names: Iterable[str]) -> list[Link]:
        """Give the lookups on the way to these columns."""
        tables = {place.table for place in self.origins(names)}
        for link in reversed(self.links):
            if link.end.table in tables:
                tables.add(link.start.table)
        return [link for link in self.links if link.end.table in tables]

    def select(self, names: Iterable[str], root: str | None = None) -> str:
        """Give a subquery of these columns. A `root` stands in for the table, and has a `row`."""
        names = list(dict.fromkeys(names))
        selected = [f"{self._sql(name)} AS {quoted(name)}" for name in names]
        source = quoted(self.table)
        if root:
            selected += [f"{source}.row", f"{source}.cutoff"]
            source = f"{root} AS {source}"
        for start, end in self.links_to(names):
            kinds = [self.tables[place.table][place.column].kind for place in (start, end)]
            source += f" LEFT JOIN {quoted(end.table)} ON {equal(start.sql, end.sql, *kinds)}"
        return f"(SELECT {', '.join(selected)} FROM {source})"

    def bound(self, expression: Expression, within: bool = False) -> str:
        """Write an expression for a query of `select`, or for use `within` that."""
        replacements = {}
        for written, name in expression.columns_among(self.known_names).items():
            value = self._sql(name) if within else quoted(name)
            replacements[written] = f"CAST({value} AS {sql_type(self.columns[name])})"
        return expression.sql(replacements)

    def _sql(self, name: str) -> str:
        if name == self.time and any(self.period):  # it is known on the period's last day
            months, days = map(int, self.period)
            return f"{self.places[name].sql} + to_months({months}) + to_days({days - 1})"
        if name in self.places:
            return self.places[name].sql
        column = self.columns[name]
        assert column.formula
        sql = self.bound(Expression(column.formula, "--derive"), within=True)
        return as_kind(sql, column.spelling["sql_type"], column.kind)

    def to_dict(self) -> dict[str, Any]:
        derived = [column.to_dict() for column in self.derived]
        return {
            "table": self.table,
            "links": self.links,
            "time": self.time,
            "derived": derived,
            "period": self.period,
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any], tables: Tables) -> View:
        links = tuple(Link(Place(*start), Place(*end)) for start, end in saved["links"])
        derived = tuple(map(Column.from_dict, saved["derived"]))
        return cls(tables, saved["table"], links, saved["time"], derived, tuple(saved["period"]))


@dataclass(frozen=True, eq=False)
class Layout:
    """A subject is what gets an answer: an entity at a cut-off, or the row of a plain table."""

    main: View
    subjects: View  # with what is looked up for each
    logs: dict[str, View]
    histories: tuple[History, ...]
    entity: str | None = None  # among the columns of `main`, if that is a log
    companions: tuple[str, ...] = ()  # its keys that stay with an entity, such as a driver's team

    @property
    def tables(self) -> Tables:
        return self.main.tables

    @property
    def views(self) -> list[View]:
        return list(dict.fromkeys([self.main, self.subjects, *self.logs.values()]))

    @property
    def lookups(self) -> list[Link]:
        return list(dict.fromkeys(link for view in self.views for link in view.links))

    @property
    def joined_tables(self) -> list[str]:
        looked_up = [link.end.table for link in self.lookups]
        reached = {self.main.table, *self.logs, *looked_up}
        return [table for table in self.tables if table in reached]

    @property
    def entity_key(self) -> str:
        """The entity among the columns of `subjects`."""
        assert self.entity
        return self.main.places[self.entity].column

    @property
    def of_entity(self) -> list[History]:
        return [history for history in self.histories if history.subject_key == self.entity_key]

    @property
    def roster(self) -> Link | None:
        """The lookup of the entities themselves, as of a table of customers."""
        entity = Place(self.subjects.table, self.entity_key)
        return next((link for link in self.subjects.links if link.start == entity), None)

    def link_of(self, history: History) -> Link:
        """Give the log's key and the subjects' key, which have the same values."""
        of_log = self.logs[history.log].places[history.key]
        return Link(of_log, self.subjects.places[history.subject_key])

    def to_dict(self) -> dict[str, Any]:
        return {
            "tables": {
                table: [column.to_dict() for column in self.tables[table].values()]
                for table in self.joined_tables
            },
            "main": self.main.to_dict(),
            "subjects": self.subjects.to_dict(),
            "logs": [view.to_dict() for view in self.logs.values()],
            "histories": self.histories,
            "entity": self.entity,
            "companions": self.companions,
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Layout:
        tables = {
            table: {column["name"]: Column.from_dict(column) for column in columns}
            for table, columns in saved["tables"].items()
        }
        return cls(
            View.from_dict(saved["main"], tables),
            View.from_dict(saved["subjects"], tables),
            {view["table"]: View.from_dict(view, tables) for view in saved["logs"]},
            tuple(History(*history) for history in saved["histories"]),
            saved["entity"],
            tuple(saved["companions"]),
        )


def comparable(sql: str, kind: str, other_kind: str) -> str:
    """Beside a number, a text is read as one. One file may have 00017 where another has 17."""
    return f"TRY_CAST({sql} AS DOUBLE)" if other_kind == "number" != kind else sql


def equal(first: str, second: str, first_kind: str, second_kind: str) -> str:
    return (
        f"{comparable(first, first_kind, second_kind)} = "
        f"{comparable(second, second_kind, first_kind)}"
    )
