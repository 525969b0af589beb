"""A model's scores in each segment of the test rows, and the segments where it is clearly worse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trialbook.data.levels import MISSING_LEVEL
from trialbook.data.rows import Categories
from trialbook.data.table import Table
from trialbook.evaluation.evaluated_model import EvaluatedModel, scores_with_intervals
from trialbook.inspection.feature_ranking import rank_features
from trialbook.io.cells import as_text

_FEW_VALUES = 12
_BINS = 4
_MOST_SEGMENTS = 100
_MOST_SEARCHED = 20
_MOST_COLUMNS = 50
_FEWEST_ROWS = 10
_LEVEL = 0.05
_GAP, _RATIO = 0.1, 1.5  # by which a segment's failures must exceed the other rows'
_MOST_NAMED = 5


@dataclass(frozen=True)
class WeakSegment:
    column: str
    value: str
    words: str


def segments_of(
    table: Table, name: str, rows: np.ndarray, most: int
) -> list[tuple[str, np.ndarray]]:
    """Each value of a column with its positions in `rows`; for many numbers or dates, quarters."""
    values = table.rows[name][rows]
    if isinstance(values, Categories):
        codes = values.codes.astype(int)
        names = values.names
    else:
        known = ~np.isnan(values)
        distinct = np.unique(values[known])
        if len(distinct) <= _FEW_VALUES:
            codes = distinct.searchsorted(values)
            names = [as_text(each) for each in distinct.tolist()]
        else:
            ordered = np.sort(values[known])
            tops = np.unique(ordered[(np.arange(1, _BINS + 1) * len(ordered) - 1) // _BINS])
            bottoms = [distinct[0], *distinct[distinct.searchsorted(tops[:-1]) + 1]]
            codes = tops.searchsorted(values)
            names = [
                " to ".join(dict.fromkeys(_short(each.item()) for each in ends))
                for ends in zip(bottoms, tops, strict=True)
            ]
        codes = np.where(known, codes, -1)
    found, counts = np.unique(codes, return_counts=True)
    kept = np.sort(found[np.argsort(-counts, kind="stable")[:most]])
    segments = [
        (names[code] if code >= 0 else MISSING_LEVEL, np.flatnonzero(codes == code))
        for code in kept
    ]
    rest = np.flatnonzero(~np.isin(codes, kept))
    return segments + ([("(all others)", rest)] if len(rest) else [])


def segment_scores(evaluated: EvaluatedModel, columns: Sequence[str]) -> list[dict[str, Any]]:
    task = evaluated.task
    split = evaluated.split
    found = []
    for name in columns:
        for value, rows in segments_of(evaluated.table, name, split.test, _MOST_SEGMENTS):
            own = evaluated.test.take(rows)
            groups = None if split.groups is None else split.groups[split.test[rows]]
            metrics = scores_with_intervals(task, own, groups) | task.further_scores(own)
            found.append({"column": name, "value": value, "rows": len(rows), "metrics": metrics})
    return found


def weak_segments(evaluated: EvaluatedModel) -> list[WeakSegment]:
    """By Fisher's exact test of each segment against the other rows, for each way to fail, with
    Bonferroni's correction for all of them. The rows of a group count as one."""
    from scipy.stats import hypergeom

    table = evaluated.table
    split = evaluated.split
    names = dict.fromkeys(
        [*evaluated.dataset.settings.by, *rank_features(table, split).plotted[:_MOST_COLUMNS]]
    )
    failures = list(evaluated.task.failures(evaluated.test))
    tests = []
    for name in names:
        for value, rows in segments_of(table, name, split.test, _MOST_SEARCHED):
            for words, could, did in failures:
                size = could[rows].sum()
                total = could.sum()
                if _FEWEST_ROWS <= size <= total - _FEWEST_ROWS:
                    tests.append(
                        (
                            name,
                            value,
                            words,
                            (could & did)[rows].sum(),
                            size,
                            (could & did).sum(),
                            total,
                        )
                    )
    if not tests:
        return []
    count, size, failed, total = np.array([each[3:] for each in tests]).T
    per_group = (
        1 if split.groups is None else len(split.test) / len(np.unique(split.groups[split.test]))
    )
    as_groups = (np.ceil(each / per_group) for each in (total, failed, size))
    chance = hypergeom.sf(np.floor(count / per_group) - 1, *as_groups)
    own = count / size
    elsewhere = (failed - count) / (total - size)
    weak = (chance * len(tests) <= _LEVEL) & (
        own >= np.maximum(elsewhere + _GAP, np.minimum(_RATIO * elsewhere, (1 + elsewhere) / 2))
    )
    found: dict[tuple[str, str], WeakSegment] = {}
    for at in sorted(np.flatnonzero(weak), key=lambda at: chance[at]):
        name, value, words = tests[at][:3]
        how = words.format(count=f"{count[at]:,}", rows=f"{size[at]:,}")
        sentence = (
            f"Where {name} is {value}, it {how} ({own[at]:.0%}, against {elsewhere[at]:.0%} "
            "elsewhere)."
        )
        found.setdefault((name, value), WeakSegment(name, value, sentence))
    return list(found.values())[:_MOST_NAMED]


def _short(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else as_text(value)
