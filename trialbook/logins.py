"""Where the secrets are in a URL, and the one function that hides them.

Every message passes through here, also a served model's, so this needs only the standard library.
"""

import re

STARS = "***"

# What precedes a URL's user. A mistyped URL may have one slash or none.
_SCHEME = r"(?:://|\b(?:postgres(?:ql)?|mysql|mssql|https?)(?:\+\w+)?(?::/*|/+))"
_HOST = r"(?:[\w.%\\-]*|\[[\w:.%]+\])(?::\d{1,5})?"
_HOSTS = rf"{_HOST}(?:,{_HOST})*"
_QUERY_START = re.compile(r"\?(?=(?:[^?@]*&)?[A-Za-z_][\w.+%-]{2,}=)")
# After a login, the host may be mistyped. With none, only a port tells host:1/a from user:pass/a.
_ENDS_IN_A_NAME = re.compile(rf"(?:^{_HOSTS}|@[^/?@]*)/[^?@]*\Z")
_ENDS_IN_A_HOST = re.compile(rf"(?:^|@){_HOSTS}\Z")
_RUNS_INTO_AN_ADDRESS = re.compile(rf"[^/&]*@{_HOSTS}/")

# A URL that is the whole text, or the value in a word like `data=URL`, may hold spaces.
_WHOLE_URL = re.compile(
    rf"((?:[^\s:=]*=)*[\w+]*?{_SCHEME})("
    r".*@[^\s@]*"  # it ends in its address,
    r"|(?:.*@)?[^\s?@]*\?.*"  # or has a query,
    r"|[^\s/@:]*:(?!\d+[\s/])[^\s@]*\s.*@.*"  # or its first space is in a password
    r")",
    re.IGNORECASE | re.DOTALL,
)
_URL_IN_TEXT = re.compile(rf"((?:https?)?{_SCHEME})(\S+)", re.IGNORECASE)

_SECRET_NAME = (
    r"(?=[\w.+%-]*?(?:pass|pwd|secret|token|key|credential|jwt|odbc_connect"
    r"|(?:auth|authorization|sig|signature)=))"
    r"[\w.+%-]+(?<!file)(?<!path)(?<!sslkey)="  # the name of a file that holds one is no secret
)
# Only the next parameter ends a value, which may have an & of its own.
_SECRET_PARAMETER = rf"([?&;]{_SECRET_NAME})(?:(?!&[\w.+%-]+=){{character}})+"
# As in libpq's `host=db password=…`, or ODBC's `UID=me;PWD=…`.
_SECRET_SETTING = re.compile(
    r"((?:passw(?:or)?d|pwd|token|secret|(?:api|access|private)[_-]?key)=)"
    r"(?!(?:number|category|date|text)\b)"  # a column of such a name, in --kind
    r"(?:'[^']*'|[^&\s]+)",
    re.IGNORECASE,
)


def without_secrets(text: str) -> str:
    """Give a URL, a word of a command or a message, with stars for its passwords and keys."""
    whole = _WHOLE_URL.fullmatch(text)
    if whole:
        return _without_parameters(_without_password(whole), ".")
    text = _URL_IN_TEXT.sub(_without_password, text)
    return _SECRET_SETTING.sub(rf"\g<1>{STARS}", _without_parameters(text, r"\S"))


def split_login(after_scheme: str) -> tuple[str, str]:
    """Part `user:password@host/name?query` at the @ that ends its login, which may be empty.

    A password may hold any character unescaped, and so may the query. So the login ends at the
    last @ before the query, and the query is the first `?name=` that follows an address.
    """
    login, at_sign, _ = _before_query(after_scheme).rpartition("@")
    if "/" in login.partition(":")[0]:  # the @ is in a path
        return "", after_scheme
    return login, after_scheme.removeprefix(login + at_sign)


def _before_query(after_scheme: str) -> str:
    for mark in _QUERY_START.finditer(after_scheme):
        before, after = after_scheme[: mark.start()], after_scheme[mark.end() :]
        if _ENDS_IN_A_NAME.search(before):
            return before
        if _ENDS_IN_A_HOST.search(before) and not _RUNS_INTO_AN_ADDRESS.match(after):
            return before
    return after_scheme


def _without_password(url: re.Match[str]) -> str:
    scheme, after_scheme = url.groups()
    login, address = split_login(after_scheme)
    user, colon, _ = login.partition(":")
    if colon:
        return f"{scheme}{user}:{STARS}@{address}"
    if user and "http" in scheme.lower():  # a web address has a token for its whole login
        return f"{scheme}{STARS}@{address}"
    return url[0]


def _without_parameters(text: str, character: str) -> str:
    pattern = _SECRET_PARAMETER.format(character=character)
    return re.sub(pattern, rf"\g<1>{STARS}", text, flags=re.IGNORECASE | re.DOTALL)
