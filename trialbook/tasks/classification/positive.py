"""Which of two classes is the one that costs, thresholds and rankings are about."""

import re

import numpy as np

from trialbook.data.table import Table
from trialbook.errors import InputError, choices_for
from trialbook.io.cells import loosely

# As `loosely` spells them: true is 1 there, and false is 0.
_YES = {"yes", "y", "t", "1", "+", "positive", "pos", "ja", "oui", "si", "sí", "sì", "sim", "wahr"}
_YES |= {"vrai", "verdadero", "vero", "tak", "да", "是", "はい"}
_NO = {"no", "n", "f", "0", "-1", "-", "negative", "neg", "nein", "nee", "nej", "non", "não"}
_NO |= {"falsch", "faux", "falso", "nie", "нет", "否", "いいえ"}
_NEGATION = re.compile(r"(?i)(?:not|non|no)[\s_-]*(.+)")


def choose_positive(table: Table, label: str | None) -> int | None:
    """Give the position of the class that --positive names, or else of the default."""
    if label is not None:
        return _named_class(table, label)
    if len(table.classes) != 2:
        return None
    first, second = table.classes
    if affirms(first, second):
        return 0
    if affirms(second, first):
        return 1
    counts = np.bincount(table.labels, minlength=2)
    return 0 if counts[0] < counts[1] else 1


def affirms(label: str, other: str) -> bool:
    """Tell whether the pair is a yes and a no, such as 1 and 0, or `fraud` and `not fraud`."""
    label = _unquoted(label)
    other = _unquoted(other)
    negated = _NEGATION.fullmatch(other)
    if negated and loosely(negated[1]) == loosely(label):
        return True
    if label.casefold() in ("yes", "true"):
        return True
    return says_yes(label) and says_no(other)


def says_yes(label: str) -> bool:
    return loosely(_unquoted(label)) in map(loosely, _YES)


def says_no(label: str) -> bool:
    return loosely(_unquoted(label)) in map(loosely, _NO)


def _unquoted(label: str) -> str:
    return label.strip("'\"")


def _named_class(table: Table, label: str) -> int:
    classes = table.classes
    if len(classes) != 2:
        raise InputError(
            f"--positive is for two classes, and {table.target!r} has {len(classes)}. Leave it out."
        )
    if label.strip() in classes:
        return classes.index(label.strip())
    matches = [k for k in (0, 1) if _unquoted(classes[k]).casefold() == label.casefold()]
    if len(matches) != 1:
        raise InputError(f"--positive {label!r} is not a class. {choices_for(label, classes)}")
    return matches[0]
