"""Tables in DuckDB. Each is read as any table is, and a large one comes in pieces."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from trialbook.data.conform import conform, locate
from trialbook.data.derived import SQL_TYPES, as_input
from trialbook.data.evidence.names import names_a_key, words_in
from trialbook.data.kinds import type_columns
from trialbook.data.loading import frame_of
from trialbook.data.moments import moments_of_parts
from trialbook.data.table import Column
from trialbook.data.units import are_years
from trialbook.errors import InputError, Notice
from trialbook.io.cells import counted, folded, listed
from trialbook.io.dialect import Dialect
from trialbook.io.grid import Expectation, Grid
from trialbook.related.overlaps import drop_copies
from trialbook.related.row_identity import Parts
from trialbook.related.sources import NamedSource
from trialbook.related.stack import Stack
from trialbook.sql.engine import Connection, quoted

_TYPING_CELLS = 3_000_000  # of a table that comes in pieces, which decide its columns' kinds
_WORDS_OF_DATES = {"date", "time", "timestamp", "datetime", "ts", "dt", "day", "at", "created"}


class Store:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.columns: dict[str, dict[str, Column]] = {}  # by table, and then by name
        self.warnings: list[Notice] = []
        self.dialects: dict[str, Dialect] = {}  # of the tables that are read as in training

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.connection.sql(query).fetchall()

    def frame(self, query: str) -> pd.DataFrame:
        return self.connection.sql(query).df()

    def keep(self, name: str, query: str) -> None:
        self.connection.execute(f"CREATE OR REPLACE TABLE {name} AS {query}")

    def put(self, name: str, frame: pd.DataFrame) -> None:
        self.connection.register("given", frame)
        self.keep(name, "FROM given")

    def count(self, table: str) -> int:
        return self.rows(f"SELECT count(*) FROM {quoted(table)}")[0][0]

    def load(self, source: NamedSource, time: str | None, entity: str | None = None) -> None:
        """Read a table afresh. A column that is named `time` holds dates if it can."""
        kinds = source.options.kind
        as_written = {folded(name).rpartition(".")[2] for name in kinds if kinds[name] != "number"}
        stack = Stack(source, Expectation(categories=as_written, of_any_size=True))
        first, others = _first_pieces(stack.grids())
        declared = _keys_as_text(first, entity) | {
            name: kind
            for name in first.names
            for given, kind in kinds.items()
            if folded(given) in (folded(name), folded(f"{source.name}.{name}"))
        }
        try:
            frame, columns = type_columns(first, replace(source.options, kind=declared), ())
        except InputError as error:
            raise InputError(f"{source.shown}: {error}") from None
        typed = []
        for column in columns:
            dates = None if column.name in declared else _spelled_dates(frame[column.name], time)
            if dates is not None:
                frame[column.name] = dates
                column = Column(column.name, "date", column.missing)
            typed.append(as_input(column, frame[column.name]))
        self.add(source.name, typed, frame)
        self._warn(source, first.warnings)
        self._append(source, others)
        self._join_parts(source, stack, time)

    def load_as(
        self,
        source: NamedSource,
        needed: Sequence[Column],
        trained: Mapping[str, Column],
        time: str | None,
    ) -> None:
        """Read the needed columns of a later table, as they were read in training."""
        self.add(source.name, needed)
        if isinstance(source.source, pd.DataFrame) and not len(source.source):
            return
        texts = {folded(name) for name, column in trained.items() if column.kind != "number"}
        stack = Stack(source, Expectation(names=list(trained), categories=texts, of_any_size=True))
        grids = stack.grids()
        if len(stack.parts) > 1:  # any column may tell two rows apart
            first = next(grids)
            given = locate(first.names, list(trained))
            columns = [one for one in trained.values() if one in needed or one.name in given]
            self.add(source.name, columns)
            grids = chain([first], grids)
        self._append(source, grids)
        self._join_parts(source, stack, time)

    def add(self, table: str, columns: Sequence[Column], frame: pd.DataFrame | None = None) -> None:
        """Make a table of these columns, with the rows of a typed frame."""
        self.columns[table] = {column.name: column for column in columns}
        typed = [f"{quoted(column.name)} {SQL_TYPES[column.kind]}" for column in columns]
        self.connection.execute(f"CREATE OR REPLACE TABLE {quoted(table)} ({', '.join(typed)})")
        if frame is not None:
            self._insert(table, frame)

    def _append(self, source: NamedSource, grids: Iterator[Grid]) -> None:
        columns = list(self.columns[source.name].values())
        dated = [column.name for column in columns if column.kind == "date"]
        for grid in grids:
            if source.name not in self.dialects:
                self.dialects[source.name] = Dialect.of(grid)
            for name, place in locate(grid.names, dated).items():
                dates = _spelled_dates(grid.cells[place].rename(name), name)
                if dates is not None:
                    grid.cells[place] = dates
            try:
                rows, warnings = conform(frame_of(grid), columns, row_numbers=grid.row_numbers)
            except InputError as error:
                raise InputError(f"{grid.part or source.shown}: {error}") from None
            self._insert(source.name, rows.to_frame())
            self._warn(source, [*grid.warnings, *warnings])

    def _join_parts(self, source: NamedSource, stack: Stack, time: str | None) -> None:
        if len(stack.parts) == 1:
            return
        columns = list(self.columns[source.name].values())
        parts = Parts(self.connection, source.name, columns, stack.sizes)
        names = [part.name for part in stack.parts]
        copies = drop_copies(parts, names, self._time_in(source.name, time))
        once = f", and the {counted(copies, 'row')} that two have count once" if copies else ""
        message = f"{listed(names)} are read as one table{once}. If they are not one, rename them."
        self._warn(source, [Notice("read_as_one", None, message)])

    def _time_in(self, table: str, given: str | None) -> str | None:
        """Find the column of --time. A related table's date of that name may be a mere copy."""
        is_main = table == next(iter(self.columns))
        for name, column in self.columns[table].items():
            if _is_named(name, given) and (is_main or column.kind == "number"):
                return name
        return None

    def _insert(self, table: str, frame: pd.DataFrame) -> None:
        cells = {f"c{at}": _plain(frame[name]) for at, name in enumerate(self.columns[table])}
        self.connection.register("given", pd.DataFrame(cells, copy=False))
        self.connection.execute(f"INSERT INTO {quoted(table)} FROM given")

    def _warn(self, source: NamedSource, warnings: Sequence[Notice]) -> None:
        named = [replace(one, message=f"{source.shown}: {one.message}") for one in warnings]
        self.warnings = list(dict.fromkeys([*self.warnings, *named]))


