"""For --max-columns: which columns to keep, judged only on the rows that a model is fitted on.

Boosted trees are fitted again and again, each time without the columns that gained least. But gain
favours noise of many values over a telling yes or no, and is shared by columns that say the same.
So the last few columns to go are those without which the trees predict held rows best.
Those are the run's own folds, so a column that only tells a group or a period gains nothing there.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from trialbook.data.split import Fold
from trialbook.data.table import Column
from trialbook.families.boosting import BoostedPredictor
from trialbook.families.fold_data import FoldData
from trialbook.families.registry import get_family
from trialbook.families.resources import Resources
from trialbook.features.encoder import Encoding

RANKING_ROWS = 10_000
RANKING_ENCODING = Encoding("native", categories="target")

_RANKING_MODEL = {
    "eta": 0.2,
    "rounds": 35,
    "num_leaves": 15,
    "min_child_samples": 10,
    "max_bin": 31,  # with many bins, noise in a measurement gains more than a telling category
}
_MOST_KEPT_MULTIPLE = 4  # of the wanted number, after the first fit
_EXCESS_KEPT = 0.6  # of the columns beyond the wanted number, after each fit
_LAST_FEW = 3  # columns, which go one at a time
_RETRIED = 3  # once one has gone, so many of the next least missed are tried again
_ENOUGH_HELD_ROWS = 1000  # after which no further fold is tried


@dataclass(frozen=True)
class ColumnChoice:
    rows: np.ndarray
    folds: Sequence[Fold]  # of the run, which may have other rows too
    needed: Collection[str]  # the columns that stay in any case
    prepare: Callable[[Fold, Sequence[Column]], FoldData]
    task: str
    seed: int

    def choose(self, columns: Sequence[Column], count: int) -> tuple[Column, ...]:
        """Keep `count` of the columns, in their order."""
        while len(columns) > count + _LAST_FEW:
            excess = int(_EXCESS_KEPT * (len(columns) - count))
            kept = max(min(count + excess, _MOST_KEPT_MULTIPLE * count), count + _LAST_FEW)
            best = self._by_gain(columns)[:kept]
            columns = [column for column in columns if column in best]
        if not self._parts:  # the first of some forward folds has no fold within it
            best = self._by_gain(columns)[:count]
            return tuple(column for column in columns if column in best)

        doubtful = [column for column in columns if column.name not in self.needed]
        tried = len(doubtful)
        while len(columns) > count:
            candidates = doubtful[:tried]
            candidates.sort(key=partial(self._error_without, columns))
            doubtful[:tried] = candidates
            least_missed = doubtful.pop(0)
            columns = [column for column in columns if column is not least_missed]
            tried = _RETRIED
        return tuple(columns)

    def screen(
        self, columns: Sequence[Column], candidates: Collection[str], count: int
    ) -> tuple[Column, ...]:
        """Keep the `count` candidates that gain most in one fit, and all the other columns."""
        ranked = [column for column in self._by_gain(columns) if column.name in candidates]
        left_out = {column.name for column in ranked[count:]}
        return tuple(column for column in columns if column.name not in left_out)

    @cached_property
    def _parts(self) -> list[Fold]:
        """The run's folds, cut down to these rows. Of forward folds, the latest come first."""
        parts: list[Fold] = []
        for fold in reversed(self.folds):
            fitted, held = (part[np.isin(part, self.rows)] for part in fold)
            if len(fitted) and len(held):
                parts.append((fitted, held))
            if sum(len(held) for _, held in parts) >= _ENOUGH_HELD_ROWS:
                break
        return parts

    def _by_gain(self, columns: Sequence[Column]) -> list[Column]:
        """Rank the columns by the gain of the features that are made of them, the needed first."""
        data = self.prepare((self.rows, self.rows[:1]), columns)
        gains: Counter[str] = Counter()
        if not data.target.is_constant:
            features = data.preparation.features
            by_feature, _ = self._fit(data).gains(len(features))
            for feature, gain in zip(features, by_feature, strict=True):
                for name in feature.columns:
                    gains[name] += gain / len(feature.columns)
        ranked = sorted(columns, key=lambda column: -gains[column.name])
        return sorted(ranked, key=lambda column: column.name not in self.needed)

    def _error_without(self, columns: Sequence[Column], left_out: Column) -> float:
        """Sum the squared errors of held rows, for trees that are fitted on the other columns."""
        others = [column for column in columns if column is not left_out]
        total = 0.0
        for part in self._parts:
            data = self.prepare(part, others)
            if not data.target.is_constant:
                x, y, weights = data.watched()
                squares = (self._fit(data).outputs(x) - data.target.as_outputs(y)) ** 2
                total += squares.sum() if weights is None else squares.sum(axis=1) @ weights
        return total

    def _fit(self, data: FoldData) -> BoostedPredictor:
        family = get_family("lightgbm", self.task)
        fit = family.fit(data, family.complete(_RANKING_MODEL), Resources(self.seed), watch=False)
        assert isinstance(fit.predictor, BoostedPredictor)
        return fit.predictor
