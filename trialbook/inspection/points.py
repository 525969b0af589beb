"""A scorecard's bins and points, in the terms of the user's table."""

import calendar
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from trialbook.data.levels import MISSING_LEVEL
from trialbook.data.rows import Categories, TypedRows, from_days
from trialbook.data.table import Column
from trialbook.families.scorecard import ScorecardPredictor
from trialbook.features.dates import DAYS, Number
from trialbook.features.plain import PlainEncoder
from trialbook.io.cells import as_text
from trialbook.models.model import Model
from trialbook.rounding import significant
from trialbook.tasks.classification.seen_classes import SeenClasses
from trialbook.tasks.regression.decision import NumberDecision

BASE = "(base)"
OTHER_VALUES = "(any other value)"

_NAMED_PARTS = {
    "weekday": dict(enumerate(calendar.day_name)),
    "month": dict(enumerate(calendar.month_name[1:], 1)),
}


class Bin(NamedTuple):
    column: str
    words: str
    points: list[int]  # for each margin
    low: float = np.nan  # a number's bin holds the values from this one
    high: float = np.nan  # up to, and without, this one


@dataclass(frozen=True)
class Card:
    model: Model
    predictor: ScorecardPredictor

    @classmethod
    def of(cls, model: Model) -> Card | None:
        """Only a scorecard by itself has one, and only if it adds to no other column."""
        member, *others = model.members
        if others or member.preparation.encoding.anchor:
            return None
        is_scorecard = isinstance(member.predictor, ScorecardPredictor)
        return cls(model, member.native) if is_scorecard else None

    @property
    def classes(self) -> list[str]:
        """The class that each column of points speaks for. A number has none."""
        target = self.model.members[0].target
        if not isinstance(target, SeenClasses):
            return []
        seen = [self.model.task.classes[position] for position in target.classes]
        return seen if len(seen) > 2 else [seen[1] if self._sign > 0 else seen[0]]

    @cached_property
    def table(self) -> pd.DataFrame:
        """It has a row for each bin of a number, and for each value of a category."""
        bins = [Bin("", BASE, self.predictor.base), *self._bins()]
        table = pd.DataFrame(
            [(one.column, one.words, one.low, one.high) for one in bins],
            columns=["column", "bin", "from", "below"],
        )
        points = self._sign * np.array([one.points for one in bins])
        if len(self.classes) > 1:
            names = [f"points_{label}" for label in self.classes]
            return table.join(pd.DataFrame(points, columns=names))
        if self.classes:
            return table.assign(points=points[:, 0])
        amounts = points[:, 0] * self.predictor.unit
        if isinstance(self.model.decision, NumberDecision):
            amounts[0] += self.model.decision.shift
        return table.assign(points=list(map(significant, amounts)))

    def outputs_at(self, totals: np.ndarray) -> np.ndarray:
        """Give the model's outputs for rows with so many points, of two classes."""
        margins = self._sign * self.predictor.unit * totals[:, None]
        raw = self.model.members[0].target.decode(self.predictor.link(margins))
        return self.model.decision.calibrate(raw)

    @property
    def possible_totals(self) -> np.ndarray:
        by_column = self.table.groupby("column")["points"]
        return np.arange(by_column.min().sum(), by_column.max().sum() + 1)

    @property
    def _sign(self) -> int:
        return self.model.task.margin_sign

    def _bins(self) -> Iterator[Bin]:
        """A column that gives no points is left out."""
        encoder = self.model.members[0].preparation.encoder(PlainEncoder)
        assert encoder
        columns = {column.name: column for column in self.model.columns}
        features: list[Any] = [*encoder.numbers, *encoder.levels]
        for feature, edges, points in zip(
            features, self.predictor.edges, self.predictor.points, strict=True
        ):
            if not np.any(points):
                continue
            if edges is None:
                yield from _bins_of_category(encoder, feature, points)
            else:
                yield from _bins_of_number(feature, columns[feature.column], edges, points)


def _bins_of_category(encoder: PlainEncoder, name: str, points: list[list[int]]) -> Iterator[Bin]:
    gaps = TypedRows(dict.fromkeys(encoder.levels, Categories(np.array([-1]), [])), 1)
    code_of_gap = encoder.categories.codes(gaps)[list(encoder.levels).index(name), 0]
    for level, own in zip(encoder.levels[name], points, strict=False):
        yield Bin(name, level, own)
    yield Bin(name, OTHER_VALUES, points[-1])
    yield Bin(name, MISSING_LEVEL, points[code_of_gap])


def _bins_of_number(
    number: Number, column: Column, edges: list[float], points: list[list[int]]
) -> Iterator[Bin]:
    if number.levels:  # a category of two levels that --monotone has put in order
        for place, level in enumerate(number.levels):
            yield Bin(number.column, level, points[np.searchsorted(edges, place, "right")])
        yield Bin(number.column, OTHER_VALUES, points[-1])
        yield Bin(number.column, MISSING_LEVEL, points[-1])
        return
    name = number.column if number.part == DAYS else number.feature.name
    ends = pairwise([-np.inf, *edges, np.inf])
    for (low, high), own in zip(ends, points[:-1], strict=True):
        yield Bin(name, _in_words(low, high, number, column), own, low, high)
    yield Bin(name, MISSING_LEVEL, points[-1])


def _in_words(low: float, high: float, number: Number, column: Column) -> str:
    if number.part in _NAMED_PARTS:
        named = _NAMED_PARTS[number.part]
        own = [name for value, name in named.items() if low <= value < high]
        return " to ".join(dict.fromkeys([own[0], own[-1]]))
    under, onwards = ("before", "or later") if number.part == DAYS else ("under", "or more")

    def written(edge: float) -> str:
        if number.part == DAYS:
            return as_text(from_days(np.array(edge)).item())
        return f"{as_text(significant(100 * edge))}%" if column.is_percentage else as_text(edge)

    if low == -np.inf:
        return "any value" if high == np.inf else f"{under} {written(high)}"
    if high == np.inf:
        return f"{written(low)} {onwards}"
    if column.spelling.get("whole") and high - low == 1:
        return written(low)
    return f"{written(low)} to {under} {written(high)}"
