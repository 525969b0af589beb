"""Snapshots: a row for each entity and time, whose label carries over from row to row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from trialbook.data.evidence.carry_over import CarryOver, Series
from trialbook.data.evidence.clocks import Clock
from trialbook.data.evidence.groups import Grouping
from trialbook.data.evidence.names import names_a_group, names_a_place
from trialbook.data.gaps import LONG_ENOUGH, span_between
from trialbook.data.split import subsample
from trialbook.data.table import Column, Table
from trialbook.data.units import group_numbers, row_patterns
from trialbook.options.span import Span

_MOST_ROWS = 100_000
_MOST_ENTITIES = 5  # ways to tell the series apart that are tried for one clock
_MOST_PAIRED = 4  # columns
_FEWEST_ROWS_EACH = 3
_NEARLY_ALL = 0.9
_BRIEF = 13  # steps: a year of months, or a quarter of weeks
_MANY_ENTITIES = 100
# The most of the table's times that a gap may take: for a window, and where its end is not seen.
_MOST_FOR_A_WINDOW = 1 / 2
_MOST_FOR_A_GUESS = 1 / 3


@dataclass(frozen=True, eq=False)
class Entity:
    columns: tuple[str, ...]  # none for a single series, or for a part of an identifier
    units: np.ndarray  # a number for each of the table's rows

    @property
    def count(self) -> int:
        return int(self.units.max()) + 1


@dataclass(frozen=True, eq=False)
class Snapshots:
    table: Table
    clock: Clock
    entity: Entity
    series: Series
    carry_over: CarryOver

    def gaps(self) -> Iterator[tuple[Span, bool]]:
        """Give the gap that the labels call for, as far as it is affordable, then shorter ones.

        With each, say whether it is clearly too short.
        """
        share = _MOST_FOR_A_WINDOW if self.carry_over.is_window else _MOST_FOR_A_GUESS
        steps = min(self.carry_over.steps, round(share * self.series.step_count))
        while steps > 1:
            if gap := self.span_of(steps):
                yield gap, steps < LONG_ENOUGH * self.carry_over.steps
            steps = steps * 3 // 4

    def look_ahead(self) -> tuple[Span, bool]:
        """Give how far the labels carry over, and whether that is only as far as can be seen."""
        needed = self.carry_over.steps
        steps = needed
        while not (span := self.span_of(steps)):
            steps -= 1
        return span, steps < needed

    def span_of(self, steps: int) -> Span | None:
        first, second = self.series.pairs(steps)
        if not len(first):
            return None
        rows = self.series.rows
        clock = self.clock
        return span_between(self.table, clock.columns, clock.times, rows[first], rows[second])

    def identifiers(self, candidates: list[Grouping]) -> tuple[str, ...]:
        """List the columns that only say which entity a row is of, unless the user asks for them.

        A few entities, each with many windows of its own, have levels that are worth learning.
        """
        units = self.entity.units[self.series.rows]
        count = len(np.unique(units))
        windows_each = len(units) / count / self.carry_over.steps
        if self.entity.count <= windows_each:
            return ()
        columns = []
        for group in candidates:
            own = group.units[self.series.rows]
            combinations_of_both = row_patterns([own, units]).max() + 1
            is_one_to_one = min(len(np.unique(own)), count) >= _NEARLY_ALL * combinations_of_both
            if is_one_to_one and not group.part:
                columns.append(group.column)
        names = [c.name for c in columns if c.kind != "number" or names_a_group(c.name)]
        names = names or [column.name for column in columns if self._numbers_entities(column)]
        return tuple(name for name in names if name not in self.table.requested)

    def _numbers_entities(self, column: Column) -> bool:
        """An income may be an entity's own too. Its number stands first, or counts them."""
        first = next(other for other in self.table.columns if other.name not in self.clock.columns)
        values = self.table.frame[column.name]
        return column is first or values.max() - values.min() < 2 * values.nunique()


