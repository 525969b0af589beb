"""Summaries of a model's training rows: what new rows are compared with, and explained against."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from trialbook.data.conform import Ranges
from trialbook.data.extremes import ordinary_ranges
from trialbook.data.levels import Levels, find_levels
from trialbook.data.rows import Categories, TypedRows, as_floats, from_days, is_missing
from trialbook.data.split import subsample
from trialbook.data.table import Column, Table
from trialbook.data.words import words_of

_STEPS = 20  # between the quantiles that are kept
_SHARES = np.linspace(0, 1, _STEPS + 1)
_SAMPLE_ROWS = 50_000
_WIDE = 7  # interquartile ranges: a narrower column has no extreme values, and is spared the search
_SAMPLE_TEXTS = 2000
_COMMON_WORDS = 1000
_CHARACTERS_READ = 1000  # of a text, which is plenty to show its language
FAMILIARITY_STEPS = np.linspace(0, 1, 11)


@dataclass(frozen=True, eq=False)
class ColumnProfile:
    """`counts` is by level for a category, and else by bin, of a sample of the rows. A date counts
    as its days since 1970, and a text as its length."""

    missing: int
    counts: list[int]
    levels: list[str] | None = None
    quantiles: list[float] = field(default_factory=list)  # from the least to the greatest
    # Where a few cells such as 999999 lie far from the rest: the range without them, and how many.
    ordinary: list[float] | None = None
    extremes: int = 0
    # For text: the checksums of its common words, and the `familiarity` of further texts.
    words: list[int] = field(default_factory=list)
    familiar: list[int] = field(default_factory=list)

    @cached_property
    def edges(self) -> np.ndarray:
        """A bin holds the values up to its edge. The last has none."""
        return np.unique(self.quantiles[1:-1])

    @cached_property
    def matcher(self) -> Levels:
        return Levels(self.levels or [], self.missing > 0)

    @property
    def usual_range(self) -> tuple[float, float]:
        ends = self.ordinary or self.quantiles
        return ends[0], ends[-1]

    @property
    def median(self) -> float:
        return self.quantiles[len(self.quantiles) // 2]


@dataclass(frozen=True, eq=False)
class Profile:
    rows: int
    columns: dict[str, ColumnProfile]
    # For each output: its mean over the training rows, and the spread of the labels.
    output_means: list[float] = field(default_factory=list)
    output_spreads: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, rows: np.ndarray) -> Profile:
        sample = subsample(np.arange(len(rows)), _SAMPLE_ROWS)
        columns = {}
        for column in table.features:
            values = table.rows[column.name][rows]
            if column.kind == "category":
                summary = _of_categories(values)
            else:
                summary = _of_numbers(measured(values), sample)
            if column.kind == "text" or column.ngrams:
                summary |= _of_words(values)
            columns[column.name] = ColumnProfile(int(is_missing(values).sum()), **summary)
        return cls(len(rows), columns)

    @cached_property
    def ranges(self) -> Ranges:
        return {
            name: (column.quantiles[0], column.quantiles[-1])
            for name, column in self.columns.items()
            if column.quantiles
        }


def measured(values: Any) -> np.ndarray:
    """Give numbers, dates or texts as the numbers that a profile is of."""
    if isinstance(values, Categories):
        return np.array([*map(len, values.names), np.nan])[values.codes]
    return as_floats(values)


def sampled_words(values: Categories) -> list[list[int]]:
    """Give the checksums of the words in some of the texts."""
    codes = subsample(values.codes[values.codes >= 0], _SAMPLE_TEXTS)
    texts = [values.names[code][:_CHARACTERS_READ] for code in codes]
    return [
        [zlib.crc32(word.encode(errors="replace")) for word in words_of(text)] for text in texts
    ]


def familiarity(texts: Sequence[list[int]], common: Sequence[int]) -> np.ndarray:
    """Count the texts by the share of their words that are common, in `FAMILIARITY_STEPS`."""
    known = set(common)
    shares = np.array([sum(word in known for word in text) / max(len(text), 1) for text in texts])
    steps = np.round(shares * (len(FAMILIARITY_STEPS) - 1)).astype(int)
    return np.bincount(steps, minlength=len(FAMILIARITY_STEPS))


def _of_categories(values: Categories) -> dict[str, Any]:
    levels = find_levels(values)
    counts = np.sort(np.bincount(values.codes[values.codes >= 0]))[::-1]
    return {"counts": counts[: len(levels)].tolist(), "levels": levels}


def _of_numbers(numbers: np.ndarray, sample: np.ndarray) -> dict[str, Any]:
    known = np.sort(numbers[sample])
    known = known[~np.isnan(known)]
    if not len(known):
        known = np.zeros(1)
    inner = known[(_SHARES[1:-1] * (len(known) - 1)).astype(int)]
    least, greatest = np.nan_to_num([np.fmin.reduce(numbers), np.fmax.reduce(numbers)]).tolist()
    counts = np.diff([0, *known.searchsorted(np.unique(inner), "right"), len(known)])
    summary = {"counts": counts.tolist(), "quantiles": [least, *inner.tolist(), greatest]}
    lower_quartile, upper_quartile = inner[[_STEPS // 4 - 1, 3 * _STEPS // 4 - 1]]
    if greatest / _WIDE - least / _WIDE <= upper_quartile - lower_quartile:
        return summary
    (low,), (high,) = ordinary_ranges(np.concatenate([[least], known, [greatest]])[None])
    if low > least or high < greatest:
        summary["ordinary"] = [float(low), float(high)]
        summary["extremes"] = int(np.count_nonzero((numbers < low) | (numbers > high)))
    return summary


def _of_words(values: Categories) -> dict[str, Any]:
    """Half of the texts pick the common words, so that the others stand for new rows."""
    texts = sampled_words(values)
    uses = Counter(word for text in texts[::2] for word in sorted(set(text)))
    common = sorted(word for word, count in uses.most_common(_COMMON_WORDS) if count > 1)
    return {"words": common, "familiar": familiarity(texts[1::2], common).tolist()}


def made_up_rows(columns: Sequence[Column], profile: Profile | None, count: int) -> TypedRows:
    """Make rows in which each column, by itself, is spread as in training. Dates keep their order
    among themselves. Texts are empty, and so is everything without a profile."""
    random = np.random.default_rng(0)
    shares = (np.arange(count) + 0.5) / count
    draws_of_dates = random.permutation(shares)
    found: dict[str, Any] = {}
    for column in columns:
        draws = draws_of_dates if column.kind == "date" else random.permutation(shares)
        own = ColumnProfile(0, [], None, _SHARES.tolist())
        present = 0.0  # the share of the rows that have a value
        if profile and column.name in profile.columns and column.kind != "text":
            own = profile.columns[column.name]
            present = 1 - own.missing / profile.rows
        known = draws < present
        places = draws / (present or 1)
        if column.kind in ("category", "text"):
            codes = np.cumsum(own.counts).searchsorted(places * sum(own.counts))
            found[column.name] = Categories(np.where(known, codes, -1), own.levels or [])
            continue
        steps = (places * _STEPS).round().clip(1, _STEPS - 1).astype(int)  # never the extremes
        values = np.where(known, np.array(own.quantiles)[steps], np.nan)
        found[column.name] = from_days(values) if column.kind == "date" else values
    return TypedRows(found, count)
