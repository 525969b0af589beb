"""Numbers in the table's own units, and categories as codes: what a scorecard's bins are of."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trialbook.data.levels import find_levels
from trialbook.data.rows import TypedRows
from trialbook.data.table import Column
from trialbook.features.bounds import Bounds, bound_numbers
from trialbook.features.categories import CategoryEncoder
from trialbook.features.dates import Number, numbers_of
from trialbook.features.encoder import Encoder, Feature, Matrix


@dataclass(eq=False)
class PlainEncoder(Encoder):
    """Its matrix has the numbers, with NaN for a gap, and then `CategoryEncoder.codes`."""

    numbers: list[Number]
    levels: dict[str, list[str]]
    missing_level: list[str]

    def __post_init__(self) -> None:
        self.numbers = [Number(*saved) for saved in self.numbers]

    @classmethod
    def fit(cls, rows: TypedRows, columns: Sequence[Column], bounds: Bounds) -> PlainEncoder:
        free = [column for column in columns if column.name not in bounds]
        bound = [column for column in columns if column.name in bounds]
        numbers = [*numbers_of(rows, free), *bound_numbers(bound, bounds)]
        names = [column.name for column in free if column.kind == "category"]
        levels = {name: find_levels(rows[name]) for name in names}
        return cls(numbers, levels, CategoryEncoder.fit(rows, levels, False).missing_level)

    @cached_property
    def categories(self) -> CategoryEncoder:
        return CategoryEncoder(self.levels, self.missing_level, False)

    def transform(self, rows: TypedRows) -> Matrix:
        columns = [number.values(rows) for number in self.numbers]
        if self.levels:
            columns += list(self.categories.codes(rows))
        return np.array(columns, float).reshape(len(columns), len(rows)).T

    @property
    def features(self) -> list[Feature]:
        return [*(number.feature for number in self.numbers), *self.categories.features]
