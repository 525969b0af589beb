"""In which month a table's years begin. In a year from April, January follows December."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

_FISCAL = re.compile(r"\b(fy|gj|wj)(?![a-z])|fiscal|financial|geschäfts", re.IGNORECASE)


def is_fiscal(texts: Sequence[str]) -> bool:
    return any(map(_FISCAL.search, texts))


def first_month_of(years: np.ndarray, months: np.ndarray) -> int | None:
    """Give the month from which each year's rows are in order, or None if they are in none.

    A series that starts late also puts its months first. But such a year leaves a gap before the
    next, so a first month must not make the history longer than January does.
    """
    pairs = pd.DataFrame({"year": years, "month": months}).drop_duplicates()
    lengths = {}
    in_order = []
    for first in range(1, 13):
        places = (pairs["month"] - first) % 12
        lengths[first] = np.ptp(12 * pairs["year"] + places)
        moves = places.groupby(pairs["year"]).diff().dropna()
        if (moves > 0).all() or (moves < 0).all():
            in_order.append(first)
    if 1 in in_order:
        return 1
    shortest = min(in_order, key=lengths.__getitem__, default=None)
    return shortest if shortest and lengths[shortest] <= lengths[1] else None