def find_snapshots(
    table: Table, rows: np.ndarray, clocks: Sequence[Clock], candidates: list[Grouping]
) -> Snapshots | None:
    for clock in clocks:
        if not clock.dates_most_of(rows):
            continue
        others = [group for group in candidates if group.column.name not in clock.columns]
        dated = clock.dated(rows)
        for entity, series in islice(_panels(table, dated, clock, others), _MOST_ENTITIES):
            carry_over = _carry_over(entity, series)
            # A lone machine's state comes in runs too, and so does a response to a rising dose.
            needs_window = clock.only_counts or not entity.units.any()
            if carry_over and carry_over.steps > 1 and (carry_over.is_window or not needs_window):
                return Snapshots(table, clock, entity, series, carry_over)
    return None


def _carry_over(entity: Entity, series: Series) -> CarryOver | None:
    """A few steps of many customers may lie wholly within a window. A shop's level may wander."""
    if not series.neighbours_are_alike():
        return None
    if found := series.carry_over():
        return found
    is_brief = series.step_count <= _BRIEF and entity.count >= _MANY_ENTITIES
    if is_brief and not any(map(names_a_place, entity.columns)) and series.changes_last():
        return CarryOver(series.step_count, is_window=False)
    return None


def _panels(
    table: Table, rows: np.ndarray, clock: Clock, candidates: list[Grouping]
) -> Iterator[tuple[Entity, Series]]:
    """Give each kind of entity that has one row at a time, with its series."""
    times = int(clock.times.max()) + 1
    too_coarse = []
    for entity in _entities(table, rows, clock, candidates):
        has_room = entity.count * times >= _NEARLY_ALL * len(rows)
        series = _series_of(table, rows, clock, entity) if has_room else None
        if series:
            yield entity, series
        elif entity.columns:
            too_coarse.append(entity)
    for first, second in combinations(too_coarse[:_MOST_PAIRED], 2):  # such as a shop's item
        entity = Entity(first.columns + second.columns, row_patterns([first.units, second.units]))
        if series := _series_of(table, rows, clock, entity):
            yield entity, series


def _entities(
    table: Table, rows: np.ndarray, clock: Clock, candidates: list[Grouping]
) -> Iterator[Entity]:
    """Where no column names the entities, a measurement that is each one's own may tell them."""

    def likeliest_first(group: Grouping) -> tuple[bool, bool, int]:
        return not group.is_named, group.column.kind == "number", -len(group.sizes)

    for group in sorted(candidates, key=likeliest_first):
        yield Entity(() if group.part else (group.column.name,), group.units)
    yield Entity((), np.zeros(len(table), int))
    tried = {*clock.columns, *(group.column.name for group in candidates)}
    numbers = [c.name for c in table.columns if c.kind == "number" and c.name not in tried]
    sample = subsample(rows, _MOST_ROWS)
    counts = {name: table.frame[name].take(sample).nunique() for name in numbers[:_MOST_PAIRED]}
    for name in sorted(counts, key=lambda name: -counts[name]):
        if counts[name] * _FEWEST_ROWS_EACH <= len(sample):
            yield Entity((name,), group_numbers(table.frame[name]))


def _series_of(table: Table, rows: np.ndarray, clock: Clock, entity: Entity) -> Series | None:
    """Put a sample of whole entities on a grid, whose step is their usual time from row to row."""
    rows = rows[entity.units[rows] % (len(rows) // _MOST_ROWS + 1) == 0]
    rows = rows[np.lexsort([clock.times[rows], entity.units[rows]])][:_MOST_ROWS]
    units = entity.units[rows]
    times = clock.times[rows]
    intervals = np.diff(times)[np.diff(units) == 0]
    repeats_enough = len(intervals) >= (1 - 1 / _FEWEST_ROWS_EACH) * len(rows) > 0
    if not repeats_enough or np.mean(intervals > 0) < _NEARLY_ALL:
        return None
    steps = times // int(np.median(intervals))
    is_new = np.append(True, (np.diff(units) != 0) | (np.diff(steps) != 0))
    return Series(rows[is_new], units[is_new], steps[is_new], table.labels[rows[is_new]])
