"""Summaries of a model's training rows: what new rows are compared with, and explained against."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from trialbook.data.conform import Ranges
from trialbook.data.levels import Levels, find_levels
from trialbook.data.rows import Categories, TypedRows, as_floats, from_days, is_missing
from trialbook.data.split import subsample
from trialbook.data.table import Column, Table

_SHARES = np.linspace(0, 1, 21)
_SAMPLE_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """`counts` is by level for a category, and else by bin, of a sample of the rows. A date counts
    as its days since 1970, and a text as its length."""

    missing: int
    counts: list[int]
    levels: list[str] | None = None
    quantiles: list[float] = field(default_factory=list)  # from the least to the greatest

    @cached_property
    def edges(self) -> np.ndarray:
        """A bin holds the values up to its edge. The last has none."""
        return np.unique(self.quantiles[1:-1])

    @cached_property
    def matcher(self) -> Levels:
        return Levels(self.levels or [], self.missing > 0)


@dataclass(frozen=True, eq=False)
class Profile:
    rows: int
    columns: dict[str, ColumnProfile]
    # For each output: its mean over the training rows, and the spread of the labels.
    output_means: list[float] = field(default_factory=list)
    output_spreads: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, rows: np.ndarray) -> "Profile":
        sample = subsample(np.arange(len(rows)), _SAMPLE_ROWS)
        columns = {}
        for column in table.features:
            values = table.rows[column.name][rows]
            missing = int(is_missing(values).sum())
            if column.kind == "category":
                levels = find_levels(values)
                counts = np.sort(np.bincount(values.codes[values.codes >= 0]))[::-1][: len(levels)]
                columns[column.name] = ColumnProfile(missing, counts.tolist(), levels)
                continue
            numbers = measured(values)
            known = np.sort(numbers[sample])
            known = known[~np.isnan(known)] if missing else known
            known = known if len(known) else np.zeros(1)
            inner = known[(_SHARES[1:-1] * (len(known) - 1)).astype(int)]
            ends = np.nan_to_num([np.fmin.reduce(numbers), np.fmax.reduce(numbers)]).tolist()
            counts = np.diff([0, *known.searchsorted(np.unique(inner), "right"), len(known)])
            columns[column.name] = ColumnProfile(
                missing, counts.tolist(), None, [ends[0], *inner.tolist(), ends[1]]
            )
        return cls(len(rows), columns)

    @cached_property
    def ranges(self) -> Ranges:
        return {
            name: (each.quantiles[0], each.quantiles[-1])
            for name, each in self.columns.items()
            if each.quantiles
        }


def measured(values: Any) -> np.ndarray:
    """Numbers, dates or texts, as the numbers that a profile is of."""
    if isinstance(values, Categories):
        return np.array([*map(len, values.names), np.nan])[values.codes]
    return as_floats(values)


def made_up_rows(columns: Sequence[Column], profile: Profile | None, count: int) -> TypedRows:
    """Rows in which each column, by itself, is spread as in training. Dates keep their order among
    themselves. Texts are empty, and so is everything without a profile."""
    random = np.random.default_rng(0)
    found: dict[str, Any] = {}
    shares = (np.arange(count) + 0.5) / count
    of_dates = random.permutation(shares)
    for column in columns:
        own = profile.columns.get(column.name) if profile else None
        draws = of_dates if column.kind == "date" else random.permutation(shares)
        present = 1 - own.missing / profile.rows if own and profile and column.kind != "text" else 0
        known = draws < present
        places = draws / (present or 1)
        if column.kind in ("category", "text"):
            codes = np.cumsum(own.counts).searchsorted(places * sum(own.counts)) if own else 0
            found[column.name] = Categories(np.where(known, codes, -1), (own and own.levels) or [])
            continue
        inner = np.array(own.quantiles if own else _SHARES)[
            (places.clip(0.05, 0.95) * 20).round().astype(int)
        ]
        values = np.where(known, inner, np.nan)
        found[column.name] = from_days(values) if column.kind == "date" else values
    return TypedRows(found, count)
