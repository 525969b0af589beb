"""The rows of a query → Grid. The database is sent the query as it was written."""

import datetime
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import sqlalchemy
from sqlalchemy.exc import SQLAlchemyError

from trialbook.errors import InputError
from trialbook.io import limits
from trialbook.io.cells import listed
from trialbook.io.files import absolute
from trialbook.io.grid import Expectation, Grid
from trialbook.io.read_only import check_reads_only, connect, reason_of
from trialbook.io.records import from_frame
from trialbook.io.urls import database_name, is_database_url, parse_url

_PIECE_CELLS = 200_000  # about limits.PIECE_BYTES, as Python's objects
_LONG = 10**15  # from here on, a float may not give back a whole number's digits
_DUCKDB_INFINITIES = (
    *(datetime.date.min, datetime.date.max),
    *(datetime.datetime.min, datetime.datetime.max),
)


def read_database(url: str, query: str | None, expected: Expectation) -> Iterator[Grid]:
    """Read the query's rows, or without one those of the database's only table."""
    return _read(parse_url(url), database_name(url), query, expected)


def read_sqlite(file: Path, name: str, query: str | None, expected: Expectation) -> Iterator[Grid]:
    return _read(sqlalchemy.URL.create("sqlite", database=str(file)), name, query, expected)


def table_names(source: Any) -> list[str]:
    """List the tables and views of a database's URL, or of a SQLite file."""
    with connect(_url_of(source), database_name(str(_url_of(source)))) as connection:
        return _table_names(connection)


def query_of_table(source: Any, table: str) -> str:
    """A table that the default schema lacks is written `schema.table`."""
    with connect(_url_of(source), database_name(str(_url_of(source)))) as connection:
        parts = [table] if table in _table_names(connection) else table.split(".")
        quote = connection.dialect.identifier_preparer.quote
        return f"SELECT * FROM {'.'.join(map(quote, parts))}"


def _url_of(source: Any) -> sqlalchemy.URL:
    if is_database_url(source):
        return parse_url(str(source))
    return sqlalchemy.URL.create("sqlite", database=str(absolute(source)))


def _table_names(connection: sqlalchemy.Connection) -> list[str]:
    inspector = sqlalchemy.inspect(connection)
    return [*inspector.get_table_names(), *inspector.get_view_names()]


def _read(
    url: sqlalchemy.URL, name: str, query: str | None, expected: Expectation
) -> Iterator[Grid]:
    with connect(url, name) as connection:  # leaving it rolls back
        pieces = _rows(connection, name, query)
        with closing(pieces):
            done = 0
            in_pieces = expected.in_pieces or expected.of_any_size
            for frame in pieces if in_pieces else _joined(pieces, name):
                grid = _grid(frame, name, expected)
                grid.row_numbers += done
                done += len(frame)
                yield grid


def _rows(
    connection: sqlalchemy.Connection, name: str, query: str | None
) -> Generator[pd.DataFrame]:
    try:
        statement = query or _only_table(connection, name)
        check_reads_only(statement, connection)
        options = {"stream_results": True, "no_parameters": True}
        with closing(connection.exec_driver_sql(statement, execution_options=options)) as result:
            if not result.returns_rows:
                raise InputError("--query gives no rows. Give a SELECT.")
            yield from _pieces(result)
    except SQLAlchemyError as error:
        reason = reason_of(error)
        if connection.invalidated:
            raise InputError(f"The connection to {name} was lost: {reason}. Try again.") from None
        raise InputError(
            f"The query fails in {name}: {reason}. Correct --query, which is one SELECT."
        ) from None


def _only_table(connection: sqlalchemy.Connection, name: str) -> str:
    tables = _table_names(connection)
    quoted = [connection.dialect.identifier_preparer.quote(table) for table in tables]
    if len(tables) != 1:
        example = quoted[0] if tables else "schema.table"
        raise InputError(
            f"{name} has {len(tables)} tables ({listed(tables, 10) or 'in its default schema'}). "
            f"Name the rows with --query, such as 'SELECT * FROM {example}'."
        )
    return f"SELECT * FROM {quoted[0]}"


def _pieces(result: sqlalchemy.CursorResult[Any]) -> Iterator[pd.DataFrame]:
    names = list(result.keys())
    for rows in result.partitions(max(_PIECE_CELLS // len(names), 1)):
        columns = [_typed(values) for values in zip(*rows, strict=True)]
        if result.dialect.name == "duckdb":
            columns = [_without_infinite_dates(cells) for cells in columns]
        yield pd.concat(columns, axis=1).set_axis(names, axis=1)


def _joined(pieces: Iterator[pd.DataFrame], name: str) -> Iterator[pd.DataFrame]:
    frames = []
    for frame in pieces:
        frames.append(frame)
        limits.check_shape(name, sum(map(len, frames)), frame.shape[1])
    if frames:
        whole = pd.concat(frames, ignore_index=True)
        for at, dtype in enumerate(whole.dtypes):
            if dtype == np.dtype(object):  # a piece of nothing but NULL had no type
                whole.isetitem(at, _typed(whole.iloc[:, at].tolist()))
        yield whole


def _typed(values: Sequence[Any]) -> pd.Series:
    """Give a column in the type that its driver gave. Whole numbers keep all their digits."""
    cells = pd.Series(values, dtype=object)
    found = pd.api.types.infer_dtype(cells)
    if found == "decimal":
        cells = pd.Series(_of_decimals(values), dtype=object)
    elif found == "mixed":
        cells = pd.Series([_plain(value) for value in values], dtype=object)
    if pd.api.types.infer_dtype(cells) != "integer":
        return cells.infer_objects()
    if cells.dropna().abs().max() < 2**63:
        return cells.astype("Int64")
    return cells


def _of_decimals(values: Sequence[Decimal | None]) -> list[int | float | None]:
    """A NUMERIC column holds ints if it has no decimal places, or is whole and too long."""
    numbers = [None if value is None or value.is_nan() else value for value in values]
    known = [number for number in numbers if number is not None]
    is_whole = all(number.is_finite() and number == int(number) for number in known)
    has_places = any("." in str(number) for number in known)
    is_long = any(abs(number) >= _LONG for number in known)
    convert = int if is_whole and (is_long or not has_places) else float
    return [None if number is None else convert(number) for number in numbers]


def _plain(value: Any) -> Any:
    """Give a value in a type that files have too."""
    if isinstance(value, Decimal):
        return _of_decimals([value])[0]
    if isinstance(value, memoryview):
        return bytes(value)
    return str(value) if isinstance(value, UUID) else value


def _without_infinite_dates(cells: pd.Series) -> pd.Series:
    """DuckDB gives Python's first and last date for them."""
    if pd.api.types.infer_dtype(cells) not in ("date", "datetime", "datetime64"):
        return cells
    return _typed([None if cell in _DUCKDB_INFINITIES else cell for cell in cells])


def _grid(frame: pd.DataFrame, name: str, expected: Expectation) -> Grid:
    grid = from_frame(frame, name, expected)
    grid.notes = [f"Read from the database {name}."]
    is_text = [isinstance(cells.dtype, pd.StringDtype) for cells in grid.cells]
    if all(is_text):  # as after importing a CSV file, so the types say nothing
        grid.typed = False
        return grid
    for column, cells, text in zip(grid.names, grid.cells, is_text, strict=True):
        if text and cells.dropna().str.fullmatch(r"\d+").all():  # a postcode, or a branch's number
            grid.categories.add(column)
    return grid