def _first_pieces(grids: Iterator[Grid]) -> tuple[Grid, Iterator[Grid]]:
    """Give as one those that decide the columns' kinds, which were saved alike; and the others."""
    pieces = [next(grids)]
    cells = len(pieces[0].row_numbers) * len(pieces[0].names)
    for grid in grids:
        if cells >= _TYPING_CELLS or _way_saved(grid) != _way_saved(pieces[0]):
            return _joined(pieces), chain([grid], grids)
        pieces.append(grid)
        cells += len(grid.row_numbers) * len(grid.names)
    return _joined(pieces), grids


def _way_saved(grid: Grid) -> tuple[bool, str | None]:
    return grid.typed, grid.separator


def _joined(pieces: list[Grid]) -> Grid:
    if len(pieces) == 1:
        return pieces[0]
    columns = zip(*(piece.cells for piece in pieces), strict=True)
    return replace(
        pieces[0],
        cells=[pd.concat(parts, ignore_index=True).infer_objects() for parts in columns],
        row_numbers=np.concatenate([piece.row_numbers for piece in pieces]),
        warnings=list(chain.from_iterable(piece.warnings for piece in pieces)),
    )


def _keys_as_text(grid: Grid, entity: str | None) -> dict[str, str]:
    """Keys that a source holds as text stay so, even if the first ones are all digits."""
    return {
        name: "category"
        for name, cells in zip(grid.names, grid.cells, strict=True)
        if grid.typed
        and (names_a_key(name) or folded(name) == folded(entity))
        and pd.api.types.infer_dtype(cells) in ("string", "categorical")
    }


def _is_named(column: object, given: str | None) -> bool:
    """A flag may give a column in another letter case, or with its table."""
    return given is not None and folded(column) == folded(given).rpartition(".")[2]


def _spelled_dates(cells: pd.Series, time: str | None) -> pd.Series | None:
    """Give the dates that numbers such as 20240131 stand for, if the name says that they do."""
    is_time = _is_named(cells.name, time)
    if cells.dtype.kind == "M" or not (is_time or _WORDS_OF_DATES & {*words_in(str(cells.name))}):
        return None
    if pd.to_numeric(cells.dropna().head(1).astype(object), errors="coerce").isna().all():
        return None
    numbers = pd.to_numeric(cells.astype(object), errors="coerce").astype(float)
    is_filled = cells.notna() & (cells.astype(object) != "")
    if numbers[is_filled].isna().any() or (are_years(numbers.to_numpy()) and not is_time):
        return None
    return moments_of_parts([numbers])


def _plain(cells: pd.Series) -> pd.Series:
    """DuckDB would make a type of its own for the values of each categorical."""
    return cells.astype("str") if isinstance(cells.dtype, pd.CategoricalDtype) else cells
