"""How a model makes its rows from raw tables. It is saved with the model, in JSON's terms."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.io.cells import folded
from trialbook.related.clock import Clock
from trialbook.related.features import Feature
from trialbook.related.keys import Keys
from trialbook.related.layout import Layout, Place, View
from trialbook.related.naming import check_is_no_part, later_sources
from trialbook.related.store import Store
from trialbook.settings import Settings
from trialbook.sql.expression import Expression

_FEW_KEYS = 10  # so few may well all be of new customers, and match nothing


@dataclass(frozen=True, eq=False)
class Design:
    layout: Layout
    clock: Clock
    horizon: int  # in steps; the features' spans are parts and multiples of it
    outcome: str | None = None
    has_numeric_outcome: bool = False  # or a condition
    settling: int = 0  # the steps after a row by which its outcome's columns are filled in
    features: dict[str, Feature] = field(default_factory=dict)  # by name

    @cached_property
    def outcome_expression(self) -> Expression:
        assert self.outcome
        return Expression(self.outcome, "--outcome")

    @cached_property
    def outcome_columns(self) -> list[str]:
        if not self.outcome:
            return []
        read = self.outcome_expression.columns_among(self.layout.main.known_names)
        return list(dict.fromkeys(read.values()))

    @cached_property
    def outcome_sql(self) -> str:
        return self.layout.main.bound(self.outcome_expression)

    @property
    def headers(self) -> dict[str, list[str]]:
        return {table: list(self.layout.tables[table]) for table in self.layout.joined_tables}

    def with_only(self, names: Iterable[str]) -> Design:
        wanted = set(names)
        kept = {name: feature for name, feature in self.features.items() if name in wanted}
        return replace(self, features=kept)

    @cached_property
    def needed(self) -> dict[str, list[Column]]:
        """The columns of each table that the features and the outcome are made of."""
        places: set[Place] = set()
        for view, names in self._read():
            places |= view.origins(names)
            places.update(place for link in view.links_to(names) for place in link)
        tables = self.layout.tables
        needed = {
            table: [column for name, column in tables[table].items() if (table, name) in places]
            for table in self.layout.joined_tables
        }
        return {table: columns for table, columns in needed.items() if columns}

    def load(self, store: Store, main: Any, settings: Settings) -> None:
        """Read later tables as in training. The store may have the main one already."""
        tables = [table for table in self.needed if table not in store.columns]
        for source in later_sources(main, settings, self.headers, tables):
            if source.name in tables:
                trained = self.layout.tables[source.name]
                store.load_as(source, self.needed[source.name], trained, self.layout.main.time)
            elif source.name not in self.headers:
                check_is_no_part(source, {table: self.headers[table] for table in tables})
                message = f"{source.shown} is not used: the model learned from no such table."
                store.warnings.append(Notice("table_not_joined", None, message))
        self._check_keys(store, settings.join)

    def _check_keys(self, store: Store, joins: Sequence[str]) -> None:
        keys = Keys(store)
        layout = self.layout
        lookups = [link for view, names in self._read() for link in view.links_to(names)]
        shared = [layout.link_of(history) for history in layout.histories]
        own = {folded(place.column) for link in (*layout.lookups, *shared) for place in link}
        for join in joins:
            if not {folded(side).rpartition(".")[2] for side in join.split("=")} <= own:
                raise InputError(
                    f"--join {join} is not how the model's tables were joined. Leave it out, and "
                    "give the keys the names that they had in training."
                )
        for link in dict.fromkeys(lookups):
            keys.make_unique(link)
        for link in dict.fromkeys([*lookups, *shared]):
            is_read = all(place.column in store.columns.get(place.table, ()) for place in link)
            has_many = is_read and min(map(keys.distinct, link)) > _FEW_KEYS
            if has_many and not keys.match(link).matched:
                raise keys.no_match(link)

    def _read(self) -> list[tuple[View, list[str]]]:
        """List what is read of each view."""
        layout = self.layout
        read = []
        if layout.entity:
            companions = [Place(layout.subjects.table, name) for name in layout.companions]
            of_main = [*self.outcome_columns, *map(layout.main.name_of, companions)]
            read.append((layout.main, list(filter(None, of_main))))
        if layout.entity and layout.roster and len(layout.of_entity) > 1:
            read.append((layout.subjects, [str(layout.roster.end)]))
        for place, history in enumerate(layout.histories):
            own = [one.column for one in self.features.values() if one.history == place]
            if own or (layout.entity and history in layout.of_entity):
                log = layout.logs[history.log]
                read.append((log, [history.key, str(log.time), *filter(None, own)]))
                read.append((layout.subjects, [history.subject_key]))
        looked_up = [one.column for one in self.features.values() if one.statistic == "looked_up"]
        return [*read, (layout.subjects, list(filter(None, [*looked_up, layout.subjects.time])))]

    def to_dict(self) -> dict[str, Any]:
        return {
            "layout": self.layout.to_dict(),
            "clock": self.clock.unit,
            "horizon": self.horizon,
            "outcome": self.outcome,
            "has_numeric_outcome": self.has_numeric_outcome,
            "settling": self.settling,
            "features": {name: asdict(feature) for name, feature in self.features.items()},
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Design:
        return cls(
            Layout.from_dict(saved["layout"]),
            Clock(saved["clock"]),
            saved["horizon"],
            saved["outcome"],
            saved["has_numeric_outcome"],
            saved["settling"],
            {name: Feature(**feature) for name, feature in saved["features"].items()},
        )
