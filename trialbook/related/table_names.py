"""What a table's name says about its rows."""

import re

from trialbook.data.evidence.names import words_in
from trialbook.io.named_months import names_a_month

_NUMBERED = re.compile(r"(?i)(?<![a-z])(q|h|w|v|fy|year|quarter|month|week|part|page)[ _-]?\d+")
_OF_A_PART = {"ytd", "copy", "old", "archive", "new", "latest", "current", "final"}
_AGREEMENTS = ("contract", "subscription", "membership", "polic", "lease", "licen", "plan")


def name_of_whole(name: str) -> str:
    """Leave out of a name what says which part it is: `Orders 2025 Q3` is of `orders`."""
    words = words_in(_NUMBERED.sub(" ", name))
    return "_".join(word for word in words if word not in _OF_A_PART and not names_a_month(word))


def is_named_after(word: str, table: str) -> bool:
    """As `returned` is after `order_returns_2024`, and `dispute` after `disputed_payments`."""
    *others, noun = name_of_whole(table).split("_")
    stems = [noun.removesuffix("s")]
    stems += [other.removesuffix("ed") for other in others if other.endswith("ed")]
    for stem in stems:
        shorter, longer = sorted([word, stem], key=len)
        if len(shorter) > 2 and longer.startswith(shorter):
            return True
    return False


def names_agreements(table: str) -> bool:
    """Their rows are known from their start, where those of a period's use are only at its end."""
    return name_of_whole(table).rpartition("_")[2].startswith(_AGREEMENTS)
