"""The rows of a query → Grid. The query cannot write, and no message holds a password."""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import sqlalchemy
import sqlparse
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from trialbook.errors import InputError, one_line
from trialbook.io import limits
from trialbook.io.cells import listed
from trialbook.io.grid import Expectation, Grid
from trialbook.io.records import from_frame
from trialbook.io.urls import database_name, public_url, split_password

_PIECE_CELLS = 200_000  # about limits.PIECE_BYTES, as Python's objects
_CONNECT_SECONDS = 20
_FIRST_WORDS = ("select", "with", "values", "table")


def read_database(url: str, query: str | None, expected: Expectation) -> Iterator[Grid]:
    """Read the query's rows, or without one those of the database's only table."""
    name = database_name(url)
    with _reported(url, name):
        parsed = _parsed(url)
        if parsed.get_backend_name() == "sqlite":
            file = Path(os.path.expanduser((parsed.database or "").removeprefix("file:")))
            yield from read_sqlite(file, name, query, expected)
        else:
            yield from _read(_engine(parsed), name, query, expected)


def read_sqlite(file: Path, name: str, query: str | None, expected: Expectation) -> Iterator[Grid]:
    if not file.is_file():
        raise InputError(
            f"There is no database {file} (looked from {Path.cwd()}). Write sqlite:///relative.db "
            "or sqlite:////absolute/path.db."
        )
    engine = sqlalchemy.create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True),
        poolclass=sqlalchemy.NullPool,
    )
    with _reported("", name):
        yield from _read(engine, name, query, expected)


def _parsed(url: str) -> sqlalchemy.URL:
    address, password = split_password(url)
    parsed = sqlalchemy.make_url(re.sub(r"^postgres\b", "postgresql", address))
    return parsed.set(password=password)


def _engine(url: sqlalchemy.URL) -> sqlalchemy.Engine:
    if url.get_backend_name() == "postgresql" and url.get_driver_name().startswith("psycopg"):
        url = url.set(query={"connect_timeout": str(_CONNECT_SECONDS), **url.query})
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)


@contextmanager
def _reported(url: str, name: str) -> Iterator[None]:
    """Turn the libraries' errors into one line with a remedy, and without the URL's secrets."""
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        package = "'trialbook[postgres]'" if url.startswith("postgres") else error.name
        raise InputError(f"Reading {name} needs a driver. Run `pip install {package}`.") from None
    except NoSuchModuleError:
        raise InputError(
            f"SQLAlchemy knows no database {url.partition(':')[0]!r}. Give sqlite:// or "
            "postgresql://, or install that database's dialect."
        ) from None
    except (ArgumentError, ValueError):
        raise InputError(
            f"{public_url(url)} is no database's URL. Write it as postgresql://user@host:port/name."
        ) from None
    except SQLAlchemyError as error:
        reason = one_line(getattr(error, "orig", None) or error)[:300].rstrip(".")
        if getattr(error, "statement", None):
            raise InputError(f"The query fails in {name}: {reason}. Correct --query.") from None
        raise InputError(
            f"{public_url(url) or name} cannot be read: {reason}. Check the address, and the "
            "password, which PostgreSQL also takes from PGPASSWORD or ~/.pgpass."
        ) from None


def _read(
    engine: sqlalchemy.Engine, name: str, query: str | None, expected: Expectation
) -> Iterator[Grid]:
    with engine.connect() as connection:  # leaving it rolls back
        statement = _one_statement(query) if query else _only_table(connection, name)
        _forbid_writing(connection)
        streaming = connection.execution_options(stream_results=True, no_parameters=True)
        with closing(streaming.exec_driver_sql(statement)) as result:
            if not result.returns_rows:
                raise InputError("--query gives no rows. Give a SELECT.")
            pieces = _pieces(result)
            if not expected.in_pieces:
                pieces = _joined(pieces, name)
            done = 0
            for frame in pieces:
                grid = _grid(frame, name, expected)
                grid.row_numbers += done
                done += len(frame)
                yield grid


def _one_statement(query: str) -> str:
    """A second statement could end the transaction that is read-only, so it is refused."""
    statements = [sqlparse.format(text, strip_comments=True) for text in sqlparse.split(query)]
    statements = [text for text in statements if text.strip("; \n")]
    if len(statements) != 1:
        raise InputError(f"--query has {len(statements)} statements. Give one SELECT.")
    first_word = re.split(r"\W", statements[0].lstrip("( \n\t"))[0]
    if first_word.lower() not in _FIRST_WORDS:
        raise InputError(f"--query may only read, and starts with {first_word!r}. Give a SELECT.")
    return statements[0].strip().removesuffix(";")


def _only_table(connection: sqlalchemy.Connection, name: str) -> str:
    inspector = sqlalchemy.inspect(connection)
    tables = [*inspector.get_table_names(), *inspector.get_view_names()]
    connection.rollback()
    quoted = [connection.dialect.identifier_preparer.quote(table) for table in tables]
    if len(tables) != 1:
        example = quoted[0] if tables else "schema.table"
        raise InputError(
            f"{name} has {len(tables)} tables ({listed(tables, 10) or 'in its default schema'}). "
            f"Name the rows with --query, such as 'SELECT * FROM {example}'."
        )
    return f"SELECT * FROM {quoted[0]}"


def _forbid_writing(connection: sqlalchemy.Connection) -> None:
    """SQLite's file is opened read-only. A database that has no such mode gets the rollback."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    elif connection.dialect.name in ("mysql", "mariadb"):
        connection.exec_driver_sql("START TRANSACTION READ ONLY")


def _pieces(result: sqlalchemy.CursorResult[Any]) -> Iterator[pd.DataFrame]:
    names = list(result.keys())
    for rows in result.partitions(max(_PIECE_CELLS // len(names), 1)):
        columns = [_typed(values) for values in zip(*rows, strict=True)]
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
    """Give a column in the type that its driver gave. Whole numbers with gaps stay whole."""
    cells = pd.Series(values, dtype=object)
    found = pd.api.types.infer_dtype(cells)
    if found in ("decimal", "mixed"):
        cells = pd.Series([_plain(value) for value in values], dtype=object)
    elif found == "integer" and cells.dropna().abs().max() < 2**63:
        return cells.astype("Int64")
    return cells.infer_objects()


def _plain(value: Any) -> Any:
    """Give a value in a type that files have too. A long NUMERIC keeps its digits."""
    if isinstance(value, Decimal):
        is_long = value.is_finite() and abs(value) >= 10**15 and value == int(value)
        return int(value) if is_long else float(value)
    if isinstance(value, memoryview):
        return bytes(value)
    return str(value) if isinstance(value, UUID) else value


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
