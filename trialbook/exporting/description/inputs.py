"""A graph's inputs: a vector for each column, and the dates' parts that follow from them."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from trialbook.data.levels import BLANKED
from trialbook.data.rows import Categories, TypedRows
from trialbook.data.table import Column
from trialbook.exporting.description.graph import Graph, Table, Tensor, side_by_side
from trialbook.features.dates import DAYS, Number
from trialbook.io.cells import MISSING

UNSEEN_LEVEL = "\ue000 unseen"  # no table has it: its first character is for private use

_MICROSECONDS_A_DAY = 86_400e6
_MINUTES_A_DAY = 1440
# Howard Hinnant's `civil_from_days` counts eras of 400 years from 1 March of the year 0.
_DAYS_BEFORE_1970 = 719_468
_DAYS_AN_ERA = 146_097


class Inputs:
    """`levels` has, for each category, every value that any part of the model knows."""

    def __init__(self, graph: Graph, columns: Sequence[Column], levels: dict[str, list[str]]):
        self._columns = {
            column.name: graph.input(
                column.name, "category" if column.name in levels else column.kind
            )
            for column in columns
        }
        self._levels = {
            name: [*dict.fromkeys([*known, *sorted(BLANKED)]), UNSEEN_LEVEL]
            for name, known in levels.items()
        }
        self._numeric = [name for name in self._columns if name not in levels]

    def zeros(self) -> Tensor:
        """Give a column of zeros, for a part that needs only the number of rows."""
        first = self._numbers.is_nan() if self._numeric else self._places
        return first.columns([0]).astype(np.float64) * 0.0

    def numbers(self, numbers: Sequence[Number]) -> Tensor:
        """Give (rows, numbers), as `Number.values` does."""
        derived = [number for number in numbers if number.part or number.earlier or number.levels]
        plain = self._numeric
        blocks = [self._numbers] if plain else []
        blocks += map(self._derived, derived)

        positions = [
            len(plain) + derived.index(number) if number in derived else plain.index(number.column)
            for number in numbers
        ]
        return side_by_side(blocks).columns(positions)

    def tabulated(self, names: Sequence[str], encode: Callable[[TypedRows], np.ndarray]) -> Tensor:
        """Give (rows, names) of a function that encodes each of these categories by itself.

        The model's own code is run on every value that could come, and its answers are stored.
        """
        longest = max(len(self._levels[name]) for name in names) + 1
        every_value = {}
        for name in names:
            codes = np.arange(longest) - 1
            levels = self._levels[name]
            every_value[name] = Categories(np.minimum(codes, len(levels) - 1), levels)
        encoded = encode(TypedRows(every_value, longest))
        tables = [encoded[: len(self._levels[name]) + 1, at] for at, name in enumerate(names)]
        places = self._places.columns([list(self._levels).index(name) for name in names])
        return places.graph.by_column(places, [Table.by_position(table) for table in tables])

    @cached_property
    def _numbers(self) -> Tensor:
        """An infinite number is a gap, as it is wherever a table is read."""
        numbers = side_by_side([self._columns[name].reshaped(1) for name in self._numeric])
        return numbers.replaced(numbers.apply("Abs").equals(np.inf), np.nan)

    @cached_property
    def _places(self) -> Tensor:
        """Each category's place among its levels, counted from 1; a gap's place is 0."""
        columns = []
        for name, levels in self._levels.items():
            places = dict.fromkeys(sorted(MISSING), 0)
            places |= {level: at + 1 for at, level in enumerate(levels)}
            keys = np.array(list(places), object)
            found = self._columns[name].mapped(keys, np.array(list(places.values())), len(levels))
            columns.append(found.reshaped(1))
        return side_by_side(columns)

    def _microseconds(self, name: str) -> Tensor:
        return (self._numbers.columns([self._numeric.index(name)]) * 1e6).apply("Round")

    def _derived(self, number: Number) -> Tensor:
        if number.levels:
            return self.tabulated([number.column], lambda rows: number.values(rows)[:, None])
        microseconds = self._microseconds(number.column)
        days = microseconds / _MICROSECONDS_A_DAY
        if number.earlier:
            return days - self._microseconds(number.earlier) / _MICROSECONDS_A_DAY
        minutes = microseconds // 60e6 % _MINUTES_A_DAY
        month, day_of_month = _civil(days // 1)
        parts = {
            DAYS: days,
            "month": month,
            "day of month": day_of_month,
            "weekday": (days // 1 + 3) % 7,
            "hour": minutes // 60 + minutes % 60 / 60,
        }
        return parts[str(number.part)]


def _civil(days: Tensor) -> tuple[Tensor, Tensor]:
    """Give the month and its day, by Hinnant's algorithm, whose years begin in March."""
    day_of_era = (days + _DAYS_BEFORE_1970) % _DAYS_AN_ERA
    leap_days = day_of_era // 1460 - day_of_era // 36_524 + day_of_era // 146_096
    year = (day_of_era - leap_days) // 365
    day_of_year = day_of_era - (365 * year + year // 4 - year // 100)
    since_march = (5 * day_of_year + 2) // 153
    return (since_march + 2) % 12 + 1, day_of_year - (153 * since_march + 2) // 5 + 1
