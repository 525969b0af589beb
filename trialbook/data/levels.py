"""A category column's levels, and how new values are matched to them."""

from functools import cached_property

import numpy as np

from trialbook.data.rows import Categories
from trialbook.io.cells import loosely

NO_VALUE = -1
UNSEEN = -2
MISSING_LEVEL = "(missing)"  # as it is shown

# A served CSV request passes through pandas, which turns these words into gaps.
BLANKED = frozenset({"None", "-NaN", "-nan"})


def find_levels(values: Categories) -> list[str]:
    """The values that occur, commonest first."""
    counts = np.bincount(values.codes[values.codes >= 0])
    names = values.names
    return [
        name for _, name in sorted((-counts[code], names[code]) for code in np.flatnonzero(counts))
    ]


class Levels:
    def __init__(self, levels: list[str], had_gaps: bool) -> None:
        self._levels = levels
        self._exact = dict.fromkeys(BLANKED, NO_VALUE) | {
            level: at for at, level in enumerate(levels)
        }
        # Where training had the word `None` and no gap, a gap can only be that word.
        self._gap = NO_VALUE if had_gaps else self._exact["None"]

    @cached_property
    def _loose(self) -> dict[str, int]:
        found: dict[str, int] = {}
        for position, key in enumerate(map(loosely, self._levels)):
            found[key] = UNSEEN if key in found else position
        return found

    def match(self, values: Categories) -> np.ndarray:
        """Each value's position among the levels, or NO_VALUE, or UNSEEN."""
        names = values.names
        positions = np.full(len(names) + 1, self._gap)
        present = np.flatnonzero(np.bincount(values.codes.astype(np.intp) + 1)[1:]).tolist()
        positions[present] = [self._position(names[code]) for code in present]
        return positions[values.codes]

    def _position(self, name: str) -> int:
        return self._exact[name] if name in self._exact else self._loose.get(loosely(name), UNSEEN)
