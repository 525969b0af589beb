"""A connection to a database through which a query cannot write."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

from trialbook.errors import InputError, one_line
from trialbook.io.urls import database_file, public_url

_CONNECT_SECONDS = 20
_ABOUT_THE_LOGIN = re.compile(r"password|access denied|login failed", re.IGNORECASE)
_OUR_CURSOR = re.compile(r"(?<=LINE 1: ).*?CURSOR FOR ")  # that PostgreSQL quotes before the query

# These themselves refuse a second statement, which could end the transaction, and any write.
_SELF_GUARDING = ("sqlite", "postgresql")
_FIRST_WORDS = ("select", "with", "values", "table", "from", "pivot", "unpivot")
_COMMENT_OR_QUOTED = re.compile(
    r"""--[^\n]*|^\s*\#[^\n]*|/\*.*?\*/|'[^']*'|"[^"]*"|`[^`]*`|(\$\w*\$).*?\1""",
    re.DOTALL | re.MULTILINE,
)


@contextmanager
def connect(url: sqlalchemy.URL, name: str) -> Iterator[sqlalchemy.Connection]:
    """Open the database for reading. Where it has no such mode, all is rolled back at the end."""
    backend = url.get_backend_name()
    file = database_file(url)
    if file and not os.path.isfile(file):
        raise InputError(
            f"There is no database {file}. Write {backend}:///relative.db or "
            f"{backend}:////absolute/path.db."
        )
    with ExitStack() as stack:
        with _failing_clearly(url, name):
            connection = stack.enter_context(_engine(url, file).connect())
            if backend == "postgresql":
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
                _read_infinity_as_missing(connection.connection.driver_connection)
            elif backend in ("mysql", "mariadb"):
                connection.exec_driver_sql("START TRANSACTION READ ONLY")
            elif backend == "sqlite":
                connection.exec_driver_sql("SELECT 1 FROM sqlite_master").close()  # is it damaged?
        yield connection


def check_reads_only(query: str, connection: sqlalchemy.Connection) -> None:
    """Refuse all but one SELECT, for a database that is not known to do that itself."""
    if connection.dialect.name in _SELF_GUARDING:
        return
    bare = _COMMENT_OR_QUOTED.sub(" ", query)
    statements = [text for text in bare.split(";") if text.strip()]
    if len(statements) != 1:
        raise InputError(f"--query has {len(statements)} statements. Give one SELECT.")
    first_word = re.split(r"\W", statements[0].lstrip("( \r\n\t"))[0]
    if first_word.lower() not in _FIRST_WORDS:
        raise InputError(f"--query may only read, and starts with {first_word!r}. Give a SELECT.")


def reason_of(error: Exception) -> str:
    """Give the driver's own words, without the statement that SQLAlchemy adds."""
    reason = one_line(getattr(error, "orig", None) or error)
    return _OUR_CURSOR.sub("", reason)[:300].rstrip(". ^")


def _engine(url: sqlalchemy.URL, file: str | None) -> sqlalchemy.Engine:
    backend = url.get_backend_name()
    options: dict[str, Any] = {}
    if backend == "sqlite":
        url = sqlalchemy.URL.create("sqlite")
        options["creator"] = lambda: _open_sqlite(file)
    elif backend == "postgresql":
        # psycopg's cursors take one statement. psycopg2 would run all that it is given.
        query = {"connect_timeout": str(_CONNECT_SECONDS), **url.query}
        url = url.set(drivername="postgresql+psycopg", query=query)
    elif backend == "duckdb" and file:
        url = url.set(database=file)
        options["connect_args"] = {"read_only": True}
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, **options)


def _open_sqlite(file: str | None) -> sqlite3.Connection:
    if file is None:
        raise InputError("The URL names no file. Write sqlite:///relative.db.")
    connection = sqlite3.connect(f"{Path(file).as_uri()}?mode=ro", uri=True)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO make files
    return connection


def _read_infinity_as_missing(connection: Any) -> None:
    """Python has no date for PostgreSQL's `infinity`, so psycopg would raise an error."""
    from psycopg.adapt import Loader
    from psycopg.postgres import adapters
    from psycopg.pq import Format

    class FiniteLoader(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            usual: Any = adapters.get_loader(oid, Format.TEXT)
            self._usual = usual(oid, context)

        def load(self, data: Any) -> Any:
            if data in (b"infinity", b"-infinity"):
                return None
            return self._usual.load(data)

    for type_name in ("date", "timestamp", "timestamptz", "interval"):
        connection.adapters.register_loader(type_name, FiniteLoader)


@contextmanager
def _failing_clearly(url: sqlalchemy.URL, name: str) -> Iterator[None]:
    """Turn a failure to connect into one line, with the remedy for its cause."""
    backend = url.get_backend_name()
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        package = "'trialbook[postgres]'" if backend == "postgresql" else error.name
        raise InputError(f"Reading {name} needs a driver. Run `pip install {package}`.") from None
    except NoSuchModuleError:
        raise InputError(
            f"SQLAlchemy knows no database {url.drivername!r}. Give sqlite:// or "
            "postgresql://, or install that database's dialect."
        ) from None
    except (SQLAlchemyError, TypeError, ValueError) as error:  # a driver's refusal of a parameter
        reason = reason_of(error)
        if database_file(url):
            raise InputError(f"{name} cannot be read: {reason}. Check the file.") from None
        remedy = "Check the URL, and that the server is running"
        if _ABOUT_THE_LOGIN.search(reason):
            remedy = (
                "Check the user and the password, which PostgreSQL also takes from PGPASSWORD "
                "or ~/.pgpass"
            )
        shown = public_url(str(url))
        raise InputError(f"The database {shown} cannot be read: {reason}. {remedy}.") from None
