"""Tables → a `Layout`: what each one looks up, which are logs, and whose history each log holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from trialbook.data.derived import DERIVE_REMEDY, check_name_is_free, kind_of_type
from trialbook.data.evidence.names import names_a_group, names_a_key
from trialbook.data.loading import resolve
from trialbook.data.table import Column
from trialbook.errors import InputError, Notice
from trialbook.io.cells import folded, listed
from trialbook.related.clock import period_of
from trialbook.related.column_use import spellings
from trialbook.related.copied_dates import copied_dates, repeats_the_time
from trialbook.related.hindsight import names_the_present
from trialbook.related.keys import Keys
from trialbook.related.late_columns import SOME_ROWS, share_later
from trialbook.related.layout import History, Layout, Link, Place, View
from trialbook.related.own_date import measure_dates, own_date
from trialbook.related.store import Store
from trialbook.sql.engine import quoted
from trialbook.sql.expression import Expression, find_name

_STAYS = 0.75  # of an entity's rows have the same companion as the row before
_SAMPLE_ROWS = 100_000


@dataclass
class Linker:
    """It keeps a sentence on each join, and a warning of each table that has none."""

    store: Store
    joins: Sequence[str]  # as --join gives them
    dropped: Sequence[str]  # as --drop does
    notes: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._tables = self.store.columns
        self._main = next(iter(self._tables))
        self._keys = Keys(self.store)
        self._stated = self._keys.stated(self.joins)
        self._lookups = self._keys.lookups(self._main, self._stated)
        self._obstacles: dict[str, str] = {}

    def of_log(self, entity: str, time: str | None, formulas: Mapping[str, str]) -> Layout:
        main = View.following(self._tables, self._main, self._lookups)
        entity = _column_of(main, entity, "--entity")
        place = main.places[entity]
        if main.columns[entity].kind == "date":
            raise InputError(f"--entity {entity!r} holds dates. Name who or what each row is of.")
        main = self._without_later_tables(replace(main, time=_time_of(main, time)), place)
        if main.time == entity:
            raise InputError(f"--entity and --time both name {entity!r}. Name two columns.")

        companions = [
            link.start.column
            for link in main.links
            if link.start.table == place.table
            and link.start != place
            and self._stays_with(main, entity, link.start)
        ]
        own = [place.column, *companions]
        links = [k for k in self._lookups if k.start.table != place.table or k.start.column in own]
        subjects = View.following(self._tables, place.table, links, but=[self._main])
        main, subjects = _with_formulas(self.store, main, subjects, formulas)

        logs = {self._main: main}
        histories = [History(self._main, entity, place.column, self._main)]
        for name in companions:
            key = str(main.name_of(Place(place.table, name)))
            histories.append(History(self._main, key, name, f"{self._main} of its {name}"))
        looked_up = [name for name in subjects.places if name not in self._tables[place.table]]
        for view in self._other_logs(main, subjects, place.column):
            found = [self._history(view, subjects, [name], place.column) for name in own]
            if not any(found):
                found = [self._history(view, subjects, looked_up, place.column)]
            if any(found):
                logs[view.table] = view
                histories += filter(None, found)
        return self._told(Layout(main, subjects, logs, tuple(histories), entity, tuple(companions)))

    def of_table(self, time: str | None) -> Layout:
        main = replace(View.following(self._tables, self._main, self._lookups), time=time)
        main = self._without_later_tables(main, None) if time else main
        logs = {}
        histories = []
        for view in self._other_logs(main, main, None):
            history = self._history(view, main, list(main.places), None)
            if history and not time:
                raise InputError(
                    f"{view.table} has times, so it must be known which of its rows came before "
                    f"each of {self._main}. Name the column of those times with --time."
                )
            if history:
                logs[view.table] = view
                histories.append(history)
        return self._told(Layout(main, main, logs, tuple(histories)))

    def _without_later_tables(self, view: View, entity: Place | None) -> View:
        """An order may have one return, but that comes later. So returns are a log, no lookup."""
        for link in view.links:
            dates = [
                name
                for name, place in view.places.items()
                if place.table == link.end.table and view.columns[name].kind == "date"
            ]
            dates = [name for name in dates if not names_the_present(view.places[name].column)]
            describes_subject = entity is None or link.start == entity
            if self._keys.match(link).share_of_values <= 0.5:
                dates = [name for name in dates if not repeats_the_time(self.store, view, name)]
                dates = dates and [self._own_date_of_lookup(view, link, dates)]
            elif describes_subject:
                continue
            if dates and all(share_later(self.store, view, name) > SOME_ROWS for name in dates):
                self._lookups = [other for other in self._lookups if other.end != link.end]
        kept = View.following(self._tables, view.table, self._lookups)
        return replace(kept, time=view.time)

    def _own_date_of_lookup(self, view: View, link: Link, names: Sequence[str]) -> str:
        table = link.end.table
        columns = [view.places[name].column for name in names]
        dates = measure_dates(self.store.connection, quoted(table), columns, link.end.sql)
        return str(Place(table, own_date(table, dates)))

    def _stays_with(self, main: View, entity: str, key: Place) -> bool:
        name = str(main.name_of(key))
        assert main.time
        whose, when, value = map(quoted, (entity, main.time, name))
        step = self.store.count(self._main) // _SAMPLE_ROWS + 1
        ((share,),) = self.store.rows(
            f"""
            SELECT avg(CAST(stays AS INT)) FROM (
                SELECT {value} = lag({value}) OVER (PARTITION BY {whose} ORDER BY {when}, {value})
                    AS stays
                FROM {main.select([entity, main.time, name])} WHERE hash({whose}) % {step} = 0)
            """
        )
        is_shared = self._keys.distinct(key) < self._keys.distinct(main.places[entity])
        return is_shared and (share or 0) >= _STAYS

    def _other_logs(self, main: View, subjects: View, entity: str | None) -> list[View]:
        """A log's rows may be looked up by another log. Those of a plain table hold its target."""
        is_log = entity is not None
        but = [] if is_log else [self._main]
        looked_up = {link.end.table for link in (*main.links, *subjects.links)}
        logs = []
        for table in self._tables:
            if table == self._main or table in looked_up:
                continue
            view = View.following(self._tables, table, self._lookups, but)
            time = self._time_of_log(view, main, subjects, entity)
            if time:
                period = period_of(self.store, view.places[time])
                is_alike = is_log and period == period_of(self.store, main.places[str(main.time)])
                logs.append(replace(view, time=time, period=(0, 0) if is_alike else period))
            else:
                self._obstacles[table] = "it has no times, and no other table picks one of its rows"
        return logs

    def _time_of_log(
        self, view: View, main: View, subjects: View, entity: str | None
    ) -> str | None:
        of_main = main.places[main.time] if main.time else None
        own = self._tables[view.table]
        if of_main and self._tables[of_main.table][of_main.column].kind == "number":
            return view.name_of(of_main) or find_name(of_main.column, {n: n for n in own})
        dates = [name for name in own if own[name].kind == "date"]
        if not dates:
            return of_main and view.name_of(of_main)
        dates = [name for name in dates if not self._is_dropped(view.places[name])] or dates
        history = len(dates) > 1 and self._history(view, subjects, list(subjects.places), entity)
        if not history:  # there is no choice, or the table goes unused
            return dates[0]
        key_in_main = main.name_of(subjects.places[history.subject_key])
        copied = copied_dates(self.store, view, dates, history.key, main, key_in_main)
        rows = view.select([*dates, history.key])
        measured = measure_dates(self.store.connection, rows, dates, quoted(history.key))
        return own_date(view.table, measured, copied)

    def _is_dropped(self, place: Place) -> bool:
        return not spellings(place).isdisjoint(map(folded, self.dropped))

    def _history(
        self, log: View, subjects: View, names: Sequence[str], entity: str | None
    ) -> History | None:
        """Find the log's column that is one key with one of these columns of the subjects."""
        pairs = {
            Link(of_log, subjects.places[name]): (key, name)
            for name in names
            for key, of_log in log.places.items()
        }
        stated = [link for link in pairs if self._is_one_key(link, self._stated, [])]
        is_overruled = any(log.table in (k.start.table, k.end.table) for k in self._stated)
        found = stated or [link for link in pairs if self._is_one_key(link, [], self._lookups)]
        found = [link for link in found if self._keys.distinct(link.end) > 1]
        if not stated and not is_overruled:
            for table in dict.fromkeys(subjects.places[name].table for name in names):
                candidates = [k for k in self._keys.candidates(log.table, table) if k in pairs]
                found += self._keys.best([k for k in candidates if _may_be_shared(k, entity)])
        if not found:
            return None
        link = max(found, key=lambda link: self._keys.distinct(link.end))
        key, name = pairs[link]
        is_own = name == entity or entity is None
        return History(log.table, key, name, log.table if is_own else f"{log.table} of its {name}")

    def _is_one_key(self, link: Link, stated: Sequence[Link], lookups: Sequence[Link]) -> bool:
        """The two columns are linked, or each is linked to the same one."""
        ends = [{place} for place in link]
        for own, place in zip(ends, link, strict=True):
            own |= {other.end for other in (*stated, *lookups) if other.start == place}
            own |= {other.start for other in stated if other.end == place}
        return bool(ends[0] & ends[1]) and (bool(lookups) or link.start != link.end)

    def _told(self, layout: Layout) -> Layout:
        """Another log's lookups are told only where they reach a table first."""
        by_table = {link.end.table: link for link in reversed(layout.lookups)}
        links = [(link, "") for link in layout.lookups if link == by_table[link.end.table]]
        for history in layout.histories:
            log = layout.logs[history.log]
            if history.log != self._main:
                links.append((layout.link_of(history), _timing_of(log)))
        for link, about in links:
            match = self._keys.match(link)
            if link.start != link.end:
                about += f"Joined {link}: {match.matched:,} of {match.rows:,} rows match."
            self.notes.append(about.strip())
        for table in self._tables:
            if table not in layout.joined_tables:
                self._warn_of(table, layout)
        return layout

    def _warn_of(self, table: str, layout: Layout) -> None:
        """Say why a table is not used. A key of which no value matches is a fault."""
        entity = layout.entity and layout.entity_key
        named = [
            link
            for other in layout.joined_tables
            for link in self._keys.candidates(table, other)
            if _may_be_shared(link, entity) and self._keys.distinct(link.start)
        ]
        has_key = bool(self._keys.best(named))
        for link in () if has_key else named:
            if self._keys.names_agree(link) and not self._keys.match(link).matched:
                raise self._keys.no_match(link)
        why = "no key was found that leads to it in two steps; --join names one"
        if has_key:
            why = self._obstacles.get(table, why)
        self.warnings.append(Notice("table_not_joined", None, f"{table} is not used: {why}."))


