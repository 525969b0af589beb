"""A category column's levels, and how new values are matched to them."""

import numpy as np
import pandas as pd

MISSING, UNSEEN = -1, -2

# A served CSV request passes through pandas, which blanks these words. They count as missing
# everywhere, so that a row gets the same answer however it reaches the model.
_BLANKED = frozenset(
    {"None", "NULL", "null", "NA", "N/A", "n/a", "NaN", "nan", "-NaN", "-nan", "<NA>", "#NA"}
)


def find_levels(values: pd.Series) -> list[str]:
    """The values that occur, commonest first."""
    codes, names = values.cat.codes.to_numpy(), values.cat.categories.tolist()
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    found = sorted((-counts[code], names[code]) for code in np.flatnonzero(counts))
    return [name for _, name in found if name not in _BLANKED]


def match_levels(values: pd.Series, levels: list[str]) -> np.ndarray:
    """Each value's position in `levels`, or MISSING, or UNSEEN."""
    exact = {level: position for position, level in enumerate(levels)}
    exact |= dict.fromkeys(_BLANKED, MISSING)
    names = values.cat.categories.tolist()
    if unmatched := [name for name in names if name not in exact]:
        loose = {_loosely(level): exact[level] for level in reversed(levels)}
        exact |= {name: loose.get(_loosely(name), UNSEEN) for name in unmatched}
    return np.array([*(exact[name] for name in names), MISSING])[values.cat.codes.to_numpy()]


def _loosely(name: str) -> str:
    """What is left of a value after JSON or a spreadsheet has retyped it: 007 is 7, TRUE true."""
    try:
        return repr(float(name)) if len(name) <= 15 else name.casefold()
    except ValueError:
        return name.casefold()
