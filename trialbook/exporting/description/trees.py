"""Trees of any library in one form."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class LevelSplit:
    """A split of a category's codes. A gap has a side of its own, as it does for a number."""

    feature: int
    codes: frozenset[int]
    codes_go_left: bool
    gap_goes_left: bool


@dataclass(eq=False)
class Trees:
    """The nodes of some trees, end to end. A row goes left if its value is at most the threshold.

    A leaf has a negative feature, and adds its value to the output that its tree is for.
    """

    roots: np.ndarray
    outputs: np.ndarray  # (trees,)
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # (nodes, 2)
    gap_goes_left: np.ndarray
    value: np.ndarray
    level_splits: dict[int, LevelSplit] = field(default_factory=dict)  # by node

    @classmethod
    def constant(cls, output: int, value: float) -> Trees:
        zero = np.zeros(1, int)
        return cls(
            zero, zero + output, zero - 1, zero * 1.0, np.zeros((1, 2), int), zero, zero + value
        )

    @classmethod
    def joined(cls, parts: Sequence[Trees]) -> Trees:
        starts = np.cumsum([0, *(len(part.feature) for part in parts[:-1])])
        placed = list(zip(parts, starts.tolist(), strict=True))
        return cls(
            np.concatenate([part.roots + start for part, start in placed]),
            np.concatenate([part.outputs for part in parts]),
            np.concatenate([part.feature for part in parts]),
            np.concatenate([part.threshold for part in parts]),
            np.concatenate([part.children + start for part, start in placed]),
            np.concatenate([part.gap_goes_left for part in parts]),
            np.concatenate([part.value for part in parts]),
            {
                start + node: split
                for part, start in placed
                for node, split in part.level_splits.items()
            },
        )

    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Give the feature and threshold of each split of a number."""
        is_number = (self.feature >= 0) & np.isfinite(self.threshold)
        is_number[list(self.level_splits)] = False
        return self.feature[is_number], self.threshold[is_number]
