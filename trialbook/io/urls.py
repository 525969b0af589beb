"""A database's URL, and the form of it that may be shown and stored. Imports nothing heavy."""

import os
import re
from typing import Any
from urllib.parse import unquote

# Any scheme may be that of an installed dialect, but for those that name a file on the network.
_DATABASE = re.compile(
    r"(?!(?:https?|s?ftp|file|s3a?|gs|gcs|abfss?|wasbs?|hdfs|dbfs)://)[a-z][\w+]+://", re.IGNORECASE
)
# The password runs to the last @, so that one with an unescaped @ or / is taken out whole.
_LOGIN = re.compile(r"(?P<user>[\w+]+://[^:/]*):(?!\d+[/?].*[?&]?\w+=)(?P<password>.*)@", re.DOTALL)
_SECRET_KEY = re.compile(
    r"pass(?!file)|pwd|secret|token|key$|odbc_connect|credential", re.IGNORECASE
)


def is_database_url(source: Any) -> bool:
    return isinstance(source, str) and bool(_DATABASE.match(source)) and not os.path.exists(source)


def split_password(url: str) -> tuple[str, str | None]:
    """Give the URL without the password that follows its user, and that password."""
    login = _LOGIN.match(url)
    if not login:
        return url, None
    return f"{login['user']}@{url[login.end() :]}", unquote(login["password"])


def masked(word: str) -> str:
    """Put stars for the password in one word of a command, even if it holds a space."""
    return _LOGIN.sub(r"\g<user>:***@", word)


def public_url(url: str) -> str:
    """Give the URL with no secret in it, and with an absolute path if it names a SQLite file."""
    address, _, parameters = split_password(url)[0].partition("?")
    sqlite = re.fullmatch(r"(sqlite[\w+]*:///)(?!file:)(.+)", address)
    if sqlite:
        address = sqlite[1] + os.path.abspath(os.path.expanduser(sqlite[2]))
    kept = [pair for pair in parameters.split("&") if _is_public(pair)]
    return f"{address}?{'&'.join(kept)}" if kept else address


def _is_public(parameter: str) -> bool:
    key, equals, _ = parameter.partition("=")
    return bool(equals) and not _SECRET_KEY.search(key)


def database_name(url: str) -> str:
    """Give the last part of the URL, which names the database or its file."""
    address = public_url(url).partition("?")[0]
    return address.rstrip("/").rpartition("/")[2].rpartition("@")[2] or "the database"