def _timing_of(log: View) -> str:
    own = log.tables[log.table]
    timing = f"the end of each {log.time}" if any(log.period) else str(log.time)
    others = [name for name in own if own[name].kind == "date" and name != log.time]
    if others and log.time in own:
        timing += f", and not by {listed(others)}; --drop passes over a date"
    return f"{log.table} is a log, timed by {timing}. "


def _may_be_shared(link: Link, entity: str | None) -> bool:
    """Two tables may both have a `status` or an `amount`, which is no key."""
    is_key = any(names_a_key(place.column) or names_a_group(place.column) for place in link)
    return is_key or link.end.column == entity


def _column_of(view: View, given: str, flag: str) -> str:
    name = find_name(str(given), view.known_names)
    return name or resolve(given, list(view.columns), flag)


def _time_of(view: View, given: str | None) -> str:
    if given is not None:
        name = _column_of(view, given, "--time")
        if view.columns[name].kind not in ("date", "number"):
            raise InputError(
                f"--time needs dates or numbers, but {name!r} holds text. Write its dates as "
                "2024-01-31."
            )
        return name
    dates = [name for name in view.tables[view.table] if view.columns[name].kind == "date"]
    if len(dates) != 1:
        among = f", of {listed(dates)}" if dates else ""
        raise InputError(f"A log needs --time. Name the column of each row's time{among}.")
    return dates[0]


