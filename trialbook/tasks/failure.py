"""A way in which a model can fail on a row, for the search of weak segments."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Failure:
    """It reads as "it <verb> 3 of 10 <rows>"."""

    verb: str
    rows: str
    could: np.ndarray  # (test rows,) whether a row could fail so
    did: np.ndarray  # (test rows,) whether it did
    chance: np.ndarray  # (test rows,) that it would, by the model's own answer for the row
