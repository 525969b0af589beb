"""Generated columns: the sums, differences, products and ratios of the leading numbers.

A tree splits on one column at a time, so it needs many splits for what one of these says at once.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from trialbook.data.rows import TypedRows
from trialbook.data.split import subsample
from trialbook.features.dates import Number
from trialbook.features.encoder import Encoder, Feature, Matrix, Supervision

LEADING_NUMBERS = 8
SIGNS = ("+", "−", "×", "÷")
LARGEST = 1e30  # a result is held within this, since trees take single precision

_FEWEST_VALUES = 3  # with two, a number is a category, which trees combine well enough
_RANKING_ROWS = 1000
_RANKING_TREES = 10


@dataclass(eq=False)
class ArithmeticEncoder(Encoder):
    """Its matrix has every pair's sum, then every pair's difference, and so on."""

    numbers: list[Number]

    def __post_init__(self) -> None:
        self.numbers = [Number(*saved) for saved in self.numbers]

    @classmethod
    def fit(
        cls, rows: TypedRows, numbers: list[Number], supervision: Supervision
    ) -> ArithmeticEncoder:
        sample = subsample(np.arange(len(rows)), _RANKING_ROWS)
        values = {number: number.values(rows)[sample] for number in numbers}
        varied = [number for number in numbers if len(np.unique(values[number])) >= _FEWEST_VALUES]
        if len(varied) <= LEADING_NUMBERS:
            return cls(varied)
        x = np.column_stack([values[number] for number in varied])
        importance = _importance(x, supervision.targets[sample])
        leading = np.argsort(-importance, kind="stable")[:LEADING_NUMBERS]
        return cls([varied[at] for at in sorted(leading)])

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.numbers)), 2))

    def transform(self, rows: TypedRows) -> Matrix:
        values = np.column_stack([number.values(rows) for number in self.numbers])
        firsts, seconds = np.transpose(self.pairs)
        a = values[:, firsts]
        b = values[:, seconds]
        with np.errstate(all="ignore"):
            results = [a + b, a - b, a * b, np.where(b == 0, np.nan, a / b)]
        return np.hstack([result.clip(-LARGEST, LARGEST).astype(np.float32) for result in results])

    @property
    def features(self) -> list[Feature]:
        plain = [number.feature for number in self.numbers]
        return [
            Feature(f"{plain[i].name} {sign} {plain[j].name}", plain[i].columns + plain[j].columns)
            for sign in SIGNS
            for i, j in self.pairs
        ]


def _importance(x: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Say how much a few random trees gain from each column. On ranks, no stray cell counts."""
    from scipy.stats import rankdata
    from sklearn.tree import ExtraTreeRegressor

    ranks = rankdata(np.nan_to_num(x), axis=0)
    rounded = np.round(targets * 2**14) / 2**14  # so that the target's unit breaks no tie
    trees = [
        ExtraTreeRegressor(min_samples_leaf=10, max_features=0.5, random_state=seed)
        for seed in range(_RANKING_TREES)
    ]
    return np.mean([tree.fit(ranks, rounded).feature_importances_ for tree in trees], axis=0)
