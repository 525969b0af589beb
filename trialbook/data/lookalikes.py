"""Labels or categories that look like one value typed in two ways."""

import re
import unicodedata
from collections.abc import Iterable

from trialbook.errors import Notice
from trialbook.io.cells import listed

_NOISE = re.compile(r"\x1b\[[\d;]*m|</?[a-z]+>|^[*_'\"]+|[*_'\".,;]+$|(?<=\d)\.0+$")
_JOINER = re.compile(r"(?<=[^\W\d])[\s_-]+|\s+")


def lookalike_warning(name: str, values: Iterable[str], noun: str) -> list[Notice]:
    """One warning for the column, or none."""
    groups: dict[str, list[str]] = {}
    for value in values:
        groups.setdefault(_key(value) or value, []).append(value)
    alike = [group for group in groups.values() if len(group) > 1]
    if not alike:
        return []
    more = f" (and {len(alike) - 1} more such sets)" if len(alike) > 1 else ""
    message = (
        f"In {name!r}, {listed(alike[0])} look like one value typed in different ways{more}. "
        f"They are kept as different {noun}; if they mean the same, spell them alike."
    )
    return [Notice("similar_values", name, message)]


def _key(value: str) -> str:
    text = _NOISE.sub("", unicodedata.normalize("NFKC", value).casefold())
    # A sign at the end is part of the value: blood group A- is not A.
    return _JOINER.sub("", text[:-1]) + text[-1:]
