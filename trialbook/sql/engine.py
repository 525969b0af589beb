"""A DuckDB connection that can reach neither files nor the network, and names in its SQL."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

import duckdb

from trialbook.errors import InputError, one_line

Connection = duckdb.DuckDBPyConnection

_MEMORY = "1500MB"  # beyond this, its tables and joins move to a temporary folder


@contextmanager
def connect() -> Iterator[Connection]:
    """Rows come in as DataFrames only. The settings are locked, so no query can undo that."""
    with TemporaryDirectory(prefix="trialbook-") as overflow, duckdb.connect() as connection:
        with suppress(duckdb.InvalidInputException):  # in a notebook that cannot draw one anyway
            connection.execute("SET enable_progress_bar = false")
        connection.execute(
            f"""
            SET temp_directory = {literal(overflow)};
            SET memory_limit = {literal(_MEMORY)};
            SET TimeZone = 'UTC';
            SET python_enable_replacements = false;
            SET autoinstall_known_extensions = false;
            SET autoload_known_extensions = false;
            SET enable_external_access = false;
            SET lock_configuration = true;
            """
        )
        try:
            yield connection
        except duckdb.OutOfMemoryException as error:
            raise InputError(
                f"The tables need more memory or disk than there is: {reason_of(error)}. Point "
                "TMPDIR at a larger disk, or give fewer rows or columns."
            ) from None
        except (duckdb.ConversionException, duckdb.OutOfRangeException) as error:
            raise InputError(
                f"A value does not suit --derive or --outcome: {reason_of(error)}. Correct that "
                "cell, or the expression."
            ) from None
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None


def quoted(name: str) -> str:
    """Give a user's name for a table or a column as an identifier that no other name has.

    The colon keeps it apart from our own names. DuckDB ignores letter case, so capitals are marked.
    """
    marked = re.sub(r"[A-Z^]", r"^\g<0>", name).replace("\0", "^0")
    return '":' + marked.replace('"', '""') + '"'


def literal(text: str) -> str:
    parts = ["'" + part.replace("'", "''") + "'" for part in text.split("\0")]
    return f"({' || chr(0) || '.join(parts)})" if len(parts) > 1 else parts[0]


def reason_of(error: Exception) -> str:
    """Give DuckDB's first line, without our marks in the names. The others quote our query."""
    first_line = one_line(Exception(str(error).partition("\n")[0]))
    reason = first_line.partition(" Error: ")[2] or first_line
    reason = reason.replace('":', '"').replace("^", "").partition(" You might need")[0]
    return reason.replace("WHERE clause", "it")[:300].rstrip(".!")
