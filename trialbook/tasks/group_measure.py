"""What the groups of a protected column are compared by."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class GroupMeasure:
    """The mean of some values over a group's rows. Values of True and False make it a share."""

    name: str
    title: str
    values: np.ndarray  # (rows,)
    among: np.ndarray | None = None  # marks the rows that count, unless all do
    needs_labels: bool = True
    is_of_model: bool = True  # or of the labels alone, and given only to be set beside the others
    is_chance: bool = False  # it is a difference of probabilities

    @property
    def is_in_percent(self) -> bool:
        return self.is_chance or self.values.dtype == bool
