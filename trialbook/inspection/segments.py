"""A model's scores in each segment of the test rows, and the segments where it is clearly worse."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.data.levels import MISSING_LEVEL
from trialbook.data.rows import Categories
from trialbook.data.table import Table
from trialbook.evaluation.evaluated_model import EvaluatedModel, scores_with_intervals
from trialbook.inspection.feature_ranking import rank_features
from trialbook.io.cells import as_text
from trialbook.tasks.failure import Failure

_FEW_VALUES = 12  # a column of numbers with no more values has a segment for each
_BINS = 4
_MOST_SEGMENTS = 100  # of a --by column
_MOST_SEARCHED = 20  # values of a column, in the search for weak segments
_MOST_COLUMNS = 50
_FEWEST_ROWS = 10  # inside a segment, and outside it
_LEVEL = 0.05
# A weak segment's rate of failure exceeds the other rows' by this much, and by this factor.
_GAP = 0.1
_RATIO = 1.5
_MOST_NAMED = 5


@dataclass(frozen=True)
class WeakSegment:
    column: str
    value: str
    words: str


def segments_of(
    table: Table, name: str, rows: np.ndarray, most: int
) -> list[tuple[str, np.ndarray]]:
    """List a column's values with their positions in `rows`. Many numbers make four quarters."""
    values = table.rows[name][rows]
    if isinstance(values, Categories):
        codes = values.codes.astype(int)
        names = values.names
    else:
        codes, names = _binned(values)
    found, counts = np.unique(codes, return_counts=True)
    kept = np.sort(found[np.argsort(-counts, kind="stable")[:most]])
    segments = []
    for code in kept:
        label = names[code] if code >= 0 else MISSING_LEVEL
        segments.append((label, np.flatnonzero(codes == code)))
    rest = np.flatnonzero(~np.isin(codes, kept))
    if len(rest):
        segments.append(("(all others)", rest))
    return segments


def segment_scores(evaluated: EvaluatedModel, columns: Sequence[str]) -> list[dict[str, Any]]:
    """Score the test rows of each value of each column."""
    task = evaluated.task
    split = evaluated.split
    found = []
    for name in columns:
        for value, rows in segments_of(evaluated.table, name, split.test, _MOST_SEGMENTS):
            own = evaluated.test.take(rows)
            groups = None if split.dependent is None else split.dependent[split.test[rows]]
            metrics = scores_with_intervals(task, own, groups) | task.further_scores(own)
            found.append({"column": name, "value": value, "rows": len(rows), "metrics": metrics})
    return found


def weak_segments(evaluated: EvaluatedModel) -> list[WeakSegment]:
    """Find the segments on which the model fails clearly more often, the clearest first.

    Fisher's exact test compares each segment with the other rows, for each way to fail, with
    Bonferroni's correction for all of the tests. The rows of a group count as one. A binomial test
    then asks for more failures than the model's own probabilities lead one to expect: it is no news
    that most false alarms are among the rows that it flags.
    """
    split = evaluated.split
    tallies = list(_tallies(evaluated))
    rows_per_group = 1.0
    if split.dependent is not None:
        rows_per_group = len(split.test) / len(np.unique(split.dependent[split.test]))
    chances = {tally: tally.chance(rows_per_group) for tally in tallies if tally.matters}
    found: dict[tuple[str, str], WeakSegment] = {}
    for tally in sorted(chances, key=chances.__getitem__):
        if chances[tally] * len(tallies) <= _LEVEL:
            segment = WeakSegment(tally.column, tally.value, tally.words)
            found.setdefault((tally.column, tally.value), segment)
    return list(found.values())[:_MOST_NAMED]


@dataclass(frozen=True, eq=False)
class _Tally:
    """How many rows could fail in one way and how many did, in a segment and in all."""

    column: str
    value: str
    failure: Failure
    could: int
    did: int
    all_could: int
    all_did: int
    rows: int  # of the segment
    expected: float  # failures in it, by the model's probabilities
    all_expected: float

    @property
    def rate(self) -> float:
        return self.did / self.could

    @property
    def rate_elsewhere(self) -> float:
        return (self.all_did - self.did) / (self.all_could - self.could)

    @property
    def matters(self) -> bool:
        """A rate that is high everywhere cannot grow by the ratio, so halfway to 1 is enough."""
        elsewhere = self.rate_elsewhere
        return self.rate >= max(elsewhere + _GAP, min(_RATIO * elsewhere, (1 + elsewhere) / 2))

    def chance(self, rows_per_group: float) -> float:
        """Give the larger p-value of the two tests."""
        from scipy.stats import binom, hypergeom

        fewer = math.floor(self.did / rows_per_group) - 1
        sizes = [math.ceil(n / rows_per_group) for n in (self.all_could, self.all_did, self.could)]
        # A model that is too sure everywhere is not weak in any one place.
        expected_elsewhere = max(self.all_expected - self.expected, 1)
        overconfidence = max((self.all_did - self.did) / expected_elsewhere, 1)
        share = min(overconfidence * self.expected / self.rows, 1)
        by_own_chances = binom.sf(fewer, math.ceil(self.rows / rows_per_group), share)
        return float(max(hypergeom.sf(fewer, *sizes), by_own_chances))

    @property
    def words(self) -> str:
        return (
            f"Where {self.column} is {self.value}, it {self.failure.verb} {self.did:,} of "
            f"{self.could:,} {self.failure.rows} ({self.rate:.0%}, against "
            f"{self.rate_elsewhere:.0%} elsewhere)."
        )


def _tallies(evaluated: EvaluatedModel) -> Iterator[_Tally]:
    table = evaluated.table
    split = evaluated.split
    ranked = rank_features(table, split).plotted[:_MOST_COLUMNS]
    ways = evaluated.task.failures(evaluated.test, evaluated.table.target)
    for name in dict.fromkeys([*evaluated.dataset.settings.by, *ranked]):
        for value, rows in segments_of(table, name, split.test, _MOST_SEARCHED):
            for way in ways:
                could = int(way.could[rows].sum())
                all_could = int(way.could.sum())
                if _FEWEST_ROWS <= could <= all_could - _FEWEST_ROWS:
                    yield _Tally(
                        name,
                        value,
                        way,
                        could,
                        int(way.did[rows].sum()),
                        all_could,
                        int(way.did.sum()),
                        len(rows),
                        float(way.chance[rows].sum()),
                        float(way.chance.sum()),
                    )


def _binned(values: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Sort numbers or dates into named bins. A missing value gets the code -1."""
    known = ~np.isnan(values)
    distinct = np.unique(values[known])
    if len(distinct) <= _FEW_VALUES:
        names = [as_text(value) for value in distinct.tolist()]
        return np.where(known, distinct.searchsorted(values), -1), names
    ordered = np.sort(values[known])
    tops = np.unique(ordered[(np.arange(1, _BINS + 1) * len(ordered) - 1) // _BINS])
    bottoms = [distinct[0], *distinct[distinct.searchsorted(tops[:-1]) + 1]]
    names = []
    for bottom, top in zip(bottoms, tops, strict=True):
        ends = dict.fromkeys([_short(bottom.item()), _short(top.item())])
        names.append(" to ".join(ends))
    return np.where(known, tops.searchsorted(values), -1), names


def _short(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else as_text(value)
