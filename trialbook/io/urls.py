"""A database's URL: its parts, and the form of it that is stored. Imports nothing heavy."""

import os
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from trialbook.errors import InputError
from trialbook.logins import STARS, split_login, without_secrets

if TYPE_CHECKING:
    from sqlalchemy import URL

# Any scheme may be that of an installed dialect, but for those that name a file on the network.
_DATABASE = re.compile(
    r"(?!(?:https?|s?ftp|file|s3a?|gs|gcs|abfss?|wasbs?|hdfs|dbfs)://)[a-z][\w+]+://", re.IGNORECASE
)
_SAFE_IN_A_PASSWORD = "%!$&'()*+,;=:"  # by RFC 3986; a % begins an escape that is already there
_IN_A_FILE = ("sqlite", "duckdb")
_NO_FILE = (":memory:", "md:", "motherduck:")  # how DuckDB's other databases begin


def is_database_url(source: Any) -> bool:
    return isinstance(source, str) and bool(_DATABASE.match(source)) and not os.path.exists(source)


def escaped_url(url: str) -> str:
    """Escape the password, and any @ in the query, so that every library finds the same host."""
    scheme, slashes, after_scheme = url.partition("://")
    login, address = split_login(after_scheme)
    place, question_mark, query = address.partition("?")
    address = place + question_mark + query.replace("@", "%40")
    if not login:
        return scheme + slashes + address
    user, colon, password = login.partition(":")
    return f"{scheme}://{user}{colon}{quote(password, safe=_SAFE_IN_A_PASSWORD)}@{address}"


def parse_url(url: str) -> "URL":
    """Give a database's URL in its parts. The refusal does not repeat what may hold a password."""
    import sqlalchemy

    try:
        parsed = sqlalchemy.make_url(escaped_url(url))
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(
            "The database's address is not a URL like postgresql://user@host:5432/name. Check "
            "its host, and that its port is a number."
        ) from None
    return parsed.set(drivername=re.sub(r"^postgres\b", "postgresql", parsed.drivername.lower()))


def database_file(url: "URL") -> str | None:
    """Give the absolute path of a database that is a file on this machine."""
    if url.get_backend_name() not in _IN_A_FILE:
        return None
    if not url.database or url.database.startswith(_NO_FILE):
        return None
    return os.path.abspath(os.path.expanduser(url.database.removeprefix("file:")))


def public_url(url: str) -> str:
    """Give the URL as a run records it: it has no secret, and works from any folder."""
    parsed = parse_url(without_secrets(url))
    hidden = [name for name, values in parsed.normalized_query.items() if STARS in values]
    parsed = parsed.difference_update_query(hidden)
    file = database_file(parsed)
    if file:
        path = re.sub(r"[%?]", lambda mark: quote(mark[0]), file)
        return f"{parsed.drivername}:///{path}{_query_of(str(parsed))}"
    return str(parsed).replace(f":{STARS}@", "@", 1)


def _query_of(url: str) -> str:
    return "".join(url.partition("?")[1:])


def database_name(url: str) -> str:
    """Give the name of the database or of its file, or else its host."""
    parsed = parse_url(url)
    return os.path.basename((parsed.database or "").rstrip("/")) or parsed.host or "the database"