def _with_formulas(
    store: Store, main: View, subjects: View, formulas: Mapping[str, str]
) -> tuple[View, View]:
    """A derived column is the log's. If it reads only what is looked up for an entity, it is
    that entity's too."""
    for name, formula in formulas.items():
        check_name_is_free(name, [folded(known) for known in main.known_names])
        expression = Expression(formula, "--derive")
        read = list(dict.fromkeys(expression.columns_among(main.known_names).values()))
        if not read:
            raise expression.refusal(f"reads no column. {DERIVE_REMEDY}")
        sql = main.bound(expression)
        with expression.running(DERIVE_REMEDY):
            store.rows(f"SELECT count(*) FROM {main.select(read)} WHERE {sql} IS NULL")
            type_name = str(store.connection.sql(f"SELECT {sql} FROM {main.select(read)}").types[0])
        column = Column(
            name,
            kind_of_type(type_name, expression),
            spelling={"sql_type": type_name},
            formula=formula,
            inputs=tuple(main.columns[known] for known in read),
        )
        main = replace(main, derived=(*main.derived, column))
        is_looked_up = all(place.table != subjects.table for place in main.origins(read))
        if is_looked_up and set(read) <= subjects.columns.keys():
            subjects = replace(subjects, derived=(*subjects.derived, column))
    return main, subjects
